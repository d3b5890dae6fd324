package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

// distance is the section of the distance suite.
type distance struct{}

func (distance) publish(in Input) (articles []article, files []File) {
	var panels []chart.Chart
	for _, l := range ladders(in) {
		if c := l.chart(); len(c.Rungs) > 0 && len(panels) < mostPanels {
			panels = append(panels, c)
		}
		articles = append(articles, l.articles()...)
	}
	return append(articles, selection{cohorts: in.distanceCohorts()}.articles(nil)...), append([]File{csvFile(distanceSheet, in)}, chartFiles(record.Distance, panels)...)
}

// distanceCohorts are those too large for the table of devices to list.
func (in Input) distanceCohorts() (cohorts []*cohort) {
	for _, run := range in.Runs {
		cohorts = append(cohorts, filter(in.cohorts(run, record.Distance), func(c *cohort) bool { return len(c.devices) > mostPanels })...)
	}
	return cohorts
}

func isDistance(r record.Record) bool {
	return r.Suite == record.Distance && r.Case != record.WholeDevice
}

// A kin is one run's records from like devices: CPUs, or GPUs, of one model. Its figures are medians over them.
type kin struct {
	model   string
	sms     float64 // of each GPU, or 0 if unknown
	records []record.Record
	// byCase has the stretch of them that is each case's, but for those that are not ok.
	byCase map[string][]record.Record
}

// kinOf puts CPUs first, and otherwise the models with most records.
func kinOf(run record.Run) (all []kin) {
	var records []*record.Record
	for i := range run.Records {
		if r := &run.Records[i]; isDistance(*r) {
			records = append(records, r)
		}
	}
	models := run.Models()
	for _, like := range partition.By(records, func(r *record.Record) [2]string { return [2]string{side(*r), models[r.At]} }) {
		device, _ := run.Device(like[0].At)
		sms, _ := strconv.ParseFloat(device.Facts["sms"], 64)
		k := kin{models[like[0].At], sms, make([]record.Record, 0, len(like)), map[string][]record.Record{}}
		for _, same := range partition.By(like, func(r *record.Record) [2]string { return [2]string{r.Case, string(r.Status)} }) {
			start := len(k.records)
			for _, r := range same {
				k.records = append(k.records, *r)
			}
			if isOK(*same[0]) {
				k.byCase[same[0].Case] = slices.Clip(k.records[start:])
			}
		}
		all = append(all, k)
	}
	slices.SortStableFunc(all, func(a, b kin) int {
		return cmp.Or(cmp.Compare(a.side(), b.side()), cmp.Compare(len(b.records), len(a.records)))
	})
	return all
}

func side(r record.Record) string {
	if onCPU(r) || r.At.Device == "" {
		return "CPU"
	}
	return "GPU"
}

func (k kin) side() string { return side(k.records[0]) }

func (k kin) isCPU() bool { return k.side() == "CPU" }

func (k kin) name() string { return human.Join(": ", k.side(), k.model) }

// of are the records of a case that have figures. They are not a copy.
func (k kin) of(name string) []record.Record { return k.byCase[name] }

func devicesIn(records []record.Record) int {
	devices := map[record.Place]bool{}
	for i := range records {
		devices[records[i].At] = true
	}
	return len(devices)
}

// origin names the device, or says how many the medians are of.
func (k kin) origin(records []record.Record) string {
	switch n := devicesIn(records); {
	case n == 0:
		return ""
	case n == 1:
		return placeName(records[0].At)
	case k.isCPU():
		return fmt.Sprintf("medians of %d nodes", n)
	default:
		return fmt.Sprintf("medians of %d GPUs", n)
	}
}

// spanOf is of a metric times a unit. It is zero where no record has a figure that a chart could show.
func spanOf(records []record.Record, name string, unit float64) chart.Span {
	var figures []float64
	for _, r := range records {
		if v, ok := metric(r, name); ok && chart.Plottable(v*unit) {
			figures = append(figures, v*unit)
		}
	}
	return spanning(figures)
}

func spanning(figures []float64) chart.Span {
	if len(figures) == 0 {
		return chart.Span{}
	}
	return chart.Span{Median: measure.Median(figures), Low: slices.Min(figures), High: slices.Max(figures)}
}

var distanceNames = map[string]string{
	record.SharedMemory: "shared memory", record.L1: "L1", record.L2: "L2", record.L3: "L3", record.DRAM: "memory", record.RemoteDRAM: "remote memory",
	record.HostToDevice: "host to GPU", record.DeviceToHost: "GPU to host", record.DeviceToDevice: "GPU to GPU",
	record.LatencyCurve: "latency curve", record.BankConflict: "bank conflicts", record.Unified: "unified memory",
}

func stepName(r record.Record) string {
	name := cmp.Or(distanceNames[r.Case], r.Case)
	if r.IsRung() {
		return human.Join(", ", name, r.Params.Text(record.ParamMemory))
	}
	return name
}

// pairRoute says how two GPUs reach each other.
func pairRoute(r record.Record) string {
	if r.Details[record.DetailRoute] == record.RouteStaged {
		return "through the host"
	}
	return r.Details[record.DetailPairLink]
}

func nanoseconds(ns float64) string { return human.Microseconds(ns / 1e3) }

func bytesParam(r record.Record, name string) string {
	if n, known := r.Params.Int(name); known {
		return human.Bytes(float64(n))
	}
	return ""
}
