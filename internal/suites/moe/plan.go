package moe

import (
	"errors"
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
)

// A Plan is the suite: a job of ranks for each degree of expert parallelism, and that job's configurations in turn. It ends
// early if a job breaks.
type Plan struct {
	expertjob.Queue[*Case]
	// Notes say what was left out, and why. One that is not a *device.UnavailableError leaves the run incomplete.
	Notes []error
}

// NewPlan places the ranks and lists the cases, and starts nothing. Its error is a suite.BadInput for a request that can never
// run, and otherwise says what the sites lack.
func NewPlan(r Request, sites []suite.Site) (*Plan, error) {
	r, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	whole, err := r.PlaceAll(sites)
	if err != nil {
		return nil, err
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

// add adds a shape's case at each count of tokens. An optional request turns a case that cannot run into a note.
func (p *Plan) add(j *job, shape preset) error {
	before := len(p.Cases)
	for _, tokens := range j.request.Tokens {
		c, err := j.newCase(shape, tokens)
		switch {
		case err == nil:
			p.Cases = append(p.Cases, c)
		case j.request.Optional && len(p.Cases) > before:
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
