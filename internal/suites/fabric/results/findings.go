package results

import (
	"sync"

	"ridgeline/internal/judge"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/record"
)

// A fabric is the judge's view of a run's links.
type fabric struct {
	records []record.Record
	// manifest is empty where the run has none.
	manifest record.Manifest
	// ports are those of the inventory, by host.
	ports map[string][]record.Device
	// tried has the ports of each host that a measurement was attempted on.
	tried map[string][]string
	*pairwise.Links
}

func fabricFindings(run judge.Run) []record.Finding {
	f := fabric{
		records: run.Records,
		ports:   map[string][]record.Device{}, tried: map[string][]string{},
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
	analysing.Go(func() { f.Links = pairwise.AnalyseLinks(run.Records, f.manifest.Expectations, f.cutShort()) })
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
	return judge.Concurrently(&f, (*fabric).brokenParts, (*fabric).culprits, (*fabric).oddOnesOut, (*fabric).kernelLogs, (*fabric).thresholds,
		(*fabric).ceilings, (*fabric).softwareRates, (*fabric).setUp, (*fabric).unconfirmed,
		(*fabric).noise, (*fabric).uneven)
}

func (f *fabric) cutShort() bool { return !f.manifest.Started.IsZero() && f.manifest.Finished.IsZero() }

// links yields the measurements, and the attempts at one.
func (f *fabric) links(yield func(*record.Record) bool) {
	for i := range f.records {
		if r := &f.records[i]; r.OnLink() && r.Status != record.Skipped && !yield(r) {
			return
		}
	}
}

// notes are the records of one of the cases that have no peer.
func (f *fabric) notes(name string) (notes []*record.Record) {
	for i := range f.records {
		if r := &f.records[i]; r.Case == name && r.Suite == record.Fabric && r.Status != record.OK {
			notes = append(notes, r)
		}
	}
	return notes
}

// fact is "" for a port that is not in the inventory.
func (f *fabric) fact(at record.Place, name string) string {
	for _, port := range f.ports[at.Host] {
		if port.Name == at.Device {
			return port.Facts[name]
		}
	}
	return ""
}
