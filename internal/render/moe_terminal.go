package render

import (
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// The table is pplx-kernels' own, down to its Greek mu. A call always fills five fields, so that a script can split
// a row at its spaces, and every line of ours among the rows starts with a remark's mark.
const remark = "# "

var (
	shapeWidths = []int{4, 5, 5, 5}
	callWidths  = []int{21, 12, 14}
)

func (moe) tabulate(t *Table, records []record.Record) (taken int) {
	if r := records[0]; !isExchange(r) {
		return t.addRow(r, wholeDeviceRow(r))
	}
	for taken < len(records) && isExchange(records[taken]) {
		taken++
	}
	for _, e := range exchanges(records[:taken]) {
		t.addExchange(e)
	}
	return taken
}

func (t *Table) addExchange(e exchange) {
	names, cells := []string{"E", "E/tok", "tok", "dim"}, []cell{}
	for _, param := range shapeParams {
		cells = append(cells, cell{Text: e.param(param)})
	}
	for _, call := range e.calls() {
		names, cells = append(names, call+"_lat", call+"_bw", call+"_bytes"), append(cells, callFields(e.call(call))...)
	}
	if key := e.deploymentKey(); key != t.section {
		t.at, t.section = nil, key
		t.heading("== " + human.Join(" ", "MoE dispatch and combine", around("over ", e.transport(), ""), tagged(allLabels(e))))
		t.remark(quiet, e.circumstances())
		t.remark(quiet, e.baselinesNote())
		t.explainSkips(e)
		t.write(t.paint(strong, e.parallelism("=", " ")))
		var heads []cell
		for _, name := range names {
			heads = append(heads, cell{Text: name, Tone: quiet})
		}
		t.fields(heads)
	}
	t.fields(cells)
	t.explainSkips(e)
	for _, r := range filter(e, func(r record.Record) bool { return r.Status != record.Skipped }) {
		text, colour := trouble(r)
		t.remark(colour, text)
		for _, warning := range r.Warnings {
			t.remark(caution, callName(r)+": warning: "+warning)
		}
	}
}

// remark is never wrapped, which would leave a line without the mark.
func (t *Table) remark(colour tone, text string) {
	if text != "" {
		t.write(t.paint(colour, remark+text))
	}
}

func (t *Table) explainSkips(e exchange) {
	if t.skips == nil {
		t.skips = map[string]bool{}
	}
	for _, r := range e {
		if text, colour := trouble(r); r.Status == record.Skipped && !t.skips[text] {
			t.skips[text] = true
			t.remark(colour, text)
		}
	}
}

// fields writes from the left margin. A cell that is too wide takes the room from those after it.
func (t *Table) fields(cells []cell) {
	line, over := "", 0
	for i, c := range cells {
		width := shapeWidths[min(i, len(shapeWidths)-1)]
		if i >= len(shapeWidths) {
			width = callWidths[(i-len(shapeWidths))%len(callWidths)]
		}
		over += textWidth(human.Printable(c.Text)) - width
		line += t.paint(c.Tone, c.Text) + strings.Repeat(" ", 1+max(-over, 0))
		over = max(over, 0)
	}
	t.write(line)
}

func callFields(r record.Record) []cell {
	field := func(format string, v float64, known bool) string {
		if !known || v < 0 || v >= 1e18 {
			return notApplicable
		}
		return fmt.Sprintf(format, v)
	}
	us, timed := callTime(r)
	deviation, hasDeviation := metric(r, record.TimeStdevUS)
	rate, hasRate := callRate(r)
	bytes, hasBytes := logicalBytes(r)
	latency, colour := field("%.1fμs", us, timed), plain
	if r.Status == record.Wrong {
		latency, colour = "WRONG", bad
	} else if r.Suite != "" && !isOK(r) && r.Status != record.Skipped {
		latency, colour = "FAILED", bad
	}
	return []cell{
		{Text: latency + " ± " + field("%4.1fμs", deviation, timed && hasDeviation), Tone: colour},
		{Text: field("%.3fGB/s", rate, timed && hasRate), Tone: colour},
		{Text: field("%.0f", bytes, hasBytes)},
	}
}

func (moe) summarise(t *terminal, in Input) {
	for _, d := range deployments(in.only(record.MoE)) {
		t.heading(d.title)
		t.paragraph("  ", quiet, d.rows[0].circumstances())
		columns, rows, legend := d.extras()
		if len(rows) > 0 {
			t.fitted(columns, rows)
			t.paragraph("  ", quiet, legend)
		}
		t.paragraph("  ", strong, d.headline())
		t.paragraph("  ", caution, d.labelsNote())
		t.paragraph("  ", bad, d.failures())
	}
}
