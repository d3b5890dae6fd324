package results

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// A burnt device is its records from one run.
type burnt struct {
	at             record.Place
	model          string
	attempt        int
	loads, windows []*record.Record
	settle         *record.Record
}

// burntByModel groups a run's devices, in the order of their records.
func burntByModel(run record.Run) [][]*burnt {
	var all []*burnt
	byPlace := map[record.Place]*burnt{}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.BurnIn || r.Load() == "" && r.Case != record.Settle {
			continue
		}
		b := byPlace[r.At]
		if b == nil {
			b = &burnt{at: r.At}
			byPlace[r.At], all = b, append(all, b)
		}
		// A resumed run starts a device again.
		if r.Attempt > b.attempt {
			*b = burnt{at: r.At, attempt: r.Attempt}
		}
		switch r.Case {
		case record.Window:
			b.windows = append(b.windows, r)
		case record.Settle:
			b.settle = r
		default:
			b.loads, b.model = append(b.loads, r), r.Details[record.DetailModel]
		}
	}
	for _, b := range all {
		if b.model == "" {
			device, _ := run.Device(b.at)
			b.model = cmp.Or(device.Model, strings.Split(b.at.Device, ":")[0], "unnamed device")
		}
	}
	return partition.By(all, func(b *burnt) string { return b.model })
}

// measuredLoads returns the devices' records of a load that have a rate, slowest first.
func measuredLoads(devices []*burnt, load string) (records []record.Record) {
	type rated struct {
		*record.Record
		rate float64
	}
	var all []rated
	for _, b := range devices {
		for _, r := range b.loads {
			if r.Case == load && loadRate(*r) > 0 {
				all = append(all, rated{r, loadRate(*r)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b rated) int { return cmp.Compare(a.rate, b.rate) })
	records = make([]record.Record, len(all))
	for i, r := range all {
		records[i] = *r.Record
	}
	return records
}

// loadRate is in the load's unit, and 0 if there is none.
func loadRate(r record.Record) float64 {
	name, _ := record.RateOf(r.Load())
	rate, _ := view.Metric(r, name)
	return rate * 1e9
}
