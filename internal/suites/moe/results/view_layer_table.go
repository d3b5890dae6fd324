package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
)

const (
	layerNote = "One forward pass on one rank: dispatch, the up, gate and down products, and combine, added up. Nothing overlaps, every rank gets an equal " +
		"share of the rows, and the router, the activation and any shared expert are left out. Dispatch and combine were measured, and so was each product without a ≈."
	scalingNote = "A product marked ≈ was scaled from another shape: its casts by the size of the operands, and the rest by its FLOPs, " +
		"or where that takes longer by its bytes at the measured bandwidth of memory."
)

var layerColumns = []view.Column{
	{Name: "EP", Right: true}, {Name: "tokens", Right: true}, {Name: "recipe"}, {Name: "dispatch", Right: true}, {Name: "up + gate", Right: true},
	{Name: "down", Right: true}, {Name: "combine", Right: true}, {Name: "layer", Right: true}, {Name: "products"},
}

func (l layer) title() string { return "Estimated time of one " + l.Name + " MoE layer, " + l.device }

func (p productTime) cell(products float64) view.Cell {
	if p.us == 0 {
		return view.Cell{Text: view.NotApplicable}
	} else if p.bound != "" {
		return view.Cell{Text: "≈" + human.Microseconds(products*p.us)}
	}
	return view.Cell{Text: human.Microseconds(products * p.us)}
}

func (p productTime) basis() string {
	if p.us == 0 {
		return "too unlike " + p.from.GroupedShape() + " to scale"
	} else if p.bound != "" {
		return "by " + p.bound + " from " + p.from.GroupedShape()
	}
	return "measured"
}

// table also gives the commands that would measure what it had to scale.
func (l layer) table() (rows [][]view.Cell, commands []string) {
	var unmeasured []exchange
	for _, e := range l.chosen() {
		shapes, dispatch, combine := l.shapes(e), e.call(dispatchCall), e.call(combineCall)
		for _, recipe := range l.recipes {
			up, down := estimate(recipe, shapes[0]), estimate(recipe, shapes[1])
			total := view.Cell{Text: view.NotApplicable}
			if up.us > 0 && down.us > 0 {
				total = productTime{us: dispatch.Metrics[record.TimeUS] + 2*up.us + down.us + combine.Metrics[record.TimeUS], bound: up.bound + down.bound}.cell(1)
				total.Tone = view.Strong
			}
			for i, p := range []productTime{up, down} {
				if full := shapes[i].String(); p.from.GroupedShape() != full && p.from.Details[record.DetailFullShape] != full {
					unmeasured = append(unmeasured, e)
				}
			}
			dp := view.Around("DP ", view.UnlessSame(e[0].Params.Text(record.ParamDP), e.param(record.ParamRanks)), "")
			rows = append(rows, []view.Cell{
				{Text: e.param(record.ParamRanks)}, {Text: e.param(record.ParamTokens)}, {Text: groupedgemm.RecipeName(recipe[0])},
				{Text: view.TimeCell(dispatch).Text}, up.cell(2), down.cell(1), {Text: view.TimeCell(combine).Text}, total,
				{Text: human.Join("; ", up.basis(), view.Around("down ", view.UnlessSame(down.basis(), up.basis()), "")), Prose: true,
					Under: human.Join(", ", dp, view.Around("over ", e.transport(), "")), Tags: view.AllLabels([]record.Record{dispatch, combine, up.from, down.from})},
			})
		}
	}
	for _, same := range partition.By(unmeasured, func(e exchange) int64 { return (l.shapes(e)[0].m + l.TopK - 1) / l.TopK }) {
		commands = append(commands, fmt.Sprintf("ridgeline grouped-gemm --device %s --model %s --ep %s --tokens %d", strings.Split(same[0][0].At.Device, ":")[0], l.Name,
			strings.Join(view.Distinct(same, func(e exchange) string { return e.param(record.ParamRanks) }), ","), (l.shapes(same[0])[0].m+l.TopK-1)/l.TopK))
	}
	return rows, commands
}

func layerNotes(rows [][]view.Cell) string {
	if slices.ContainsFunc(rows, func(cells []view.Cell) bool { return strings.HasPrefix(cells[7].Text, "≈") }) {
		return layerNote + " " + scalingNote
	}
	return layerNote
}

const (
	toMeasure = "To measure these products, run this and give both runs to ridgeline report"
	noLayer   = "No MoE layer is estimated: that needs dispatch, combine and the products of one model, on one model of device. " +
		"Run these, and give both runs to ridgeline report"
)

var layerCommands = []string{"ridgeline moe --model dsv3-671b --ep 2 --tokens 128", "ridgeline grouped-gemm --model dsv3-671b --ep 2 --tokens 128"}

// lacksLayer says that both suites have figures, though they make no layer.
func lacksLayer(in view.Input, layers []layer) bool {
	has := func(suite string) bool {
		return slices.ContainsFunc(in.Runs, func(run record.Run) bool {
			return slices.ContainsFunc(run.Records, func(r record.Record) bool { return r.Suite == suite && view.IsOK(r) && !r.Imported() })
		})
	}
	return layers == nil && has(record.MoE) && has(record.GroupedGEMM)
}

func commandsPart(note string, commands []string) (p view.Block) {
	for _, command := range commands {
		p.Note, p.Facts = note+".", append(p.Facts, view.Fact{Name: "command", Value: command, Code: true})
	}
	return p
}

func layerSections(in view.Input) (articles []view.Section) {
	layers := layersOf(in)
	for _, l := range layers {
		rows, commands := l.table()
		measure := commandsPart(toMeasure, commands)
		measure.Heading = view.UnlessZero(len(commands), "Without scaling")
		articles = append(articles, view.Section{Title: l.title(), Blocks: []view.Block{{Note: layerNotes(rows), Table: view.NewTable(layerColumns, rows)}, measure}})
	}
	if lacksLayer(in, layers) {
		articles = append(articles, view.Section{Title: "The MoE layer's time", Blocks: []view.Block{commandsPart(noLayer, layerCommands)}})
	}
	return articles
}

func summariseLayers(t *view.Text, in view.Input) {
	say := func(note string, commands []string) {
		t.Paragraph("  ", view.Quiet, view.UnlessZero(len(commands), note+":"))
		for _, command := range commands { // never wrapped, so that it can be pasted
			t.Line(view.Cell{Text: view.Indent}, view.Cell{Text: command, Tone: view.Quiet})
		}
	}
	layers := layersOf(in)
	for _, l := range layers {
		rows, commands := l.table()
		for _, cells := range rows {
			basis := &cells[len(cells)-1]
			basis.Text = human.Join(" ", human.Join(", ", basis.Text, basis.Under), view.Tagged(basis.Tags))
		}
		t.Heading(l.title())
		t.Table(layerColumns, rows)
		t.Paragraph("  ", view.Quiet, layerNotes(rows))
		say(toMeasure, commands)
	}
	if lacksLayer(in, layers) {
		t.Line()
		say(noLayer, layerCommands)
	}
}
