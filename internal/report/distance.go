package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/report/chart"
	"ridgeline/internal/result"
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
	return articles, append([]File{csvFile(distanceSheet, in)}, chartFiles(result.Distance, panels)...)
}

func isDistance(r result.Record) bool { return r.Suite == result.Distance && r.Case != wholeDevice }

// A kin is one run's records from like devices: CPUs, or GPUs, of one model. Its figures are medians over them.
type kin struct {
	model   string
	records []result.Record
}

// kinOf puts CPUs first, and otherwise the models with most records.
func kinOf(run result.Run) (all []kin) {
	var records []result.Record
	for i := range run.Records {
		if isDistance(run.Records[i]) {
			records = append(records, run.Records[i])
		}
	}
	models := map[result.Place]string{}
	if run.Manifest != nil {
		for _, node := range run.Manifest.Inventory {
			for _, device := range node.Devices {
				models[result.Place{Host: node.Host, Device: device.Name}] = device.Model
			}
		}
	}
	for _, like := range partition.By(records, func(r result.Record) string { return side(r) + models[r.At] }) {
		all = append(all, kin{models[like[0].At], like})
	}
	slices.SortStableFunc(all, func(a, b kin) int {
		return cmp.Or(cmp.Compare(a.side(), b.side()), cmp.Compare(len(b.records), len(a.records)))
	})
	return all
}

func side(r result.Record) string {
	if onCPU(r) || r.At.Device == "" {
		return "CPU"
	}
	return "GPU"
}

func (k kin) side() string { return side(k.records[0]) }

func (k kin) isCPU() bool { return k.side() == "CPU" }

func (k kin) name() string { return human.Join(": ", k.side(), k.model) }

// of are the records of a case that have figures.
func (k kin) of(name string) []result.Record {
	return filter(k.records, func(r result.Record) bool { return r.Case == name && isOK(r) })
}

func devicesIn(records []result.Record) int {
	return len(partition.By(records, func(r result.Record) result.Place { return r.At }))
}

// origin names the device, or says how many the medians are of.
func (k kin) origin(records []result.Record) string {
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
func spanOf(records []result.Record, name string, unit float64) chart.Span {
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
	result.SharedMemory: "shared memory", result.L1: "L1", result.L2: "L2", result.L3: "L3", result.DRAM: "memory", result.RemoteDRAM: "remote memory",
	result.HostToDevice: "host to GPU", result.DeviceToHost: "GPU to host", result.DeviceToDevice: "GPU to GPU",
	result.LatencyCurve: "latency curve", result.BankConflict: "bank conflicts", result.Unified: "unified memory",
}

func stepName(r result.Record) string {
	name := cmp.Or(distanceNames[r.Case], r.Case)
	if r.IsRung() {
		return human.Join(", ", name, r.Params.Text(result.ParamMemory))
	}
	return name
}

// pairRoute says how two GPUs reach each other.
func pairRoute(r result.Record) string {
	if r.Details[result.DetailRoute] == result.RouteStaged {
		return "through the host"
	}
	return r.Details[result.DetailPairLink]
}

func nanoseconds(ns float64) string { return human.Microseconds(ns / 1e3) }

func bytesParam(r result.Record, name string) string {
	if n, known := r.Params.Int(name); known {
		return human.Bytes(float64(n))
	}
	return ""
}

func capitalised(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
