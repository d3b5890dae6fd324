package results

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	collective "ridgeline/internal/suites/collective/results"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// medians are of a metric times a unit, at each value of a param, in order.
func medians(records []record.Record, param, name string, unit float64) (samples []chart.Sample) {
	x := func(r record.Record) int64 { return view.IntParam(r, param) }
	for _, like := range partition.By(records, x) {
		if y := view.MetricSpan(like, name, unit).Median; y > 0 && x(like[0]) > 0 {
			samples = append(samples, chart.Sample{X: float64(x(like[0])), Y: y})
		}
	}
	slices.SortFunc(samples, func(a, b chart.Sample) int { return cmp.Compare(a.X, b.X) })
	return samples
}

func byHeight(a, b chart.Sample) int { return cmp.Compare(a.Y, b.Y) }

func curve(label string, series int, samples []chart.Sample) chart.Line {
	return chart.Line{Key: chart.Key{Label: human.Printable(label), Ink: chart.Series(series)}, Samples: samples}
}

// sweepFigures is the chart, titled with its records' labels, or nothing if no line has two points.
func sweepFigures(c chart.Sweep, records []record.Record, lines ...chart.Line) []view.Chart {
	if c.Lines = view.Filter(lines, func(l chart.Line) bool { return len(l.Samples) > 1 }); len(c.Lines) == 0 {
		return nil
	}
	c.Title, c.Logarithmic, c.Large = human.Printable(human.Join(" ", c.Title, view.Tagged(view.AllLabels(records)))), true, true
	return []view.Chart{*view.NewChart(c.Title+" against "+c.XLabel, c)}
}

func (k kin) workingSetParts() []view.Block {
	var rules []chart.Rule
	for _, size := range k.cacheSizes() {
		if size.reported > 0 {
			rules = append(rules, chart.Rule{X: size.reported, Label: size.level + " reported", Ink: chart.Muted, Dashed: true})
		}
		if size.found > 0 {
			rules = append(rules, chart.Rule{X: size.found, Label: size.level + " found", Ink: chart.Series(1)})
		}
	}
	var levels []record.Record
	var alone, together []chart.Sample
	for _, level := range []string{record.L1, record.L2, record.L3, record.DRAM} {
		like := k.of(level)
		levels, together = append(levels, like...), append(together, k.bandwidthAt(level)...)
		if x, y := view.MetricSpan(like, record.OneThreadBytes, 1).Median, view.MetricSpan(like, record.OneThreadGBytes, 1e9).Median; x > 0 && y > 0 {
			alone = append(alone, chart.Sample{X: x, Y: y})
		}
	}
	walks := k.of(record.LatencyCurve)
	latency := chart.Sweep{Title: "Latency of a dependent load", XLabel: "working set", Unit: "s", OverBytes: true, Rules: rules}
	bandwidth := chart.Sweep{Title: "Bandwidth at each level", XLabel: "working set; L1's is each SM's", Unit: "B/s", OverBytes: true, Rules: rules}
	if k.isCPU() {
		bandwidth.XLabel = "working set of each thread"
	}
	figures := append(sweepFigures(latency, walks, curve(k.origin(walks), 0, medians(walks, record.ParamBytes, record.LatencyNS, 1e-9))),
		sweepFigures(bandwidth, levels, curve("all threads together", 0, together), curve("one thread alone", 2, alone))...)
	sizes := view.Distinct(k.cacheSizes(), func(s cacheSize) string {
		return view.Around(s.level+" ", human.Join(" and ", view.Around("reported ", unlessZeroBytes(s.reported), ""), view.Around("found ", unlessZeroBytes(s.found), "")), "")
	})
	note := human.Join(" ", append([]string{view.Around("", strings.Join(sizes, "; "), ".")}, k.sizeDoubts()...)...)
	if len(figures) == 0 && note == "" {
		return nil
	}
	return []view.Block{{Heading: "Working set", Note: note, SmallCharts: figures, WideCharts: true}}
}

// bandwidthAt is a level's bandwidth over its working set. A CPU's caches are sized for one thread and a GPU's L1 for one SM,
// so there the set is each one's share.
func (k kin) bandwidthAt(level string) []chart.Sample {
	like := k.of(level)
	var sets []float64
	for _, r := range like {
		sharers := 1.0
		if k.isCPU() {
			sharers = float64(max(view.Threads(r), 1))
		} else if level == record.L1 {
			sharers = k.sms
		}
		if set := collective.MessageBytes(r); set > 0 && sharers >= 1 {
			sets = append(sets, set/sharers)
		}
	}
	if x, y := view.SpanOf(sets).Median, view.MetricSpan(like, record.GBytes, 1e9).Median; x > 0 && y > 0 {
		return []chart.Sample{{X: x, Y: y}}
	}
	return nil
}

func (k kin) layoutParts() []view.Block {
	rates := func(c chart.Sweep, sweep, param string) []view.Chart {
		records := k.of(sweep)
		return sweepFigures(c, records, curve(k.origin(records), 0, medians(records, param, record.GBytes, 1e9)))
	}
	figures := append(
		rates(chart.Sweep{Title: "Useful bandwidth, reading one word in each stride", XLabel: "stride", Unit: "B/s", OverBytes: true}, record.Stride, record.ParamStrideBytes),
		rates(chart.Sweep{Title: "Bandwidth of shared memory", XLabel: "lanes that share a bank", Unit: "B/s"}, record.BankConflict, record.ParamWays)...)
	if len(figures) == 0 {
		return nil
	}
	note := strings.Join(k.layoutCosts(), " ")
	return []view.Block{{Heading: "What a bad layout costs", Note: note, SmallCharts: figures, WideCharts: true}}
}

func (k kin) unifiedParts() []view.Block {
	all := k.of(record.Unified)
	p := view.Block{Heading: "Unified against discrete memory", Facts: k.crossovers(), WideCharts: true,
		Note: "The same f32 kernel, end to end: copied in, computed and copied out, or computed in place on mapped host memory" + view.Around(" (", k.origin(all), ")") + "."}
	kernels := partition.By(all, kernelOf)
	for _, records := range kernels[:min(len(kernels), view.MaxPanels)] {
		c := chart.Sweep{Title: "Time of " + kernelOf(records[0]), XLabel: "size of the operands and result", Unit: "s", OverBytes: true}
		crossovers := view.Filter(k.of(record.Crossover), func(r record.Record) bool { return kernelOf(r) == kernelOf(records[0]) })
		if x := view.MetricSpan(crossovers, record.CrossoverBytes, 1).Median; x > 0 {
			c.Rules = []chart.Rule{{X: x, Label: "the winner changes at " + human.Bytes(x), Ink: chart.Muted, Dashed: true}}
		}
		var lines []chart.Line
		for i, memory := range []string{record.Copied, record.Mapped} {
			own := view.Filter(records, func(r record.Record) bool { return r.Params.Text(record.ParamMemory) == memory })
			lines = append(lines, curve(memory, i, medians(own, record.ParamBytes, record.TimeUS, 1e-6)))
		}
		p.SmallCharts = append(p.SmallCharts, sweepFigures(c, records, lines...)...)
	}
	if len(p.SmallCharts)+len(p.Facts) == 0 {
		return nil
	}
	return []view.Block{p}
}
