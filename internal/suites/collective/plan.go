package collective

import (
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const maxCases = 100_000

// A Plan is the suite: one job of ranks, and the calls that it makes in turn. It ends where the job breaks down.
type Plan struct {
	job   *job
	calls []device.Collective
}

// NewPlan starts nothing. Its error is a suite.BadInput for what can never run, and otherwise says what is missing.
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
		kinds, err := p.job.kinds(operation)
		if err != nil {
			return nil, err
		}
		sizes, err := p.job.sizes(operation)
		if err != nil {
			return nil, err
		}
		if len(kinds)*len(sizes) > maxCases {
			return nil, suite.BadInputf("the sizes, types, reductions and roots make more than %d cases", maxCases)
		}
		for _, c := range kinds {
			p.addSweep(c, sizes)
		}
	}
	if len(p.calls) == 0 {
		return nil, suite.BadInputf("no size fits in memory")
	}
	return p, p.checkThresholds()
}

// kinds are the calls to make at every size.
func (j *job) kinds(operation device.Operation) (kinds []device.Collective, err error) {
	reductions, roots := []device.Reduction{""}, []int{0}
	if operation.Reduces() {
		reductions = j.request.Reductions
	}
	if operation.Rooted() {
		smallest := len(slices.MinFunc(j.groups, bySize))
		if roots[0] = max(j.request.Root, 0); roots[0] >= smallest {
			return nil, suite.BadInputf("-r %d is not a rank: the last is %d", roots[0], smallest-1)
		}
		for root := 1; root < smallest && j.request.Root == EveryRoot; root++ {
			roots = append(roots, root)
		}
	}
	for _, dtype := range j.request.DTypes {
		if err := j.supports(dtype); err != nil && j.request.EveryType {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, reduction := range reductions {
			if ranks := len(slices.MaxFunc(j.groups, bySize)); !(recipe{dtype, reduction, ranks, 0}).checkable() && j.request.Checks > 0 {
				if len(reductions)*len(j.request.DTypes) > 1 {
					continue
				}
				return nil, suite.BadInputf("a mean of %s over %d ranks is too coarse to check; -c 0 times it unverified", dtype, ranks)
			}
			for _, root := range roots {
				kinds = append(kinds, device.Collective{Operation: operation, DType: dtype, Reduction: reduction, Root: root})
			}
		}
	}
	return kinds, nil
}

func bySize(a, b []*rank) int { return len(a) - len(b) }

func (l *layout) supports(dtype device.DType) error {
	for i := 0; l.Kind == device.CUDA && i < len(l.Ranks) && (dtype == device.E4M3 || dtype == device.E5M2); i++ {
		var capability int
		_, _ = fmt.Sscanf(l.Ranks[i].Info.Facts["isa"], "sm_%d", &capability) // 0 is too old as well
		if capability < 90 || l.Ranks[i].Process.Site.NCCL < 22400 {
			return &device.UnavailableError{What: fmt.Sprintf("%s needs sm_90 and NCCL 2.24 or later, which %v lacks", dtype, l.Ranks[i])}
		}
	}
	return nil
}

// sizes also makes room for them.
func (j *job) sizes(operation device.Operation) ([]int64, error) {
	sizes, err := j.request.sizes(operation)
	if err != nil {
		return nil, err
	}
	areas := 2
	if j.Kind == device.CPU && operation.Reduces() && slices.Contains(j.request.Reductions, device.MulSum) {
		areas++
	}
	if j.request.Optional {
		// Half of the memory is left for whatever else the node is doing.
		sizes = slices.DeleteFunc(sizes, func(size int64) bool { return j.fits(size, 2*areas) != nil })
	}
	if len(sizes) == 0 {
		return nil, nil
	}
	j.largest = max(j.largest, sizes[len(sizes)-1])
	return sizes, j.fits(j.largest, areas)
}

// addSweep leaves out a size that rounds down to the one before.
func (p *Plan) addSweep(c device.Collective, sizes []int64) {
	var last []int64
	for _, c.Bytes = range sizes {
		counts := make([]int64, len(p.job.groups))
		for i, group := range p.job.groups {
			counts[i] = c.Count(len(group))
		}
		if !slices.Equal(counts, last) && !(p.job.request.Optional && slices.Min(counts) == 0) {
			p.calls = append(p.calls, c)
		}
		last = counts
	}
}

// checkThresholds refuses one that could never fail.
func (p *Plan) checkThresholds() error {
	for _, size := range slices.Sorted(maps.Keys(p.job.request.MinBusBW)) {
		if !slices.ContainsFunc(p.calls, func(c device.Collective) bool {
			return c.Bytes == size && slices.ContainsFunc(p.job.groups, func(g []*rank) bool { return len(g) > 1 && c.Count(len(g)) > 0 })
		}) {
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
	c := Case{job: p.job, call: p.calls[0], last: len(p.calls) == 1}
	p.calls = p.calls[1:]
	return []suite.Case{c}
}

// Remaining counts the cases that Next has yet to return.
func (p *Plan) Remaining() int {
	if p.job.Broken {
		return 0
	}
	return len(p.calls)
}
