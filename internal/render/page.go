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
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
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

// maxOpenFindings keeps the headlines near the top of the page.
// The other findings, and all warnings, show only their summaries until they are opened.
const maxOpenFindings = 3

// A chapter is what one link at the top of the page leads to.
type chapter struct {
	Name     string
	Sections []view.Section
}

// A findingCard is a finding on the page.
type findingCard struct {
	record.Finding
	Open bool
	Logs []link
}

// writePage writes report.html, given the suites' chapters.
func writePage(w io.Writer, in Input, suites []chapter) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"text":         human.Printable,
		"partLines":    PartLines,
		"findingTone":  findingTone,
		"chartSVG":     chartSVG,
		"histogramSVG": histogramSVG,
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	findings, more := in.worstFirst()
	var cards []findingCard
	for i, logs := range in.logsOf(findings) {
		stopsAPass := findings[i].Level == record.Fail || findings[i].Incomplete
		cards = append(cards, findingCard{Finding: findings[i], Open: stopsAPass && i < maxOpenFindings, Logs: logs})
	}
	coverage := in.Coverage()
	culprits := in.culprits()
	digest := sha256.Sum256([]byte(pageScript))
	return page.Execute(w, map[string]any{
		"CSS":          template.CSS(chart.CSS() + pageCSS),
		"Script":       template.HTML(`<script type="module">` + pageScript + "</script>"),
		"ScriptDigest": base64.StdEncoding.EncodeToString(digest[:]),
		"Subject":      in.subject(),
		"Verdict":      view.Capitalised(in.Headline()),
		"Tone":         verdictTone(in.Verdict),
		"Tally":        coverage.tally(len(in.Findings)),
		"Caveats":      in.caveats(),
		"Sentence":     culprits.Sentence,
		"Culprits":     culprits.Listed,
		"MoreCulprits": culprits.More,
		"Steps":        in.nextSteps(),
		"Findings":     cards,
		"More":         more,
		"Warnings":     in.warnings(),
		"Chapters":     in.chapters(coverage, suites),
		"Legend":       in.footnote(),
	})
}

// chapters returns the page's chapters in order: the headlines, repairs, coverage, the suites, their appendices, and the facts of the runs.
// It drops any that is empty.
func (in Input) chapters(coverage *Coverage, suites []chapter) []chapter {
	leads := func(c chapter) bool {
		return !view.AcceptsGPUs(in.Runs) && slices.ContainsFunc(c.Sections, func(s view.Section) bool { return s.Leads })
	}
	chapters := []chapter{
		{Name: "Summary", Sections: headlineSections(in, coverage)},
		{Name: "Repairs", Sections: repairSections(in.Repairs())},
		{Name: "Coverage", Sections: coverageSections(in, coverage)},
	}
	chapters = append(chapters, partition.Filter(suites, leads)...)
	chapters = append(chapters, partition.Filter(suites, func(c chapter) bool { return !leads(c) })...)
	chapters = append(chapters, chapter{Name: "About", Sections: runSections(in.Runs)})
	return partition.Filter(chapters, func(c chapter) bool { return len(c.Sections) > 0 })
}

// footnote says what the page's numbers mean. The default note is left out if every suite has its own.
func (in Input) footnote() string {
	suites := in.View().SuiteNames()
	var notes []string
	for _, name := range suites {
		if note := in.Suites.Find(name).Footnote; note != "" {
			notes = append(notes, note)
		}
	}
	if len(notes) == 0 || len(notes) < len(suites) {
		notes = slices.Insert(notes, 0, "Times are medians, and ranges are 95% intervals.")
	}
	notes = append(notes, "Units are decimal.")
	if in.anyUnsettled() {
		notes = append(notes, view.UnsettledLegend)
	}
	return strings.Join(notes, " ")
}

// subject names the hosts, and the day if there is just one run.
func (in Input) subject() string {
	var hosts view.NameSet
	day := ""
	for _, run := range in.Runs {
		for i := range run.Records {
			r := &run.Records[i]
			hosts.Add(r.At.Host)
			if r.Peer != nil {
				hosts.Add(r.Peer.Host)
			}
		}
		if run.Manifest != nil && !run.Manifest.Started.IsZero() && !view.SeveralRuns(in.Runs) {
			day = run.Manifest.Started.Format("2 January 2006")
		}
	}
	if len(hosts.Names) > view.Few {
		return human.Join(" · ", human.Plural(len(hosts.Names), "node"), day)
	}
	return human.Join(" · ", view.FirstFew(hosts.Names), day)
}
