package results

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// An extra is a column that the reference's table lacks.
type extra struct {
	name, legend string
	text         func(exchange) string
}

var moeExtras = []extra{
	{"p99", "p99 is the 99th percentile of dispatch / combine.", eachWay(record.TimeP99US, human.Microseconds)},
	{"messages", "Messages and wire bytes are the most that a rank gave to TCP or NCCL in a dispatch / combine.", eachWay(record.WireMessages, view.PlainNumber)},
	{"on the wire", "", eachWay(record.WireBytes, human.Bytes)},
	{"peer memory", "Peer memory is the most that a rank stored in, or read from, others' memory in a dispatch / combine.", eachWay(record.PeerBytes, human.Bytes)},
	{"imbalance", "Imbalance is the rows of the busiest rank, and then expert, over the mean.", func(e exchange) string {
		dispatch := e.call(dispatchCall)
		return bothOrDash(", ", view.MetricText(dispatch, record.RankImbalance, human.Number), view.MetricText(dispatch, record.ExpertImbalance, human.Number))
	}},
	{"over dense", "Over dense is dispatch's speed-up over the fastest baseline.", func(e exchange) string {
		if l, known := e.lead(); known {
			return l.String()
		}
		return ""
	}},
	// The mark would be one field too many in the reference's table.
	{"", "", func(e exchange) string {
		return view.UnlessZero(len(view.Filter(e, view.Unsettled)), view.UnsettledMark)
	}},
}

// eachWay is empty where both calls count nothing, so that a path that was not taken has no column.
func eachWay(name string, format func(float64) string) func(exchange) string {
	return func(e exchange) string {
		dispatch, combine := e.call(dispatchCall), e.call(combineCall)
		if dispatch.Metrics[name] == 0 && combine.Metrics[name] == 0 {
			return ""
		}
		out, back := view.MetricText(dispatch, name, format), view.MetricText(combine, name, format)
		if _, unit, hasUnit := strings.Cut(out, " "); hasUnit && strings.HasSuffix(back, " "+unit) {
			out = strings.TrimSuffix(out, " "+unit)
		}
		return bothOrDash(" / ", out, back)
	}
}

func bothOrDash(separator, first, second string) string {
	switch {
	case first == "" && second == "":
		return ""
	case first == "":
		first = "-"
	case second == "":
		second = "-"
	}
	return first + separator + second
}

// extras is the second table, with just the columns and rows that have something to say.
func (d deployment) extras() (columns []view.Column, rows [][]view.Cell, legend string) {
	used := view.Filter(moeExtras, func(x extra) bool {
		return slices.ContainsFunc(d.rows, func(e exchange) bool { return x.text(e) != "" })
	})
	columns = []view.Column{{Name: "E, E/tok, dim"}, {Name: "tok", Right: true}}
	for _, x := range used {
		columns, legend = append(columns, view.Column{Name: x.name, Right: true}), human.Join(" ", legend, x.legend)
	}
	for _, e := range d.rows {
		cells := e.names()
		for _, x := range used {
			cells = append(cells, view.Cell{Text: x.text(e)})
		}
		if slices.ContainsFunc(cells[2:], func(c view.Cell) bool { return c.Text != "" }) {
			rows = append(rows, cells)
		}
	}
	if slices.ContainsFunc(d.rows, func(e exchange) bool { l, _ := e.lead(); return l.estimated }) {
		legend += " " + estimatedLegend
	}
	return columns, rows, legend
}

// names start a row of any table but the reference's.
func (e exchange) names() []view.Cell {
	return []view.Cell{{Text: strings.Trim(e.layer(), "()")}, {Text: e.param(record.ParamTokens)}}
}
