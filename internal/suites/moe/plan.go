package moe

import (
	"errors"
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// A Plan is the suite: a job of ranks for each degree of expert parallelism, and that job's configurations in turn. It ends
// early if a job breaks.
type Plan struct {
	// Notes say what was left out, and why. One that is not a *device.UnavailableError leaves the run incomplete.
	Notes []error
	cases []*Case
	// running is the job of the last case that Next returned.
	running *job
}

// NewPlan places the ranks and lists the cases, and starts nothing. Its error is a suite.BadInput for a request that can never
// run, and otherwise says what the sites lack.
func NewPlan(r Request, sites []suite.Site) (*Plan, error) {
	r, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	whole, err := r.placeRanks(sites, 0)
	if err != nil {
		return nil, err
	}
	if r.Transport == "" && needsNCCL(whole) {
		r.Kind = whole.Kind
		r.Transport = NCCL
	}
	p := new(Plan)
	byEP := map[int][]preset{}
	for _, shape := range r.presets() {
		epSizes, note, err := r.epSizes(shape.Experts, len(whole.Ranks), len(sites) > 1)
		if err != nil {
			return nil, err
		}
		if note != "" {
			p.Notes = append(p.Notes, &device.UnavailableError{What: note})
		}
		for _, ep := range epSizes {
			byEP[ep] = append(byEP[ep], shape)
		}
	}
	for _, ep := range slices.Sorted(maps.Keys(byEP)) {
		j, err := newJob(r, sites, ep)
		if err != nil {
			return nil, err
		}
		for _, shape := range byEP[ep] {
			if err := p.add(j, shape); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// needsNCCL reports whether some node's kernels cannot store into every other rank's GPU. Either it lacks atomics between its
// GPUs, or a launcher hides them from each other's tasks, and then CUDA IPC cannot be counted on.
func needsNCCL(whole *placement.Layout) bool {
	for _, ranks := range partition.By(whole.Ranks, placement.ByNode) {
		gpus := partition.Firsts(ranks, placement.ByGPU)
		if len(gpus) == 1 {
			continue
		}
		for _, r := range ranks {
			hidden := slices.ContainsFunc(gpus, func(other *placement.Rank) bool { return !r.Sees(other) })
			if hidden || r.Info.Facts[device.FactPeerAtomics] == "no" {
				return true
			}
		}
	}
	return false
}

// add adds a shape's case at each count of tokens. An optional request turns a case that cannot run into a note.
func (p *Plan) add(j *job, shape preset) error {
	before := len(p.cases)
	for _, tokens := range j.request.Tokens {
		c, err := j.newCase(shape, tokens)
		switch {
		case err == nil:
			p.cases = append(p.cases, c)
		case j.request.Optional && len(p.cases) > before:
			p.Notes = append(p.Notes, &device.UnavailableError{What: err.Error()})
		case j.request.Optional:
			// Not even a smaller size fits, so nothing tests these ranks.
			p.Notes = append(p.Notes, errors.New(err.Error()))
		default:
			return err
		}
	}
	return nil
}

// Next returns one case at a time. A case may be run again until the next is asked for.
func (p *Plan) Next([]record.Record) []suite.Case {
	if p.Remaining() == 0 {
		return nil
	}
	c := p.cases[0]
	if p.running != nil && p.running != c.job {
		p.running.Stop()
	}
	p.running = c.job
	p.cases = p.cases[1:]
	return []suite.Case{c}
}

// Remaining counts the cases that Next has yet to return.
func (p *Plan) Remaining() int {
	if p.running != nil && p.running.Broken {
		return 0
	}
	return len(p.cases)
}
