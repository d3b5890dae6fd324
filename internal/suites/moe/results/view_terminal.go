package results

import (
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// The table is pplx-kernels' own, down to its Greek mu. A call always fills five fields, so that a script can split
// a row at its spaces, and every line of ours among the rows starts with a remark's mark.
const remark = "# "

var (
	shapeWidths = []int{4, 5, 5, 5}
	callWidths  = []int{21, 12, 14}
)

func listRows(t *view.Listing, records []record.Record) (taken int) {
	if r := records[0]; !isExchange(r) {
		return t.AddRecord(r, view.WholeDeviceEntry(caseName(r)))
	}
	for taken < len(records) && isExchange(records[taken]) {
		taken++
	}
	for _, e := range exchanges(records[:taken]) {
		addExchange(t, e)
	}
	return taken
}

func addExchange(t *view.Listing, e exchange) {
	names, cells := []string{"E", "E/tok", "tok", "dim"}, []view.Cell{}
	for _, param := range shapeParams {
		cells = append(cells, view.Cell{Text: e.param(param)})
	}
	for _, call := range e.calls() {
		names, cells = append(names, call+"_lat", call+"_bw", call+"_bytes"), append(cells, callFields(e.call(call))...)
	}
	if key := e.deploymentKey(); key != t.Current {
		t.SetCurrent(key)
		t.Heading("== " + human.Join(" ", "MoE dispatch and combine", view.Around("over ", e.transport(), ""), view.Tagged(view.AllLabels(e))))
		addComment(t, view.Quiet, e.circumstances())
		addComment(t, view.Quiet, e.baselinesNote())
		explainSkips(t, e)
		t.Line(view.Cell{Text: e.parallelism("=", " "), Tone: view.Strong})
		var heads []view.Cell
		for _, name := range names {
			heads = append(heads, view.Cell{Text: name, Tone: view.Quiet})
		}
		addFields(t, heads)
	}
	addFields(t, cells)
	explainSkips(t, e)
	for _, r := range view.Filter(e, func(r record.Record) bool { return r.Status != record.Skipped }) {
		text, colour := trouble(r)
		addComment(t, colour, text)
		for _, warning := range r.Warnings {
			addComment(t, view.Caution, callName(r)+": warning: "+warning)
		}
	}
}

// addComment is never wrapped, which would leave a line without the mark.
func addComment(t *view.Listing, colour view.Tone, text string) {
	if text != "" {
		t.Line(view.Cell{Text: remark + text, Tone: colour})
	}
}

func explainSkips(t *view.Listing, e exchange) {
	if t.Shown == nil {
		t.Shown = map[string]bool{}
	}
	for _, r := range e {
		if text, colour := trouble(r); r.Status == record.Skipped && !t.Shown[text] {
			t.Shown[text] = true
			addComment(t, colour, text)
		}
	}
}

// addFields writes from the left margin. A cell that is too wide takes the room from those after it.
func addFields(t *view.Listing, cells []view.Cell) {
	var line []view.Cell
	over := 0
	for i, c := range cells {
		width := shapeWidths[min(i, len(shapeWidths)-1)]
		if i >= len(shapeWidths) {
			width = callWidths[(i-len(shapeWidths))%len(callWidths)]
		}
		over += view.TextWidth(human.Printable(c.Text)) - width
		line = append(line, c, view.Cell{Text: strings.Repeat(" ", 1+max(-over, 0))})
		over = max(over, 0)
	}
	t.Line(line...)
}

func callFields(r record.Record) []view.Cell {
	field := func(format string, v float64, known bool) string {
		if !known || v < 0 || v >= 1e18 {
			return view.NotApplicable
		}
		return fmt.Sprintf(format, v)
	}
	us, timed := callTime(r)
	deviation, hasDeviation := view.Metric(r, record.TimeStdevUS)
	rate, hasRate := callRate(r)
	bytes, hasBytes := logicalBytes(r)
	latency, colour := field("%.1fμs", us, timed), view.Plain
	if r.Status == record.Wrong {
		latency, colour = "WRONG", view.Bad
	} else if r.Suite != "" && !view.IsOK(r) && r.Status != record.Skipped {
		latency, colour = "FAILED", view.Bad
	}
	return []view.Cell{
		{Text: latency + " ± " + field("%4.1fμs", deviation, timed && hasDeviation), Tone: colour},
		{Text: field("%.3fGB/s", rate, timed && hasRate), Tone: colour},
		{Text: field("%.0f", bytes, hasBytes)},
	}
}

func summarise(t *view.Text, in view.Input) {
	for _, d := range deployments(in.Only(record.MoE)) {
		t.Heading(d.title)
		t.Paragraph("  ", view.Quiet, d.rows[0].circumstances())
		columns, rows, legend := d.extras()
		if len(rows) > 0 {
			t.Table(columns, rows)
			t.Paragraph("  ", view.Quiet, legend)
		}
		t.Paragraph("  ", view.Strong, d.headline())
		t.Paragraph("  ", view.Caution, d.labelsNote())
		t.Paragraph("  ", view.Bad, d.failures())
	}
}
