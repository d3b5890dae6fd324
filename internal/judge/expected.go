package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// The kinds of finding that come from an expectations file.
const (
	belowExpected = "below-expected"
	unmatchedKind = "unmatched-expectations"
)

// unmetExpectations holds each device to the file's limits. Links and groups are held to them as a whole, by their median:
// which of their parts is slow is for the other rules to say.
func unmetExpectations(run result.Run) (findings []result.Finding) {
	norms, suites := map[string]result.Norm{}, map[string]bool{}
	for _, norm := range run.Expected().Figures {
		norms[norm.Subject()], suites[norm.Suite] = norm, true
	}
	if len(norms) == 0 {
		return nil
	}
	var ofDevices, ofWholes []shortfall
	ran, gated := map[string]bool{}, map[string]bool{}
	for _, l := range newCensus(run).likes(run.Records, func(r *result.Record) bool { return r.Attempt == 0 && (r.Round == 0 || r.OnLink()) }) {
		norm, has := norms[l.Subject()]
		if ran[l.Suite], l.Metric = true, norm.Metric; !has || len(l.values()) == 0 {
			continue
		}
		gated[l.Suite] = true
		against := fmt.Sprintf("where the limit is %s", inUnit(norm.Metric, norm.Limit))
		if !ofOneDevice(l.records[0]) {
			values := l.values()
			median := l.records[slices.IndexFunc(l.records, func(r *result.Record) bool { return r.Metrics[l.Metric] == values[len(values)/2] })]
			if missedBy(norm, median) {
				ofWholes = append(ofWholes, shortfall{median, norm, against})
			}
			continue
		}
		for _, r := range l.records {
			if missedBy(norm, r) {
				ofDevices = append(ofDevices, shortfall{r, norm, against})
			}
		}
	}
	for _, own := range partition.By(ofDevices, shortfall.place) {
		findings = append(findings, result.Finding{
			Level: result.Fail, Kind: belowExpected, At: []result.Place{own[0].At}, Evidence: each(own, shortfall.evidence),
			Summary:   fmt.Sprintf("%v misses %s", own[0].At, human.Plural(len(own), "expected figure")),
			Remedy:    "If others of its model pass, check its clocks, power limit and cooling. If none does, compare the driver and firmware with those of the run that set the expectations.",
			Reproduce: reproduce(run, *own[0].Record),
		})
	}
	for _, own := range partition.By(ofWholes, func(s shortfall) string { return s.Suite }) {
		f := unplaced(result.Fail, belowExpected, fmt.Sprintf("the %s suite as a whole misses %s", own[0].Suite, human.Plural(len(own), "expected figure")),
			"Look for a slow part among the other findings. If there is none, `ridgeline compare` with a good run shows what else has changed.")
		f.Evidence, f.Reproduce = each(own, shortfall.evidence), reproduce(run, *own[0].Record)
		findings = append(findings, f)
	}
	return append(findings, ungatedSuites(suites, ran, gated)...)
}

// ungatedSuites keeps a file that fits nothing from looking like one that was met.
func ungatedSuites(expected, ran, gated map[string]bool) []result.Finding {
	var evidence []string
	for _, suite := range []string{result.Roofline, result.Distance, result.GroupedGEMM, result.Fabric, result.Collective, result.MoE} {
		if expected[suite] && ran[suite] && !gated[suite] {
			evidence = append(evidence, fmt.Sprintf("no figure for %s has the model, the ranks and the sizes of a case that ran", suite))
		}
	}
	if evidence == nil && (len(gated) > 0 || len(ran) == 0) {
		return nil
	}
	f := unplaced(result.Warn, unmatchedKind, "some suites were not held to the expectations",
		"Write the file with `ridgeline init expect`, from a run with the same flags on the same models and number of nodes.")
	if f.Evidence = evidence; len(gated) == 0 {
		f.Level, f.Summary = result.Fail, "the expectations match nothing that ran"
		f.Evidence = append(f.Evidence, "so none of them was checked")
	}
	return []result.Finding{f}
}
