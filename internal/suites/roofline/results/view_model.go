package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const dram = "dram"

// A machine is one device in one run.
type machine struct {
	view.RunDevice
	name, model       string
	ceilings, kernels []record.Record
	// roofs are the ceilings that were measured, each at its largest thread count.
	roofs []record.Record
	// grouped are that suite's records, which the chart shows too.
	grouped []record.Record
}

func isCeiling(r record.Record) bool { return r.Case == record.Peak && !r.Supplied() }
func isKernel(r record.Record) bool {
	return r.Supplied() || r.Case != record.Peak && r.Case != record.WholeDevice
}
func isCompute(r record.Record) bool { return r.Params.Text("level") == "" }

func machines(runs []record.Run) (all []machine) {
	several := view.SeveralRuns(runs)
	for i, run := range runs {
		ours := view.Filter(run.Records, func(r record.Record) bool {
			return r.Suite == record.Roofline && !r.Supplied() && r.Case != record.WholeDevice
		})
		for _, records := range partition.By(ours, func(r record.Record) record.Place { return r.At }) {
			m := machine{RunDevice: view.RunDevice{Run: i, At: records[0].At}, ceilings: view.Filter(records, isCeiling), kernels: view.Filter(records, isKernel)}
			device, _ := run.Device(m.At)
			m.name, m.model = cmp.Or(view.PlaceName(m.At), "Unnamed device"), device.Model
			if several {
				m.name += " (" + cmp.Or(run.Name, fmt.Sprint("run ", i+1)) + ")"
			}
			m.roofs = atMostThreads(view.Filter(m.ceilings, func(r record.Record) bool { return chart.Plottable(ceilingRate(r)) }), ceilingName)
			m.grouped = view.Filter(run.Records, func(r record.Record) bool { return groupedgemm.HasShape(r) && r.At == m.At })
			all = append(all, m)
		}
	}
	return all
}

func suppliedPoints(runs []record.Run) (points []record.Record) {
	for _, run := range runs {
		points = append(points, view.Filter(run.Records, record.Record.Supplied)...)
	}
	return points
}

// atMostThreads keeps, of the records that share a key, the last with the largest thread count.
func atMostThreads(records []record.Record, key func(record.Record) string) (kept []record.Record) {
	for _, group := range partition.By(records, key) {
		slices.Reverse(group)
		kept = append(kept, slices.MaxFunc(group, func(a, b record.Record) int { return cmp.Compare(view.Threads(a), view.Threads(b)) }))
	}
	return kept
}

// subtitle is the model, and the thread count of the roofs.
func (m machine) subtitle() string {
	return human.Join(", ", m.model, strings.Join(view.Distinct(m.roofs, view.ThreadsText), " or "))
}

// memoryRoof is the bandwidth that a device's ridge points are quoted against: reading main memory.
func (m machine) memoryRoof() (record.Record, bool) {
	roofs := view.Filter(m.roofs, func(r record.Record) bool { return r.Params.Text("level") == dram })
	if len(roofs) == 0 {
		return record.Record{}, false
	}
	return roofs[max(0, slices.IndexFunc(roofs, func(r record.Record) bool { return r.Params.Text("traffic") == "read" }))], true
}

func (m machine) ridge(compute record.Record) (float64, bool) {
	memory, ok := m.memoryRoof()
	return ceilingRate(compute) / ceilingRate(memory), ok
}

func (m machine) ridgeText(compute record.Record) string {
	if ridge, ok := m.ridge(compute); ok {
		return "ridge " + human.Number(ridge) + " FLOP/byte"
	}
	return ""
}

// ceilingMetrics names the measured and the theoretical figure of a ceiling.
func ceilingMetrics(r record.Record) (measured, theoretical string, format func(float64) string) {
	if isCompute(r) {
		return record.GFLOPs, record.TheoreticalGFLOPs, view.FLOPRate
	}
	return record.GBytes, record.TheoreticalGBytes, view.ByteRate
}

// ceilingRate is in FLOP/s or bytes/s, and 0 if it was not measured.
func ceilingRate(r record.Record) float64 {
	name, _, _ := ceilingMetrics(r)
	giga, _ := view.Metric(r, name)
	return giga * 1e9
}

// intensity is in FLOP per byte. Rates give it too, where a hand-written record has no counts.
func intensity(r record.Record) (float64, bool) {
	if v, ok := view.Ratio(r, record.FLOPs, record.Bytes); ok {
		return v, true
	}
	return view.Ratio(r, record.GFLOPs, record.GBytes)
}
