package collective

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const maxCases = 100_000

// A Plan lists the suite's cases: one job of ranks, and the calls that it makes in turn. It ends early if the job breaks down.
type Plan struct {
	job   *job
	calls []device.Collective
	// cycles is how many times the calls are made. taken counts the cases that have been handed out.
	cycles, taken int
}

// NewPlan places the ranks and lists the calls, and starts nothing. Its error is a suite.BadInput for a request that can never
// run, and otherwise says what the sites lack.
func NewPlan(r Request, sites []suite.Site) (*Plan, error) {
	r, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	l, err := r.layOut(sites)
	if err != nil {
		return nil, err
	}
	p := &Plan{job: &job{layout: l, request: r}}
	for _, operation := range r.Operations {
		callVariants, err := p.job.callVariants(operation)
		if err != nil {
			return nil, err
		}
		sizes, err := p.job.sizes(operation)
		if err != nil {
			return nil, err
		}
		if len(callVariants)*len(sizes) > maxCases {
			return nil, suite.BadInputf("the sizes, types, reductions and roots make more than %d cases", maxCases)
		}
		for _, c := range callVariants {
			p.addSweep(c, sizes)
		}
	}
	if len(p.calls) == 0 {
		return nil, suite.BadInputf("no size fits in memory")
	}
	p.cycles = cmp.Or(r.Cycles, max(maxCases/len(p.calls), 1))
	if p.cycles > 1 && p.cycles*len(p.calls) > maxCases {
		return nil, suite.BadInputf("-N %d makes more than %d cases", r.Cycles, maxCases)
	}
	return p, p.checkThresholds()
}

// callVariants returns the calls of an operation to make at every size: one for each type, reduction and root.
func (j *job) callVariants(operation device.Operation) (callVariants []device.Collective, err error) {
	reductions := []device.Reduction{""}
	roots := []int{0}
	if operation.Reduces() {
		reductions = j.request.Reductions
	}
	if operation.Rooted() {
		smallest := len(slices.MinFunc(j.groups, bySize))
		roots[0] = max(j.request.Root, 0)
		if roots[0] >= smallest {
			return nil, suite.BadInputf("-r %d is not a rank: the last is %d", roots[0], smallest-1)
		}
		if j.request.Root == EveryRoot {
			for root := 1; root < smallest; root++ {
				roots = append(roots, root)
			}
		}
	}
	for _, dtype := range j.request.DTypes {
		err := j.supports(dtype)
		if err != nil && j.request.EveryType {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, reduction := range reductions {
			ranks := len(slices.MaxFunc(j.groups, bySize))
			spec := inputSpec{dtype: dtype, reduction: reduction, ranks: ranks}
			if j.request.Checks > 0 && !spec.checkable() {
				if len(reductions)*len(j.request.DTypes) > 1 {
					continue
				}
				return nil, suite.BadInputf("a mean of %s over %d ranks is too coarse to check; -c 0 times it unverified", dtype, ranks)
			}
			for _, root := range roots {
				callVariants = append(callVariants, device.Collective{Operation: operation, DType: dtype, Reduction: reduction, Root: root})
			}
		}
	}
	return callVariants, nil
}

func bySize(a, b []*rank) int { return len(a) - len(b) }

// supports returns an error if a rank cannot run collectives of the type. Only FP8 on a GPU has requirements.
func (l *layout) supports(dtype device.DType) error {
	isFP8 := dtype == device.E4M3 || dtype == device.E5M2
	if l.Class != device.ClassGPU || !isFP8 {
		return nil
	}
	for _, r := range l.Ranks {
		var capability int
		// An unknown capability stays 0, and counts as too old.
		_, _ = fmt.Sscanf(r.Info.Facts["isa"], "sm_%d", &capability)
		const firstWithFP8 = 22400 // NCCL 2.24.0
		if capability < 90 || r.Process.Site.NCCL < firstWithFP8 {
			return &device.UnavailableError{What: fmt.Sprintf("%s needs sm_90 and NCCL 2.24 or later, which %v lacks", dtype, r)}
		}
	}
	return nil
}

// sizes returns the operation's message sizes, and raises the job's buffer size to the largest.
func (j *job) sizes(operation device.Operation) ([]int64, error) {
	sizes, err := j.request.sizes(operation)
	if err != nil {
		return nil, err
	}
	buffers := 2 // the input and the output
	if j.Class == device.ClassCPU && operation.Reduces() && slices.Contains(j.request.Reductions, device.MulSum) {
		buffers++ // the input times its scalar
	}
	if j.request.Optional {
		// Half of the memory is left for whatever else the node is doing.
		sizes = slices.DeleteFunc(sizes, func(size int64) bool { return j.checkMemory(size, 2*buffers) != nil })
	}
	if len(sizes) == 0 {
		return nil, nil
	}
	j.largest = max(j.largest, sizes[len(sizes)-1])
	return sizes, j.checkMemory(j.largest, buffers)
}

// addSweep adds the call at each size, except one that rounds down to the same element counts as the size before.
func (p *Plan) addSweep(c device.Collective, sizes []int64) {
	var last []int64
	for _, size := range sizes {
		c.Bytes = size
		counts := make([]int64, len(p.job.groups))
		for i, group := range p.job.groups {
			counts[i] = c.Count(len(group))
		}
		skipEmpty := p.job.request.Optional && slices.Min(counts) == 0
		if !slices.Equal(counts, last) && !skipEmpty {
			p.calls = append(p.calls, c)
		}
		last = counts
	}
}

// checkThresholds refuses a --min-busbw that could never fail, because no call has a bandwidth at its size.
func (p *Plan) checkThresholds() error {
	for _, size := range slices.Sorted(maps.Keys(p.job.request.MinBusBW)) {
		hasBandwidth := func(c device.Collective) bool {
			movesData := func(group []*rank) bool { return len(group) > 1 && c.Count(len(group)) > 0 }
			return c.Bytes == size && slices.ContainsFunc(p.job.groups, movesData)
		}
		if !slices.ContainsFunc(p.calls, hasBandwidth) {
			return suite.BadInputf("--min-busbw is for %d bytes, and no size of the sweep has a bandwidth there", size)
		}
	}
	return nil
}

// Next returns one case at a time.
func (p *Plan) Next([]record.Record) []suite.Case {
	if p.Remaining() == 0 {
		return nil
	}
	c := Case{job: p.job, call: p.calls[p.taken%len(p.calls)], cycle: p.taken/len(p.calls) + 1}
	p.taken++
	// With -N 0 the plan runs until it is interrupted, so the end of its first cycle counts as its last case.
	endsFirstOfEndless := p.job.request.Cycles == 0 && p.taken == len(p.calls)
	c.last = (p.Remaining() == 0 || endsFirstOfEndless) && !p.job.isForFloors
	return []suite.Case{c}
}

// Remaining counts the cases that Next has yet to return.
func (p *Plan) Remaining() int {
	if p.job.Broken {
		return 0
	}
	return p.cycles*len(p.calls) - p.taken
}
