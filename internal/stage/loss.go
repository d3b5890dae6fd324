package stage

import (
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// faultsOf keeps the records that no outage can explain.
func faultsOf(records []record.Record) []record.Record {
	return slices.DeleteFunc(records, func(r record.Record) bool { return r.Status != record.Wrong && !r.QuotesKernelLog() })
}

// losses has a record for each node that has gone since the last look, unless the case has given one.
func (t *track) losses(during string, records []record.Record) (losses []record.Record) {
	for _, agent := range t.agents {
		t.locked(func() {
			if t.Lost == nil || t.lost[agent.Host] || !agent.Lost() {
				return
			}
			t.lost[agent.Host] = true
			if !slices.ContainsFunc(records, func(r record.Record) bool { return r.Case == record.Unreachable && r.At.Host == agent.Host }) {
				losses = append(losses, t.Lost(agent.Host, during))
			}
		})
	}
	return losses
}

// attributeErrors names, in each error that came of losing a node, that node. losses are those that the case has just met.
func (t *track) attributeErrors(records, losses []record.Record) {
	for _, agent := range t.agents {
		if !agent.Lost() {
			continue
		}
		host := agent.Host
		justLost := slices.ContainsFunc(losses, func(r record.Record) bool { return r.At.Host == host })
		for i := range records {
			r := &records[i]
			if r.Status != record.Error || r.Case == record.Unreachable || r.QuotesKernelLog() {
				continue
			}
			onHost := r.At.Host == host || r.Peer != nil && r.Peer.Host == host
			// A group's record is at its first rank, whichever was lost.
			isGroup := r.Suite == record.Collective || r.Suite == record.MoE
			if onHost || isGroup && (justLost || strings.Contains(r.Reason, " "+host+" was lost")) {
				details := map[string]string{record.DetailLostHost: host}
				maps.Copy(details, r.Details) // records may share their map
				r.Details = details
			}
		}
	}
}
