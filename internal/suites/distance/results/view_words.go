package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

func unlessAbsent(v float64, unit string) string {
	if v == 0 {
		return ""
	}
	return human.SI(v, unit)
}

func (r *rung) latencyText() string   { return unlessAbsent(r.seconds.Median, "s") }
func (r *rung) bandwidthText() string { return unlessAbsent(r.bandwidth.Median, "B/s") }

var ladderColumns = []view.Column{
	{Name: "step"}, {Name: "latency", Right: true}, {Name: "bandwidth", Right: true}, {Name: "wait", Right: true}, {Name: "per byte", Right: true}, {Name: "dearer than"},
}

const ladderLegend = "Wait and per byte are how many times dearer a step is in latency and in bandwidth. " +
	"Inside a device, latency is one thread's and bandwidth that of all its threads. Bandwidth is in bytes, one way."

func (r *rung) cells() []view.Cell {
	cells := []view.Cell{{Text: r.name, Tags: r.labels}, {Text: r.latencyText(), Tone: view.Strong}, {Text: r.bandwidthText(), Tone: view.Strong}, {}, {}, {}}
	if r.unsettled {
		cells[2].Text = view.Around(view.UnsettledMark, cells[2].Text, "")
	}
	if r.from != nil {
		latency, perByte := r.dearer()
		cells[3].Text, cells[4].Text, cells[5].Text = roughly(latency), roughly(perByte), r.from.name
	}
	return cells
}

// groups are the rungs of each kin, and then those between nodes.
func (l ladder) groups() [][]*rung {
	groups := partition.By(l.rungs, func(r *rung) int { return r.kin })
	slices.SortStableFunc(groups, func(a, b []*rung) int { return cmp.Compare(uint(a[0].kin), uint(b[0].kin)) })
	return groups
}

func (l ladder) groupName(kin int) string {
	if kin == betweenNodes {
		return "between nodes"
	}
	k := l.kin[kin]
	return k.name() + view.Around(" (", k.origin(k.records), ")")
}

// headline sets the farthest rung against the nearest on the way to it.
func (l ladder) headline() string {
	reached := view.Filter(l.rungs, func(r *rung) bool { return r.from != nil })
	if len(reached) == 0 {
		return ""
	}
	far := slices.MaxFunc(reached, func(a, b *rung) int { return cmp.Compare(a.seconds.Median, b.seconds.Median) })
	whole := *far
	for whole.from.from != nil {
		whole.from = whole.from.from
	}
	latency, perByte := whole.dearer()
	return fmt.Sprintf("At the farthest step (%s), the wait is %s that of %s, and a byte takes %s as long.",
		human.Join(" ", far.name, view.Tagged(far.labels)), roughly(latency), human.Join(" ", whole.from.name, view.Tagged(whole.from.labels)), roughly(perByte))
}

// failures is "" where there are none.
func (l ladder) failures() string {
	var wrong []record.Record
	for _, k := range l.kin {
		wrong = append(wrong, view.Filter(k.records, func(r record.Record) bool { return r.Status == record.Wrong })...)
	}
	return view.Around("Left out for a wrong result: ", view.FirstFew(view.Distinct(wrong, func(r record.Record) string { return stepName(r) + " on " + view.Route(r) })), ".")
}

// A cacheSize is in bytes. Either may be 0.
type cacheSize struct {
	level           string
	reported, found float64
}

func cacheSizeOf(like []record.Record) cacheSize {
	return cacheSize{stepName(like[0]), view.MetricSpan(like, record.ReportedBytes, 1).Median, view.MetricSpan(like, record.FoundBytes, 1).Median}
}

func (k kin) cacheSizes() (sizes []cacheSize) {
	for _, level := range []string{record.L1, record.L2, record.L3} {
		if like := k.of(level); len(like) > 0 {
			sizes = append(sizes, cacheSizeOf(like))
		}
	}
	return sizes
}

// doubt is "" where the curve bears the system out, to within 2 ×, and where there was no curve.
func (s cacheSize) doubt(missed bool) string {
	switch {
	case s.reported > 0 && missed:
		return fmt.Sprintf("The system reports %s of %s, but the latency curve shows no step for it.", human.Bytes(s.reported), s.level)
	case s.reported > 0 && s.found > 0 && max(s.reported/s.found, s.found/s.reported) > 2:
		return fmt.Sprintf("The sizes of %s differ by more than 2×: the system reports %s, and the latency curve finds %s.", s.level, human.Bytes(s.reported), human.Bytes(s.found))
	}
	return ""
}

// sizeDoubts looks at each device, since a median would hide the odd one.
func (k kin) sizeDoubts() (doubts []string) {
	doubt := func(r record.Record) string {
		return cacheSizeOf([]record.Record{r}).doubt(r.Details[record.DetailSize] == record.SizeNotFound)
	}
	for _, level := range []string{record.L1, record.L2, record.L3} {
		like := k.of(level)
		if odd := view.Filter(like, func(r record.Record) bool { return doubt(r) != "" }); len(odd) > 0 && len(like) == 1 {
			doubts = append(doubts, doubt(odd[0]))
		} else if len(odd) > 0 {
			doubts = append(doubts, fmt.Sprintf("On %d of %d nodes, such as %s: %s", len(odd), len(like), odd[0].At.Host, doubt(odd[0])))
		}
	}
	return doubts
}

// winnerText words a crossover, given like devices' that have the same winner.
func winnerText(like []record.Record) string {
	words := map[string]string{record.Copied: "copying", record.Mapped: "mapped memory"}
	size := cmp.Or(unlessZeroBytes(view.MetricSpan(like, record.CrossoverBytes, 1).Median), "some size")
	switch winner := like[0].Details[record.DetailWinner]; winner {
	case record.Copied, record.Mapped:
		return words[winner] + " wins wherever the two differ"
	case record.Mapped + "," + record.Copied:
		return "mapped memory wins below " + size + ", and copying above"
	case record.Copied + "," + record.Mapped:
		return "copying wins below " + size + ", and mapped memory above"
	}
	return "neither copying nor mapped memory wins"
}

func unlessZeroBytes(n float64) string {
	if n == 0 {
		return ""
	}
	return human.Bytes(n)
}

func kernelOf(r record.Record) string { return r.Params.Text(record.ParamKernel) }

// crossovers has a fact for each kernel, and more where like GPUs disagree.
func (k kin) crossovers() (facts []view.Fact) {
	for _, all := range partition.By(k.of(record.Crossover), kernelOf) {
		for _, like := range partition.By(all, func(r record.Record) string { return r.Details[record.DetailWinner] }) {
			share := view.UnlessZero(len(all)-len(like), fmt.Sprintf("(%d of %d GPUs)", len(like), len(all)))
			facts = append(facts, view.Fact{Name: kernelOf(like[0]), Value: human.Join(" ", winnerText(like), share, view.Tagged(view.AllLabels(like)))})
		}
	}
	return facts
}

// layoutCosts are the worst points of the stride and bank sweeps.
func (k kin) layoutCosts() (costs []string) {
	for _, s := range []struct{ sweep, param string }{{record.Stride, record.ParamStrideBytes}, {record.BankConflict, record.ParamWays}} {
		line := medians(k.of(s.sweep), s.param, record.Slowdown, 1)
		if len(line) < 2 {
			continue
		}
		worst := slices.MaxFunc(line, byHeight)
		what := "A stride of " + human.Bytes(worst.X)
		if s.sweep == record.BankConflict {
			what = fmt.Sprintf("A %.0f-way bank conflict", worst.X)
		}
		costs = append(costs, fmt.Sprintf("%s makes each word %s as dear%s.", what, roughly(worst.Y), view.Around(" ", view.Tagged(view.AllLabels(k.of(s.sweep))), "")))
	}
	return costs
}
