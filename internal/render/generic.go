package render

import (
	"cmp"
	"maps"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// generic shows the params and metrics of a suite that has no section of its own.
type generic struct{ suite string }

func (g generic) title() string { return "Suite " + cmp.Or(g.suite, "without a name") }

func metricList(r record.Record) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		pairs = append(pairs, around(name+"=", shown(r, name, plainNumber), ""))
	}
	return marked(r, human.Join(" ", pairs...))
}

func (g generic) tabulate(t *Table, records []record.Record) int {
	return t.addRow(records[0], g.row(records[0]))
}

func (g generic) row(r record.Record) row {
	return row{
		heading: g.title(),
		columns: []column{{Name: "case", width: 16}, {Name: "impl", width: 10}, {Name: "where", width: 28}, {Name: "metrics"}},
		names:   []cell{{Text: r.Case}, {Text: r.Impl}, {Text: route(r)}},
		figures: []cell{{Text: metricList(r)}},
		notes:   []string{human.Join(" ", paramList(r.Params), r.Variant, labelTags(r))},
	}
}

func (generic) summarise(*terminal, Input) {}

func (g generic) publish(in Input) ([]article, []File) {
	a, runs := article{Title: g.title()}, in.only(g.suite)
	several := severalRuns(runs)
	for _, run := range filter(runs, measured) {
		p := part{Table: &grid{Columns: []column{{Name: "Case"}, {Name: "Implementation"}, {Name: "Where"}, {Name: "Parameters"}, {Name: "Metrics"}}}}
		if several {
			p.Heading = run.Name
		}
		for _, r := range run.Records {
			p.Table.add(r, false,
				[]cell{{Text: r.Case}, {Text: r.Impl, Under: r.Variant, Tags: r.Labels}, {Text: route(r)}, {Text: paramList(r.Params), Prose: true}},
				[]cell{{Text: metricList(r), Prose: true}})
		}
		a.Parts = append(a.Parts, p)
	}
	return []article{a}, nil
}
