package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/report/chart"
	"ridgeline/internal/result"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// writePage takes the suites' articles.
func writePage(w io.Writer, in Input, articles []article) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text": human.Printable, "blamed": blamed, "findingTone": findingTone,
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	articles = append(filter(articles, func(a article) bool { return a.Leads }), filter(articles, func(a article) bool { return !a.Leads })...)
	if gaps := in.gaps(); len(gaps) > 0 {
		articles = append(articles, gapsArticle(gaps))
	}
	articles = append(articles, runArticles(in.Runs)...)
	verdict := in.Verdict.String()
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
		"Legend":   in.footnote(),
	})
}

func (in Input) footnote() string {
	var notes []string
	suites := in.suites()
	if !slices.Equal(suites, []string{result.Fabric}) {
		notes = append(notes, "Times are medians, and ranges are 95% intervals.")
	}
	if slices.Contains(suites, result.Fabric) {
		notes = append(notes, "The fabric's ranges are from the slowest link to the fastest, and a latency is a link's mean.")
	}
	if notes = append(notes, "Units are decimal."); in.anyUnsettled() {
		notes = append(notes, unsettledLegend)
	}
	return strings.Join(notes, " ")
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
