package runner

import (
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// hardwareFaults keeps the records that no outage or interruption can explain: wrong results, and errors in the kernel log.
func hardwareFaults(records []record.Record) []record.Record {
	return slices.DeleteFunc(records, func(r record.Record) bool { return r.Status != record.Wrong && !r.QuotesKernelLog() })
}

func isUnreachable(r record.Record) bool { return r.Case == record.Unreachable }

// newlyLostNodes returns a record for each node that was lost since the last call, unless the case's own records have one.
func (q *queue) newlyLostNodes(during string, records []record.Record) []record.Record {
	if q.Lost == nil {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	var losses []record.Record
	for _, agent := range q.agents {
		if q.lostHosts[agent.Host] || !agent.Lost() {
			continue
		}
		q.lostHosts[agent.Host] = true
		recorded := slices.ContainsFunc(records, func(r record.Record) bool { return isUnreachable(r) && r.At.Host == agent.Host })
		if !recorded {
			losses = append(losses, q.Lost(agent.Host, during))
		}
	}
	return losses
}

// attributeErrors names the lost node in each error that its loss caused. losses are those that the case has just met.
func (q *queue) attributeErrors(records, losses []record.Record) {
	for _, agent := range q.agents {
		if !agent.Lost() {
			continue
		}
		host := agent.Host
		justLost := slices.ContainsFunc(losses, func(r record.Record) bool { return r.At.Host == host })
		for i := range records {
			r := &records[i]
			if r.Status != record.Error || isUnreachable(*r) || r.QuotesKernelLog() {
				continue
			}
			onHost := r.At.Host == host || r.Peer != nil && r.Peer.Host == host
			// A group's record is at its first rank, whichever rank was lost.
			owner, _ := q.Suites.Find(r.Suite)
			inGroup := owner.Scope == record.Group && (justLost || strings.Contains(r.Reason, " "+host+" was lost"))
			if onHost || inGroup {
				details := map[string]string{record.DetailLostHost: host}
				maps.Copy(details, r.Details) // records may share their map
				r.Details = details
			}
		}
	}
}
