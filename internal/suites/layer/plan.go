package layer

import (
	"cmp"
	"context"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/rankjob"
	"ridgeline/internal/suites/layer/results"
)

// maxSharedCPURanks is the most ranks that --ep runs on a CPU with fewer cores.
const maxSharedCPURanks = 8

// A Plan is the suite: a job for each number of ranks, and that job's cases in turn. It ends early if a job breaks.
type Plan struct {
	expertjob.Queue[*Case]
	// Notes are the records of the default cases that do not fit.
	Notes []record.Record
}

// A job is some ranks and their workers. The workers start with its first case.
type job struct {
	expertjob.Layout
	rankjob.Job
	request Request
}

// A planner holds what is known of the machine while a plan is made.
type planner struct {
	Request
	sites []suite.Site
	// ranks is how many have a device each. largestEP is the most that run, and so may share devices.
	ranks, largestEP int
	jobs             map[int]*job
	plan             Plan
}

// NewPlan places the ranks and lists the cases, and starts nothing. Its error is a suite.BadInput for a request that can never
// run, and otherwise says what the sites lack.
func NewPlan(r Request, sites []suite.Site) (*Plan, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	whole, err := r.PlaceAll(sites)
	if err != nil {
		return nil, err
	}
	p := &planner{Request: r, sites: sites, ranks: len(whole.Ranks), largestEP: len(whole.Ranks), jobs: map[int]*job{}}
	if r.Ranks > 0 {
		p.largestEP = r.Ranks
		p.ranks = min(p.ranks, r.Ranks)
	} else if len(sites) == 1 && whole.Class == device.ClassCPU {
		p.largestEP = max(sites[0].CPU.Threads, maxSharedCPURanks)
	}
	for _, m := range r.Models {
		for _, tokens := range r.tokens(whole.Class) {
			for _, pass := range r.passes() {
				if err := p.addEachEP(m, tokens, pass); err != nil {
					return nil, err
				}
			}
		}
	}
	slices.SortStableFunc(p.plan.Cases, func(a, b *Case) int {
		return cmp.Or(slices.Index(r.Models, a.model)-slices.Index(r.Models, b.model), a.ep-b.ep)
	})
	return &p.plan, nil
}

// addEachEP adds a case for each degree. Of the default degrees it leaves out those that do not fit, provided that the largest does.
func (p *planner) addEachEP(m models.Model, tokens int, pass string) error {
	for i, ep := range p.epsOf(m, p.ranks) {
		j, err := p.jobFor(ep)
		if err != nil {
			return err
		}
		c, err := j.newCase(m, ep, tokens, pass)
		switch {
		case err == nil:
			p.plan.Cases = append(p.plan.Cases, c)
		case i > 0 && len(p.RequestedEPs(p.EPs)) == 0:
			why := &device.UnavailableError{What: err.Error()}
			p.plan.Notes = append(p.plan.Notes, suite.LeftOut(results.Name, j.Ranks[0].At(), why))
		default:
			return err
		}
	}
	return nil
}

// jobFor returns the job that runs a degree, or from which it is projected.
func (p *planner) jobFor(ep int) (*job, error) {
	ranks := ep
	if ep > p.largestEP {
		ranks = p.ranks
	}
	if p.jobs[ranks] != nil {
		return p.jobs[ranks], nil
	}
	layout, err := p.Place(p.sites, ranks)
	if err != nil {
		return nil, err
	}
	if layout.Class == device.ClassGPU && layout.HasInterNodeRanks() {
		if err := layout.CheckNCCL(); err != nil {
			return nil, err
		}
	}
	p.jobs[ranks] = &job{Layout: layout, request: p.Request}
	return p.jobs[ranks], nil
}

// start starts and connects the workers.
func (j *job) start(ctx context.Context) error {
	config := func(comm device.CommConfig) device.DispatcherConfig {
		return j.DispatcherConfig(comm, j.HasInterNodeRanks(), j.request.Timeout)
	}
	_, err := bootstrap.Start(ctx, &j.Job, j.Layout.Layout, config, func(peers []device.Peer) []device.Peer { return peers })
	return err
}
