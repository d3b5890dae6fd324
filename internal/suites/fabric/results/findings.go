package results

import (
	"sync"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
)

// This file starts the judging of the fabric. A link is one measurement between two network ports.
// Preflight is the check of each node and port before any traffic. A leaf is a switch that nodes are cabled to.

// A linkAnalysis is a run's links as package blame has analysed them, with the inventory of their ports.
type linkAnalysis struct {
	records []record.Record
	// manifest is empty where the run has none.
	manifest record.Manifest
	// ports are those of the inventory, by host.
	ports map[string][]record.Device
	// tried has the ports of each host that a measurement was attempted on.
	tried map[string][]string
	*linkpeers.Links
}

// fabricFindings draws every finding on links, ports and unreachable nodes.
func fabricFindings(run judge.Run) []record.Finding {
	f := linkAnalysis{
		records: run.Records,
		ports:   map[string][]record.Device{},
		tried:   map[string][]string{},
	}
	if run.Manifest != nil {
		f.manifest = *run.Manifest
	}
	f.manifest.Expectations = run.Expected()
	for _, node := range f.manifest.Inventory {
		for _, device := range node.Devices {
			if device.IsPort() {
				f.ports[node.Host] = append(f.ports[node.Host], device)
			}
		}
	}
	var analysing sync.WaitGroup
	analysing.Go(func() { f.Links = linkpeers.AnalyseLinks(run.Records, linkpeers.InputOf(run.Run)) })
	seen := map[record.Place]bool{}
	for r := range f.links {
		for _, end := range []record.Place{r.At, *r.Peer} {
			if !seen[end] {
				seen[end] = true
				f.tried[end.Host] = append(f.tried[end.Host], end.Device)
			}
		}
	}
	analysing.Wait()
	return judge.Concurrently(&f, (*linkAnalysis).faultyParts, (*linkAnalysis).slowUplinks, (*linkAnalysis).mismatchedPorts,
		(*linkAnalysis).corruptLinks, (*linkAnalysis).isolatedPorts, (*linkAnalysis).stalls,
		(*linkAnalysis).slowerRails, (*linkAnalysis).kernelLogs, (*linkAnalysis).thresholds,
		(*linkAnalysis).ceilings, (*linkAnalysis).softwareRates, (*linkAnalysis).setupFindings, (*linkAnalysis).unconfirmed,
		(*linkAnalysis).noise, (*linkAnalysis).uneven, (*linkAnalysis).congestion, (*linkAnalysis).unroutedRails, (*linkAnalysis).missingUplinks)
}

// faultyParts returns the findings on nodes, ports, paths and leaves, from preflight, the measurements and the error counters.
func (f *linkAnalysis) faultyParts() []record.Finding {
	return f.joinByLeaf(f.withCounterFailures(append(f.preflightFailures(), f.slowParts()...)))
}

func (f *linkAnalysis) isUnfinished() bool {
	return !f.manifest.Started.IsZero() && f.manifest.Finished.IsZero()
}

// links yields the measurements, and the attempts at one.
func (f *linkAnalysis) links(yield func(*record.Record) bool) {
	for i := range f.records {
		if r := &f.records[i]; r.OnLink() && r.Status != record.Skipped && !yield(r) {
			return
		}
	}
}

// nodeRecords returns the problems of one kind, such as record.Preflight, that were recorded for a node or a port and not a link.
func (f *linkAnalysis) nodeRecords(name string) (nodeRecords []*record.Record) {
	for i := range f.records {
		if r := &f.records[i]; r.Case == name && r.Suite == record.Fabric && r.Status != record.OK {
			nodeRecords = append(nodeRecords, r)
		}
	}
	return nodeRecords
}

// fact returns what the inventory says of a port, or "".
func (f *linkAnalysis) fact(at record.Place, name string) string {
	for _, port := range f.ports[at.Host] {
		if port.Name == at.Device {
			return port.Facts[name]
		}
	}
	return ""
}
