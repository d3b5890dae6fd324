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
	// cycle counts the runs of the sweep, from 1.
	cycle int
	// last marks the plan's last case, which also probes the ranks in pairs, reads NCCL's log, and lists the ranks in its records.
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

// Run returns two records for each group, out of place and then in place.
// If a probe of the ranks in pairs failed, its record follows.
func (c Case) Run(ctx context.Context, _ *cluster.Pool) (records []record.Record, err error) {
	j := c.job
	started := time.Now()
	var rankResults [2][]rankResult
	for i, call := range c.placements() {
		rankResults[i], err = j.run(ctx, call, j.pace(), nil)
		if err != nil {
			return nil, err
		}
	}
	var probes map[*rank][]record.Probe
	var failures []record.Record
	if c.last {
		probes, failures = j.probe(ctx)
	}
	var logs map[int][]string
	if c.last && !j.Broken {
		logs, err = j.transportLogs(ctx)
		if err != nil {
			return nil, err
		}
	}
	for _, group := range j.groups {
		for i, call := range c.placements() {
			r := c.inCycle(j.resultRecord(call, group, rankResults[i]), call, group)
			r.Started = started.UTC().Truncate(time.Millisecond)
			if r.Status == record.Wrong || c.last && call.InPlace {
				r.Ranks = j.rankEntries(call, group, rankResults[i], probes)
			}
			for k := range r.Ranks {
				r.Ranks[k].TransportLog = logs[r.Ranks[k].Rank]
			}
			records = append(records, r)
		}
	}
	return append(records, failures...), nil
}

// inCycle adds the case's cycle to a record's params. The first cycle has no such param, so that it matches a run of one cycle.
func (c Case) inCycle(r record.Record, call device.Collective, group []*rank) record.Record {
	if c.cycle > 1 {
		params := c.job.params(call, group)
		params.Cycle = c.cycle
		r.Params = record.ParamsOf(params)
	}
	return r
}

// Unfinished gives each group's two placements an error record.
func (c Case) Unfinished(reason string) (records []record.Record) {
	for _, group := range c.job.groups {
		for _, call := range c.placements() {
			records = append(records, c.inCycle(c.job.record(call, group, record.Error, reason), call, group))
		}
	}
	return records
}
