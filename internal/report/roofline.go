package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/report/chart"
	"ridgeline/internal/result"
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
	ceilings, kernels []result.Record
	// roofs are the ceilings that were measured, each at its largest thread count.
	roofs []result.Record
	// grouped are that suite's records, which the chart shows too.
	grouped []result.Record
}

func isCeiling(r result.Record) bool { return r.Case == result.Peak && !r.Supplied() }
func isKernel(r result.Record) bool {
	return r.Supplied() || r.Case != result.Peak && r.Case != result.WholeDevice
}
func isCompute(r result.Record) bool { return r.Params.Text("level") == "" }

func machines(runs []result.Run) (all []machine) {
	several := severalRuns(runs)
	for i, run := range runs {
		ours := filter(run.Records, func(r result.Record) bool {
			return r.Suite == result.Roofline && !r.Supplied() && r.Case != result.WholeDevice
		})
		for _, records := range partition.By(ours, func(r result.Record) result.Place { return r.At }) {
			m := machine{runDevice: runDevice{i, records[0].At}, ceilings: filter(records, isCeiling), kernels: filter(records, isKernel)}
			device, _ := run.Device(m.at)
			m.name, m.model = cmp.Or(placeName(m.at), "Unnamed device"), device.Model
			if several {
				m.name += " (" + cmp.Or(run.Name, fmt.Sprint("run ", i+1)) + ")"
			}
			m.roofs = atMostThreads(filter(m.ceilings, func(r result.Record) bool { return chart.Plottable(ceilingRate(r)) }), ceilingName)
			m.grouped = filter(run.Records, func(r result.Record) bool { return isGrouped(r) && r.At == m.at })
			all = append(all, m)
		}
	}
	return all
}

func suppliedPoints(runs []result.Run) (points []result.Record) {
	for _, run := range runs {
		points = append(points, filter(run.Records, result.Record.Supplied)...)
	}
	return points
}

// threads is 0 on a GPU, where the count is not the user's choice.
func threads(r result.Record) int64 {
	if !onCPU(r) {
		return 0
	}
	n, _ := r.Params.Int("threads")
	return n
}

func threadsText(r result.Record) string {
	if threads(r) == 0 {
		return ""
	}
	return human.Plural(threads(r), "thread")
}

// atMostThreads keeps, of the records that share a key, the last with the largest thread count.
func atMostThreads(records []result.Record, key func(result.Record) string) (kept []result.Record) {
	for _, group := range partition.By(records, key) {
		slices.Reverse(group)
		kept = append(kept, slices.MaxFunc(group, func(a, b result.Record) int { return cmp.Compare(threads(a), threads(b)) }))
	}
	return kept
}

// subtitle is the model, and the thread count of the roofs.
func (m machine) subtitle() string {
	return human.Join(", ", m.model, strings.Join(distinct(m.roofs, threadsText), " or "))
}

// memoryRoof is the bandwidth that a device's ridge points are quoted against: reading main memory.
func (m machine) memoryRoof() (result.Record, bool) {
	roofs := filter(m.roofs, func(r result.Record) bool { return r.Params.Text("level") == dram })
	if len(roofs) == 0 {
		return result.Record{}, false
	}
	return roofs[max(0, slices.IndexFunc(roofs, func(r result.Record) bool { return r.Params.Text("traffic") == "read" }))], true
}

func (m machine) ridge(compute result.Record) (float64, bool) {
	memory, ok := m.memoryRoof()
	return ceilingRate(compute) / ceilingRate(memory), ok
}

func (m machine) ridgeText(compute result.Record) string {
	if ridge, ok := m.ridge(compute); ok {
		return "ridge " + human.Figure(ridge) + " FLOP/byte"
	}
	return ""
}

// ceilingMetrics names the measured and the theoretical figure of a ceiling.
func ceilingMetrics(r result.Record) (measured, theoretical string, format func(float64) string) {
	if isCompute(r) {
		return result.GFLOPs, result.TheoreticalGFLOPs, flopRate
	}
	return result.GBytes, result.TheoreticalGBytes, byteRate
}

// ceilingRate is in FLOP/s or bytes/s, and 0 if it was not measured.
func ceilingRate(r result.Record) float64 {
	name, _, _ := ceilingMetrics(r)
	giga, _ := metric(r, name)
	return giga * 1e9
}

// intensity is in FLOP per byte. Rates give it too, where a hand-written record has no counts.
func intensity(r result.Record) (float64, bool) {
	if v, ok := ratio(r, result.FLOPs, result.Bytes); ok {
		return v, true
	}
	return ratio(r, result.GFLOPs, result.GBytes)
}

func (r roofline) publish(in Input) ([]article, []File) {
	chosen := in.selectDevices(result.Roofline, result.GroupedGEMM)
	return chosen.articles(r.articles(chosen)), append([]File{csvFile(rooflineSheet, in)}, chartFiles(result.Roofline, rooflinePanels(chosen.runs))...)
}
