package render

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageScript string
)

// mostOpenFindings keeps the coverage within reach. The rest show their summaries until they are opened.
const mostOpenFindings = 6

// A card is a finding on the page.
type card struct {
	record.Finding
	Open bool
	Logs []link
}

// writePage takes the suites' chapters.
func writePage(w io.Writer, in Input, suites []chapter) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text": human.Printable, "blamed": blamed, "findingTone": findingTone,
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	leads := func(c chapter) bool { return slices.ContainsFunc(c.Articles, func(a article) bool { return a.Leads }) }
	chapters := slices.Concat([]chapter{{"Coverage", in.coverageArticles()}}, filter(suites, leads), filter(suites, func(c chapter) bool { return !leads(c) }),
		[]chapter{{"MoE layer", in.layerArticles()}, {"About", runArticles(in.Runs)}})
	findings, more := in.worstFirst()
	var cards []card
	for i, logs := range in.logsOf(findings) {
		cards = append(cards, card{findings[i], i < mostOpenFindings, logs})
	}
	sentence, culprits, moreCulprits := in.culprits()
	digest := sha256.Sum256([]byte(pageScript))
	return page.Execute(w, map[string]any{
		"CSS":          template.CSS(chart.CSS() + pageCSS),
		"Script":       template.HTML(`<script type="module">` + pageScript + "</script>"),
		"ScriptDigest": base64.StdEncoding.EncodeToString(digest[:]),
		"Subject":      in.subject(),
		"Verdict":      capitalised(in.Headline()),
		"Tone":         verdictTone(in.Verdict),
		"Tally":        in.tally(),
		"Provisos":     in.provisos(),
		"Sentence":     sentence,
		"Culprits":     culprits,
		"MoreCulprits": moreCulprits,
		"Steps":        in.nextSteps(),
		"Findings":     cards,
		"More":         more,
		"Warnings":     in.warnings(),
		"Chapters":     filter(chapters, func(c chapter) bool { return len(c.Articles) > 0 }),
		"Legend":       in.footnote(),
	})
}

func (in Input) footnote() string {
	var notes []string
	suites := in.suites()
	if !slices.Equal(suites, []string{record.Fabric}) {
		notes = append(notes, "Times are medians, and ranges are 95% intervals.")
	}
	if slices.Contains(suites, record.Fabric) {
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
