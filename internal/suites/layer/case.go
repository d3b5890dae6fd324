package layer

import (
	"cmp"
	"context"
	"fmt"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suite/rankjob"
	"ridgeline/internal/suites/layer/results"
)

// maxSlots bounds the routes of all ranks together, which every rank draws.
const maxSlots = 1 << 27

// A Case is one pass of one layer, at one EP and count of tokens, in every recipe.
type Case struct {
	job        *job
	model      models.Model
	ep, tokens int
	pass       string
	// spec is what runs, which for a projection is a stand-in. It has no recipe.
	spec spec
	work []rankWork
}

// newCase returns a case, or a suite.BadInput if it is impossible or does not fit in memory.
func (j *job) newCase(m models.Model, ep, tokens int, pass string) (*Case, error) {
	r := j.request
	c := &Case{job: j, model: m, ep: ep, tokens: tokens, pass: pass}
	c.spec = spec{MoEConfig: configOf(m, ep), Routing: r.Routing, Seed: r.Seed}
	c.spec.Tokens = tokens
	c.spec.Rule = r.Rule
	c.spec.Backward = pass == results.FwdBwd
	if err := c.fitToRanks(); err != nil {
		return nil, err
	}
	// What is far too large is refused before its routes are drawn.
	meanRows := func(int) int { return c.spec.Tokens * c.spec.TopK }
	if err := c.checkMemory(meanRows); err != nil {
		return nil, err
	}
	if slots := c.spec.Ranks * meanRows(0); slots > maxSlots {
		return nil, suite.BadInputf("%s would route %d slots in all, and the limit is %d; lower --tokens", c.Title(), slots, maxSlots)
	}
	c.work = c.spec.countWork()
	// Every rank's scratch is sized for the busiest, and a CPU commits only what it touches.
	return c, c.checkMemory(func(rank int) int {
		if j.Class == device.ClassCPU {
			return c.work[rank].Rows
		}
		return c.spec.RankRows
	})
}

// fitToRanks replaces a projected layer with its stand-in, and gives a measured one its limit on nodes.
func (c *Case) fitToRanks() error {
	s := &c.spec
	if c.isProjected() {
		if s.Routing != expertjob.Uniform {
			return suite.BadInputf("--ep %d is larger than the machine, and only uniform routing can be projected; --ranks makes more ranks", c.ep)
		}
		s.MoEConfig = standIn(s.MoEConfig, len(c.job.Ranks))
		return nil
	}
	if c.model.MaxNodes == 0 || c.model.MaxNodes >= c.job.Nodes {
		return nil
	}
	var err error
	s.MaxNodes = c.model.MaxNodes
	s.RankNodes, err = c.job.RankNodes(s.MaxNodes, s.LocalExperts(), s.TopK)
	return err
}

// checkMemory refuses a case whose largest recipe does not fit, given the rows of each rank's experts.
func (c *Case) checkMemory(rows func(rank int) int) error {
	recipes := c.job.request.recipes()
	config := c.config(recipes[len(recipes)-1])
	short := c.job.Shortage(func(r *placement.Rank) float64 { return neededBytes(config, float64(rows(r.ID)), c.job.Class) })
	if short == nil {
		return nil
	}
	return suite.BadInputf("%s would need about %v; raise --ep, which may be larger than the machine, or lower --tokens", c.Title(), short)
}

func (c *Case) config(recipe device.Recipe) device.MoEConfig {
	config := c.spec.MoEConfig
	config.Recipe = recipe
	return config
}

// Job returns the workers that run the case.
func (c *Case) Job() *rankjob.Job { return &c.job.Job }

// At returns the first rank's host. It names no device, since the case uses the job's workers and not a device's.
func (c *Case) At() record.Place { return record.Place{Host: c.job.Ranks[0].At().Host} }

// Title names the case in a few words.
func (c *Case) Title() string {
	name := cmp.Or(c.model.Name, "the layer")
	return fmt.Sprintf("%s of %s of %s at EP=%d", c.pass, human.Plural(c.tokens, "token"), human.Printable(name), c.ep)
}

// Run returns a record for each recipe. An error leaves the job broken.
func (c *Case) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	records, err := (&caseRun{Case: c, ctx: ctx}).run()
	if err != nil {
		c.job.Broken = true
	}
	return records, err
}

// Unfinished gives each recipe an error record.
func (c *Case) Unfinished(reason string) (records []record.Record) {
	for _, recipe := range c.job.request.recipes() {
		records = append(records, c.record(recipe, record.Error, reason))
	}
	return records
}
