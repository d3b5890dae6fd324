package collective

import (
	"context"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// A Case is one size, out of place and then in place, in every group at once.
type Case struct {
	job  *job
	call device.Collective
	// last also probes the ranks in pairs, and lists them.
	last bool
}

// At has no device, as the workers are the job's.
func (c Case) At() record.Place { return record.Place{Host: c.job.Ranks[0].At().Host} }

// Title names the case in a few words.
func (c Case) Title() string { return title(c.call) }

func (c Case) placements() [2]device.Collective {
	inPlace := c.call
	inPlace.InPlace = true
	return [2]device.Collective{c.call, inPlace}
}

// Run returns each group's two records side by side.
func (c Case) Run(ctx context.Context, _ *cluster.Pool) (records []record.Record, err error) {
	j, started := c.job, time.Now()
	var reports [2][]report
	for i, call := range c.placements() {
		if reports[i], err = j.run(ctx, call, j.request.Pace, nil); err != nil {
			return nil, err
		}
	}
	var probes map[*rank][]record.Probe
	var trouble []record.Record
	if c.last {
		probes, trouble = j.probe(ctx)
	}
	for _, group := range j.groups {
		for i, call := range c.placements() {
			r := j.measured(call, group, reports[i])
			if r.Started = started.UTC().Truncate(time.Millisecond); r.Status == record.Wrong || c.last && call.InPlace {
				r.Ranks = j.roll(call, group, reports[i], probes)
			}
			records = append(records, r)
		}
	}
	return append(records, trouble...), nil
}

// Unfinished gives each group's two placements an error record.
func (c Case) Unfinished(reason string) (records []record.Record) {
	for _, group := range c.job.groups {
		for _, call := range c.placements() {
			records = append(records, c.job.record(call, group, record.Error, reason))
		}
	}
	return records
}
