package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"ridgeline/internal/report/chart"
	"ridgeline/internal/report/human"
	"ridgeline/internal/result"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// An article is a top-level part of the page. Sections build articles, and write no HTML.
type article struct {
	Title, Subtitle string
	Parts           []part
}

// A part shows whichever of its fields are set, in this order.
type part struct {
	Heading, Note string
	Tiles         []tile
	Chart         *figure
	SmallCharts   []figure
	// WideCharts gives each of the SmallCharts more room.
	WideCharts bool
	Maps       []figure
	Table      *grid
	Facts      []fact
}

// A tile is a headline figure.
type tile struct {
	Name, Value string
	Notes, Tags []string
}

type fact struct {
	Name, Value string
	Code        bool
}

type figure struct {
	Description string
	SVG         template.HTML
}

func newFigure(description string, c chart.Chart) *figure {
	return &figure{description, template.HTML(chart.Inline(c))}
}

type grid struct {
	Columns []column
	Rows    []gridRow
}

type gridRow struct {
	// Continues joins a row to the one above.
	Continues bool
	Cells     []cell
}

// A cell's Text and Tone serve the terminal too. The rest is for the page.
type cell struct {
	Text           string
	Tone           tone
	Under          string
	Tags, Warnings []string
	// Share, from 0 to 1, is drawn as a bar.
	Share float64
	// Prose may wrap.
	Prose bool
	Span  int
	// Column is filled in by grid.add.
	Column column
}

func newGrid(columns []column, rows [][]cell) *grid {
	g := &grid{Columns: columns}
	for _, cells := range rows {
		for i := range cells {
			if cells[i].Span == 0 {
				cells[i].Column = columns[i]
			}
		}
		g.Rows = append(g.Rows, gridRow{Cells: cells})
	}
	return g
}

// add appends a record's row. One that is not ok shows its reason in place of the figures.
func (g *grid) add(r result.Record, continues bool, names, figures []cell) {
	if r.Status != result.OK {
		word, colour := outcome(r.Status)
		figures = []cell{{Text: word, Tone: colour, Under: r.Reason, Prose: true, Span: len(g.Columns) - len(names)}}
	}
	cells := append(names, figures...)
	for i := range cells {
		if cells[i].Span == 0 {
			cells[i].Column = g.Columns[i]
		}
	}
	cells[len(cells)-1].Warnings = r.Warnings
	g.Rows = append(g.Rows, gridRow{continues, cells})
}

// writePage takes the suites' articles.
func writePage(w io.Writer, in Input, articles []article) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text": human.Printable, "blamed": blamed, "findingTone": findingTone,
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	articles = slices.Clip(articles)
	if gaps := in.gaps(); len(gaps) > 0 {
		articles = append(articles, gapsArticle(gaps))
	}
	articles = append(articles, runArticles(in.Runs)...)
	verdict, legend := in.Verdict.String(), ""
	if in.anyUnsettled() {
		legend = unsettledLegend
	}
	findings, more := in.worstFirst()
	return page.Execute(w, map[string]any{
		"CSS":      template.CSS(chart.CSS() + pageCSS),
		"Subject":  in.subject(),
		"Verdict":  strings.ToUpper(verdict[:1]) + verdict[1:],
		"Tone":     verdictTone(in.Verdict),
		"Tally":    in.tally(),
		"Findings": findings,
		"More":     more,
		"Warnings": in.warnings(),
		"Articles": articles,
		"Legend":   legend,
	})
}

// subject names the hosts, and the day if there is just one run.
func (in Input) subject() string {
	var hosts sample
	day := ""
	for _, run := range in.Runs {
		for i := range run.Records {
			r := &run.Records[i]
			if hosts.add(r.At.Host); r.Peer != nil {
				hosts.add(r.Peer.Host)
			}
		}
		if run.Manifest != nil && !run.Manifest.Started.IsZero() && !severalRuns(in.Runs) {
			day = run.Manifest.Started.Format("2 January 2006")
		}
	}
	if len(hosts.names) > few {
		return human.Join(" · ", human.Plural(len(hosts.names), "node"), day)
	}
	return human.Join(" · ", firstFew(hosts.names), day)
}

func gapsArticle(gaps []gap) article {
	table := &grid{Columns: []column{{Name: "What"}, {Name: "Why"}}}
	for _, g := range gaps {
		table.Rows = append(table.Rows, gridRow{Cells: []cell{{Text: g.What, Prose: true}, {Text: g.Why, Under: g.Remedy, Prose: true}}})
	}
	return article{Title: "Not tested", Subtitle: "This report says nothing about these.", Parts: []part{{Table: table}}}
}
