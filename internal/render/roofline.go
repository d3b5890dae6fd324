package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

// roofline is the section of the roofline suite.
type roofline struct{}

const (
	baseline = "baseline"
	tuned    = "tuned"
	vendor   = "vendor"
	dram     = "dram"
)

// A machine is one device in one run.
type machine struct {
	runDevice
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
	several := severalRuns(runs)
	for i, run := range runs {
		ours := filter(run.Records, func(r record.Record) bool {
			return r.Suite == record.Roofline && !r.Supplied() && r.Case != record.WholeDevice
		})
		for _, records := range partition.By(ours, func(r record.Record) record.Place { return r.At }) {
			m := machine{runDevice: runDevice{i, records[0].At}, ceilings: filter(records, isCeiling), kernels: filter(records, isKernel)}
			device, _ := run.Device(m.at)
			m.name, m.model = cmp.Or(placeName(m.at), "Unnamed device"), device.Model
			if several {
				m.name += " (" + cmp.Or(run.Name, fmt.Sprint("run ", i+1)) + ")"
			}
			m.roofs = atMostThreads(filter(m.ceilings, func(r record.Record) bool { return chart.Plottable(ceilingRate(r)) }), ceilingName)
			m.grouped = filter(run.Records, func(r record.Record) bool { return isGrouped(r) && r.At == m.at })
			all = append(all, m)
		}
	}
	return all
}

func suppliedPoints(runs []record.Run) (points []record.Record) {
	for _, run := range runs {
		points = append(points, filter(run.Records, record.Record.Supplied)...)
	}
	return points
}

// threads is 0 on a GPU, where the count is not the user's choice.
func threads(r record.Record) int64 {
	if !onCPU(r) {
		return 0
	}
	n, _ := r.Params.Int("threads")
	return n
}

func threadsText(r record.Record) string {
	if threads(r) == 0 {
		return ""
	}
	return human.Plural(threads(r), "thread")
}

// atMostThreads keeps, of the records that share a key, the last with the largest thread count.
func atMostThreads(records []record.Record, key func(record.Record) string) (kept []record.Record) {
	for _, group := range partition.By(records, key) {
		slices.Reverse(group)
		kept = append(kept, slices.MaxFunc(group, func(a, b record.Record) int { return cmp.Compare(threads(a), threads(b)) }))
	}
	return kept
}

// subtitle is the model, and the thread count of the roofs.
func (m machine) subtitle() string {
	return human.Join(", ", m.model, strings.Join(distinct(m.roofs, threadsText), " or "))
}

// memoryRoof is the bandwidth that a device's ridge points are quoted against: reading main memory.
func (m machine) memoryRoof() (record.Record, bool) {
	roofs := filter(m.roofs, func(r record.Record) bool { return r.Params.Text("level") == dram })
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
		return record.GFLOPs, record.TheoreticalGFLOPs, flopRate
	}
	return record.GBytes, record.TheoreticalGBytes, byteRate
}

// ceilingRate is in FLOP/s or bytes/s, and 0 if it was not measured.
func ceilingRate(r record.Record) float64 {
	name, _, _ := ceilingMetrics(r)
	giga, _ := metric(r, name)
	return giga * 1e9
}

// intensity is in FLOP per byte. Rates give it too, where a hand-written record has no counts.
func intensity(r record.Record) (float64, bool) {
	if v, ok := ratio(r, record.FLOPs, record.Bytes); ok {
		return v, true
	}
	return ratio(r, record.GFLOPs, record.GBytes)
}

func (r roofline) publish(in Input) ([]article, []File) {
	chosen := in.selectDevices(record.Roofline, record.GroupedGEMM)
	return chosen.articles(r.articles(chosen)), append([]File{csvFile(rooflineSheet, in)}, chartFiles(record.Roofline, rooflinePanels(chosen.runs))...)
}
