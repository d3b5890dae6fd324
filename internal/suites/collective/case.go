package collective

import (
	"context"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// A Case is one collective at one size, out of place and then in place, in every group at once.
type Case struct {
	job  *job
	call device.Collective
	// last marks the plan's last case, which also probes the ranks in pairs and lists them in its records.
	last bool
}

// At returns the first rank's host. It names no device, since the case uses the job's workers and not a device's.
func (c Case) At() record.Place { return record.Place{Host: c.job.Ranks[0].At().Host} }

// Title names the case in a few words.
func (c Case) Title() string { return title(c.call) }

// placements returns the call out of place and in place, as nccl-tests runs it.
func (c Case) placements() [2]device.Collective {
	inPlace := c.call
	inPlace.InPlace = true
	return [2]device.Collective{c.call, inPlace}
}

// Run returns two records for each group, out of place and then in place, followed by that of a probe that failed.
func (c Case) Run(ctx context.Context, _ *cluster.Pool) (records []record.Record, err error) {
	j, started := c.job, time.Now()
	var rankResults [2][]rankResult
	for i, call := range c.placements() {
		if rankResults[i], err = j.run(ctx, call, j.request.Pace, nil); err != nil {
			return nil, err
		}
	}
	var probes map[*rank][]record.Probe
	var failures []record.Record
	if c.last {
		probes, failures = j.probe(ctx)
	}
	for _, group := range j.groups {
		for i, call := range c.placements() {
			r := j.resultRecord(call, group, rankResults[i])
			r.Started = started.UTC().Truncate(time.Millisecond)
			if r.Status == record.Wrong || c.last && call.InPlace {
				r.Ranks = j.rankEntries(call, group, rankResults[i], probes)
			}
			records = append(records, r)
		}
	}
	return append(records, failures...), nil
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
