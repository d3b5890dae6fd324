package export

import (
	"fmt"
	"reflect"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

const (
	summaryFile         = "summary.txt"
	maxSummaryFindings  = 50
	maxSummaryOmissions = 20
)

// summary returns a bundle's summary.txt, which a vendor reads first. The input has one run.
// leftOut lists the files that the bundle lacks.
func summary(in render.Input, leftOut []string) string {
	run := in.Runs[0]
	s := overviewOf(in)
	lines := []string{"Verdict: " + s.verdict(in)}
	for _, pair := range runFacts(run) {
		lines = append(lines, pair[0]+": "+pair[1])
	}
	if stored := (record.Run{Manifest: run.Manifest}); !reflect.DeepEqual(run.Expected(), stored.Expected()) {
		lines = append(lines, "Note: it is judged here by limits that were given to `ridgeline report`, which "+
			record.ManifestFile+" does not have.")
	}
	var culprits []string
	for _, host := range s.hostNames() {
		if s.hosts[host].State == judge.HostFailed {
			culprits = append(culprits, host)
		}
	}
	if len(culprits) > 0 {
		lines = append(lines, "Nodes at fault: "+human.FirstFew(culprits, maxSummaryFindings))
	}

	for i, f := range in.Findings {
		if i == maxSummaryFindings {
			lines = append(lines, "", fmt.Sprintf("%s has %d more.", record.FindingsFile, len(in.Findings)-i))
			break
		}
		lines = append(lines, "", fmt.Sprintf("%d. %s (%s): %s", i+1, f.Class(), f.Kind, f.Summary))
		for _, line := range append(findingDetails(f), models(run, f)...) {
			lines = append(lines, "   "+line)
		}
	}
	var gaps []string
	for _, g := range s.gaps {
		gaps = append(gaps, fmt.Sprintf("%s, %s, such as %s: %s", g.Suite, human.Plural(g.Cases, "case"), g.Examples[0], g.Reason))
	}
	lines = appendList(lines, "Not tested, or not finished:", gaps)
	lines = appendList(lines, "Not in this bundle:", leftOut)
	return printableLines(append(lines, "",
		"report.html shows it all, offline. "+record.JournalFile+" has every measurement, and the folders here have any raw logs.",
		"`ridgeline report` takes this folder, or the zip, and judges it again."))
}

// models names the parts that are at fault.
func models(run record.Run, f record.Finding) (lines []string) {
	if _, alone := judge.Culprit(f); !alone {
		return nil
	}
	for _, at := range f.At {
		if device, known := run.Device(at); known && device.Model != "" {
			lines = append(lines, fmt.Sprintf("part: %v is %s", at, device.Model))
		}
	}
	return lines
}

func appendList(lines []string, heading string, items []string) []string {
	for i, item := range items {
		if i == 0 {
			lines = append(lines, "", heading)
		}
		if i == maxSummaryOmissions {
			return append(lines, fmt.Sprintf("   and %d more", len(items)-i))
		}
		lines = append(lines, "   "+item)
	}
	return lines
}
