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

// A Plan is the suite: a job of ranks for each degree, and its configurations in turn. It ends where a job breaks down.
type Plan struct {
	// Notes say what was left out, and why. One that is no *device.Absent leaves the run incomplete.
	Notes []error
	cases []*Case
	// running is the job of the last case that Next returned.
	running *job
}

// NewPlan starts nothing. Its error is a suite.BadInput for what can never run, and otherwise says what is missing.
func NewPlan(r Request, sites []suite.Site) (*Plan, error) {
	r, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	whole, err := r.roster(sites, 0)
	if err != nil {
		return nil, err
	}
	if r.Transport == "" && needsNCCL(whole) {
		r.Kind, r.Transport = device.CUDA, NCCL
	}
	p, byDegree := new(Plan), map[int][]preset{}
	for _, shape := range r.presets() {
		degrees, note, err := r.degrees(shape.Experts, len(whole.Ranks), len(sites) > 1)
		if err != nil {
			return nil, err
		} else if note != "" {
			p.Notes = append(p.Notes, &device.UnavailableError{What: note})
		}
		for _, ep := range degrees {
			byDegree[ep] = append(byDegree[ep], shape)
		}
	}
	for _, ep := range slices.Sorted(maps.Keys(byDegree)) {
		j, err := newJob(r, sites, ep)
		if err != nil {
			return nil, err
		}
		for _, shape := range byDegree[ep] {
			if err := p.add(j, shape); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// needsNCCL says that on some node the kernels cannot store into every other rank's card: it lacks atomics between
// its cards, or a launcher hides them from each other's tasks, and then CUDA IPC cannot be counted on.
func needsNCCL(whole *placement.Layout) bool {
	for _, ranks := range partition.By(whole.Ranks, placement.ByNode) {
		cards := partition.Firsts(ranks, placement.ByCard)
		if len(cards) == 1 {
			continue
		}
		for _, r := range ranks {
			hidden := slices.ContainsFunc(cards, func(other *placement.Rank) bool { return !r.Sees(other) })
			if hidden || r.Info.Facts[device.FactPeerAtomics] == "no" {
				return true
			}
		}
	}
	return false
}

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
	p.running, p.cases = c.job, p.cases[1:]
	return []suite.Case{c}
}

// Remaining counts the cases that Next has yet to return.
func (p *Plan) Remaining() int {
	if p.running != nil && p.running.Broken {
		return 0
	}
	return len(p.cases)
}
