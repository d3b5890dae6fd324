package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

const (
	layerNote = "One forward pass on one rank: dispatch, the up, gate and down products, and combine, added up. Nothing overlaps, every rank gets an equal " +
		"share of the rows, and the router, the activation and any shared expert are left out. Dispatch and combine were measured, and so was each product without a ≈."
	scalingNote = "A product marked ≈ was scaled from another shape: its casts by the size of the operands, and the rest by its FLOPs, " +
		"or where that takes longer by its bytes at the measured bandwidth of memory."
)

var layerColumns = []column{
	{Name: "EP", Right: true}, {Name: "tokens", Right: true}, {Name: "recipe"}, {Name: "dispatch", Right: true}, {Name: "up + gate", Right: true},
	{Name: "down", Right: true}, {Name: "combine", Right: true}, {Name: "layer", Right: true}, {Name: "products"},
}

func (l layer) title() string { return "Estimated time of one " + l.Name + " MoE layer, " + l.device }

func (p productTime) cell(products float64) cell {
	if p.us == 0 {
		return cell{Text: notApplicable}
	} else if p.bound != "" {
		return cell{Text: "≈" + human.Microseconds(products*p.us)}
	}
	return cell{Text: human.Microseconds(products * p.us)}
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
func (l layer) table() (rows [][]cell, commands []string) {
	var unmeasured []exchange
	for _, e := range l.chosen() {
		shapes, dispatch, combine := l.shapes(e), e.call(dispatchCall), e.call(combineCall)
		for _, recipe := range l.recipes {
			up, down := estimate(recipe, shapes[0]), estimate(recipe, shapes[1])
			total := cell{Text: notApplicable}
			if up.us > 0 && down.us > 0 {
				total = productTime{us: dispatch.Metrics[record.TimeUS] + 2*up.us + down.us + combine.Metrics[record.TimeUS], bound: up.bound + down.bound}.cell(1)
				total.Tone = strong
			}
			for i, p := range []productTime{up, down} {
				if full := shapes[i].String(); p.from.GroupedShape() != full && p.from.Details[record.DetailFullShape] != full {
					unmeasured = append(unmeasured, e)
				}
			}
			dp := around("DP ", unlessSame(e[0].Params.Text(record.ParamDP), e.param(record.ParamRanks)), "")
			rows = append(rows, []cell{
				{Text: e.param(record.ParamRanks)}, {Text: e.param(record.ParamTokens)}, {Text: recipeName(recipe[0])},
				{Text: timeCell(dispatch).Text}, up.cell(2), down.cell(1), {Text: timeCell(combine).Text}, total,
				{Text: human.Join("; ", up.basis(), around("down ", unlessSame(down.basis(), up.basis()), "")), Prose: true,
					Under: human.Join(", ", dp, around("over ", e.transport(), "")), Tags: allLabels([]record.Record{dispatch, combine, up.from, down.from})},
			})
		}
	}
	for _, same := range partition.By(unmeasured, func(e exchange) int64 { return (l.shapes(e)[0].m + l.TopK - 1) / l.TopK }) {
		commands = append(commands, fmt.Sprintf("ridgeline grouped-gemm --device %s --model %s --ep %s --tokens %d", strings.Split(same[0][0].At.Device, ":")[0], l.Name,
			strings.Join(distinct(same, func(e exchange) string { return e.param(record.ParamRanks) }), ","), (l.shapes(same[0])[0].m+l.TopK-1)/l.TopK))
	}
	return rows, commands
}

func layerNotes(rows [][]cell) string {
	if slices.ContainsFunc(rows, func(cells []cell) bool { return strings.HasPrefix(cells[7].Text, "≈") }) {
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
func (in Input) lacksLayer(layers []layer) bool {
	has := func(suite string) bool {
		return slices.ContainsFunc(in.Runs, func(run record.Run) bool {
			return slices.ContainsFunc(run.Records, func(r record.Record) bool { return r.Suite == suite && isOK(r) && !r.Imported() })
		})
	}
	return layers == nil && has(record.MoE) && has(record.GroupedGEMM)
}

func commandsPart(note string, commands []string) (p part) {
	for _, command := range commands {
		p.Note, p.Facts = note+".", append(p.Facts, fact{"command", command, true})
	}
	return p
}

func (in Input) layerArticles() (articles []article) {
	layers := in.layers()
	for _, l := range layers {
		rows, commands := l.table()
		measure := commandsPart(toMeasure, commands)
		measure.Heading = unlessZero(len(commands), "Without scaling")
		articles = append(articles, article{Title: l.title(), Parts: []part{{Note: layerNotes(rows), Table: newGrid(layerColumns, rows)}, measure}})
	}
	if in.lacksLayer(layers) {
		articles = append(articles, article{Title: "The MoE layer's time", Parts: []part{commandsPart(noLayer, layerCommands)}})
	}
	return articles
}

func (t *terminal) layers(in Input) {
	say := func(note string, commands []string) {
		t.paragraph("  ", quiet, unlessZero(len(commands), note+":"))
		for _, command := range commands { // never wrapped, so that it can be pasted
			t.write(indent + t.paint(quiet, command))
		}
	}
	layers := in.layers()
	for _, l := range layers {
		rows, commands := l.table()
		for _, cells := range rows {
			basis := &cells[len(cells)-1]
			basis.Text = human.Join(" ", human.Join(", ", basis.Text, basis.Under), tagged(basis.Tags))
		}
		t.heading(l.title())
		t.fitted(layerColumns, rows)
		t.paragraph("  ", quiet, layerNotes(rows))
		say(toMeasure, commands)
	}
	if in.lacksLayer(layers) {
		t.write("")
		say(noLayer, layerCommands)
	}
}
