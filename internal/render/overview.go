package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
	"ridgeline/internal/view"
)

// This file prints the overview of a whole run: one screen, whatever the size of the fleet.

const (
	// overviewWidth and overviewLines are the size of that screen. Only a command to paste may be wider.
	overviewWidth = 100
	overviewLines = 32
	// minProblemLines are kept for the findings, however long the rest is.
	minProblemLines = 8
)

// HasOverview reports whether the runs are one of `ridgeline run`, alone or with its retests.
func (in Input) HasOverview() bool {
	runs := in.coveredRuns()
	return len(runs) == 1 && runs[0].Manifest.Subcommand() == "run"
}

// Overview prints each suite's headline, what was not tested, the problems, the verdict and the next commands.
// It needs HasOverview. Unlike the tables, it is wrapped in a file too.
func Overview(w io.Writer, style Style, in Input) error {
	if style.Width == 0 || style.Width > overviewWidth {
		style.Width = overviewWidth
	}
	coverage := in.Coverage()

	top := &view.Text{}
	top.Paragraph("", view.Strong, human.Join(", ", describeMachines(coverage.runs[0]), in.describeDuration()))
	top.Line()
	addHeadlines(top, in, coverage)
	addUntested(top, in, coverage, style.Width)

	bottom := &view.Text{}
	addOverviewVerdict(bottom, in, coverage)

	problems := &view.Text{}
	room := max(overviewLines-heightOf(top, style)-heightOf(bottom, style), minProblemLines)
	addProblems(problems, in.problems(coverage), style, room)

	return drawText(w, style, &view.Text{Items: slices.Concat(top.Items, problems.Items, bottom.Items)})
}

// heightOf counts the lines that a text takes.
func heightOf(text *view.Text, style Style) int {
	var drawn strings.Builder
	_ = drawText(&drawn, style, &view.Text{Items: text.Items}) // a Builder cannot fail
	return strings.Count(drawn.String(), "\n")
}

// describeMachines names the nodes and their GPUs, or else their CPUs.
func describeMachines(c *runCoverage) string {
	const maxModels = 2
	run := c.run
	subject := human.Plural(len(c.hosts.Names), "node")
	if len(c.hosts.Names) == 1 {
		subject = c.hosts.Names[0]
	}
	// An excerpt's records also name the far ends of its links.
	if excerpt := run.Manifest.Excerpt; excerpt != nil {
		subject = excerpt.Hosts
	}
	var gpus, cpus []record.Device
	for _, node := range run.Inventory() {
		gpus = append(gpus, node.GPUs()...)
		cpus = append(cpus, partition.Filter(node.Devices, func(d record.Device) bool { return d.Is(record.ClassCPU) })...)
	}
	models := view.Distinct(cpus, func(cpu record.Device) string { return cpu.Model })
	if gpus != nil {
		byModel := partition.By(gpus, func(gpu record.Device) string { return gpu.Model })
		models = judge.Map(byModel, func(same []record.Device) string { return fmt.Sprint(len(same), " × ", same[0].Model) })
	}
	return human.Join(": ", subject, human.FirstFew(models, maxModels))
}

// describeDuration says how long a single run took. It is "" for one that did not finish.
func (in Input) describeDuration() string {
	m := in.Runs[0].Manifest
	took := m.Finished.Sub(m.Started).Round(time.Second)
	if len(in.Runs) > 1 || took <= 0 {
		return ""
	}
	return "in " + took.String()
}

func addOverviewVerdict(t *view.Text, in Input, coverage *Coverage) {
	t.Line()
	sentence := human.Join(": ", "Verdict: "+in.Headline(), in.culprits().Sentence)
	// The findings are not counted, since the list above has merged them.
	tally := "(" + coverage.tally(0) + ")"
	if printedWidth(sentence+" "+tally) <= overviewWidth {
		t.Line(view.Cell{Text: sentence, Tone: verdictTone(in.Verdict)}, view.Cell{Text: " " + tally})
	} else {
		t.Paragraph("", verdictTone(in.Verdict), sentence)
		t.Paragraph("  ", view.Plain, tally)
	}
	for _, caveat := range in.scopeCaveats() {
		t.Paragraph("  ", view.Caution, caveat)
	}
	addSteps(t, append(in.nextSteps(), in.detailStep()))
}

// detailStep is the command that prints all that the overview leaves out.
func (in Input) detailStep() view.Fact {
	args := in.VerboseArgs
	if args == nil {
		names := judge.Map(in.Runs, func(run record.Run) string { return run.Name })
		args = slices.Concat([]string{"report"}, names, []string{"--verbose"})
	}
	command := shell.Line(slices.Concat([]string{"ridgeline"}, args)...)
	return view.Fact{Name: "For every result", Value: command, Code: true}
}

// clipped cuts a text to a width, at the end of a word.
func clipped(text string, width int) string {
	if printedWidth(text) <= width {
		return text
	}
	kept := ""
	for word := range strings.FieldsSeq(text) {
		if printedWidth(kept+word+" …") > width {
			break
		}
		kept += word + " "
	}
	return kept + "…"
}
