package fabric

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/results"
)

// This file reads the ports' error counters before the first test and after the last. Counters of damage are those that congestion
// cannot raise, such as link_downed and symbol_error.

// Counters has each port's error and congestion counters, by their names.
type Counters map[*Rail]map[string]uint64

// readCounters reads the counters of every RDMA port that is still in use.
func (p *Plan) readCounters(ctx context.Context) Counters {
	var byNode [][]*Rail
	for _, n := range p.nodes {
		if n.usable() && p.request.Engine != TCP {
			byNode = append(byNode, n.rails)
		}
	}
	return p.runner.Counters(ctx, byNode)
}

// damagedPorts returns a record for each port whose counters have shown damage since the first test, even between two tests. It also
// returns one for each port whose counters could not have shown it.
func (p *Plan) damagedPorts(ctx context.Context) (notes []record.Record) {
	if p.firstCounters == nil {
		return nil
	}
	now := p.readCounters(ctx)
	for _, n := range p.nodes {
		for _, rail := range n.rails {
			changes := rdma.CounterChanges(p.firstCounters[rail], now[rail])
			full := fullCounters(now[rail])
			switch {
			case results.ShowsDamage(changes):
				note := newNote(record.Counters, rail.Place, record.Error, "its counters rose during the run: "+changes, "")
				note.Details[record.DetailCounters] = changes
				notes = append(notes, note)
			case full != nil:
				problem := "a port's error counter is at its maximum, and cannot show new errors; " + strings.Join(full, ", ")
				note := newNote(record.Preflight, rail.Place, record.Error, problem,
					"The link has had many errors. Check its cable, reset its counters with `perfquery -R -C DEVICE -P PORT`, and run again.")
				note.Details[record.DetailCause] = record.CauseSetup
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// counterMaximums has the largest value of each of InfiniBand's counters of damage. They stop there, and do not wrap.
var counterMaximums = map[string]uint64{
	"link_downed":                 1<<8 - 1,
	"link_error_recovery":         1<<8 - 1,
	"local_link_integrity_errors": 1<<4 - 1,
	"port_rcv_errors":             1<<16 - 1,
	"symbol_error":                1<<16 - 1,
}

// fullCounters describes those of a port's counters that have stopped at their maximum, in the order of their names.
func fullCounters(counters map[string]uint64) (full []string) {
	for name, value := range counters {
		if maximum, stops := counterMaximums[name]; stops && value == maximum {
			full = append(full, fmt.Sprintf("%s is %d", name, value))
		}
	}
	slices.Sort(full)
	return full
}

// Counters reads the ports' counters on all the nodes at once. It leaves out a node that does not answer, since that node's tests fail
// anyway.
func (r *Remote) Counters(ctx context.Context, byNode [][]*Rail) Counters {
	answers := make([][]map[string]uint64, len(byNode))
	var all sync.WaitGroup
	for i, rails := range byNode {
		var ports []rdma.Port
		for _, rail := range rails {
			ports = append(ports, rail.port)
		}
		all.Go(func() { answers[i], _ = callWithin(ctx, 0, r.agents[rails[0].Host].Worker, endpoint.Counters, ports) })
	}
	all.Wait()
	counters := Counters{}
	for i, answer := range answers {
		for k, own := range answer {
			counters[byNode[i][k]] = own
		}
	}
	return counters
}
