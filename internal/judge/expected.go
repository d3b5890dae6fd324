package judge

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file checks a run against an expectations file (--expect). The file has a baseline, with its limit, for each case and model.
// A baseline's subject is the key that it shares with the records that it applies to.

// The kinds of finding that come from an expectations file.
const (
	belowExpected = "below-expected"
	unmatchedKind = "unmatched-expectations"
)

// unmetExpectations checks each device against the file's limits. Links and groups are checked as a whole, by their median:
// which of their parts is slow is for the other rules to say.
func unmetExpectations(run Run) []record.Finding {
	if len(run.Expected().Baselines) == 0 {
		return nil
	}
	fleet := fleetForExpectations(run)
	applied, checked := map[string]bool{}, map[record.Place]bool{}
	return slices.Concat(fleet.applyExpectations(applied, checked), missingExpectedGPUs(run), fleet.unmatched(applied, checked))
}

// unmatchedByAll says what neither a run nor any of its retests checked against the expectations.
func unmatchedByAll(run Run, retests []Run) []record.Finding {
	if len(run.Expected().Baselines) == 0 {
		return nil
	}
	applied, checked := map[string]bool{}, map[record.Place]bool{}
	for _, each := range append(retests, run) {
		fleetForExpectations(each).applyExpectations(applied, checked)
	}
	return fleetForExpectations(run).unmatched(applied, checked)
}

// applyExpectations returns a finding for each device or suite that misses its limits.
// It adds to applied the subject of each expectation that matched a result, and to checked each device that was checked against one.
func (fleet *Fleet) applyExpectations(applied map[string]bool, checked map[record.Place]bool) (findings []record.Finding) {
	run := fleet.run
	baselines := map[string]record.Baseline{}
	for _, baseline := range run.Expected().Baselines {
		baselines[baseline.Subject()] = baseline
	}
	var ofDevices, ofLinksAndGroups []Shortfall
	isFirstPass := func(r *record.Record) bool { return r.Attempt == 0 && (r.Round == 0 || run.isLink(r)) }
	for _, group := range fleet.peerGroups(isFirstPass) {
		expected, found := baselines[group.Subject()]
		if !found {
			continue
		}
		metric := run.metricOf(expected)
		values := group.values(metric)
		if len(values) == 0 {
			continue
		}
		applied[group.Subject()] = true
		against := "where the limit is " + metric.Format(expected.Limit)
		if !run.ofOneDevice(group.Records[0]) {
			isMedian := func(r *record.Record) bool { return metric.Of(r) == values[len(values)/2] }
			median := group.Records[slices.IndexFunc(group.Records, isMedian)]
			if Misses(median, metric, expected.Limit) {
				ofLinksAndGroups = append(ofLinksAndGroups, run.newShortfall(median, expected, against))
			}
			continue
		}
		for _, r := range group.Records {
			checked[r.At] = true
			if Misses(r, metric, expected.Limit) {
				ofDevices = append(ofDevices, run.newShortfall(r, expected, against))
			}
		}
	}
	for _, own := range partition.By(ofDevices, Shortfall.Place) {
		findings = append(findings, record.Finding{
			Level: record.Fail, Kind: belowExpected, At: []record.Place{own[0].At}, Evidence: Map(own, Shortfall.Evidence),
			Summary: fmt.Sprintf("%v: %s", own[0].At, representative(own).versusLimit()),
			Remedy: "If others of its model pass, check its clocks, power limit and cooling. " +
				"If none does, compare the driver and firmware with those of the run that set the expectations.",
			Reproduce: run.Reproduce(*own[0].Record),
		})
	}
	for _, own := range partition.By(ofLinksAndGroups, func(s Shortfall) string { return s.Suite }) {
		summary := fmt.Sprintf("%s median: %s", own[0].Suite, representative(own).versusLimit())
		f := Unplaced(record.Fail, belowExpected, summary,
			"Look for a slow part among the other findings. If there is none, `ridgeline compare` with a good run shows what else has changed.")
		f.Evidence = Map(own, Shortfall.Evidence)
		f.Reproduce = run.Reproduce(*own[0].Record)
		findings = append(findings, f)
	}
	return findings
}

// gpuModel matches the names that NVIDIA's driver gives its cards. An expectation has no other sign of its device.
var gpuModel = regexp.MustCompile(`(?i)^(nvidia|tesla|quadro|geforce|grid|a100)\b|\bgpu\b`)

// missingExpectedGPUs fails a run that has no GPU on some node, where the expectations describe one in a suite that was asked for.
func missingExpectedGPUs(run Run) []record.Finding {
	asked := run.suites.selectionOf(run.Manifest)
	hasGPU := map[string]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if run.suites.isLocal(r.Suite) && r.Status == record.OK && !r.Imported() && !r.Supplied() {
			hasGPU[r.At.Host] = hasGPU[r.At.Host] || run.IsGPU(r.At.Device)
			if !slices.Contains(asked.suites, r.Suite) {
				asked.suites = append(asked.suites, r.Suite)
			}
		}
	}
	var models []string
	for _, baseline := range run.Expected().Baselines {
		if gpuModel.MatchString(baseline.Model) && slices.Contains(asked.suites, baseline.Suite) && !run.suites.isPairs(baseline.Suite) {
			models = append(models, baseline.Model)
		}
	}
	onBus := map[string]bool{}
	for _, node := range inventoriedNodes(run) {
		hasGPU[node.Host] = node.GPUs() != nil
		onBus[node.Host] = hasGPUsOnBus(node) || node.Bus != nil && node.Bus.GrantedBy != ""
	}
	// Where some nodes have one, the others are compared with them.
	anyGPU := slices.Contains(slices.Collect(maps.Values(hasGPU)), true)
	isNarrowed := run.IsRetest() || !asked.hasEveryGPU()
	if models == nil || anyGPU || len(hasGPU) == 0 || isNarrowed {
		return nil
	}
	f := Unplaced(record.Fail, belowExpected, "", missingGPURemedy+" To test only the CPU, use --device cpu.")
	for _, host := range slices.Sorted(maps.Keys(hasGPU)) {
		if !onBus[host] {
			f.At = append(f.At, record.Place{Host: host})
		}
	}
	f.Summary = Summary(f.At, "no GPU, expected %s", human.FirstFew(partition.Unique(models), 3))
	f.Evidence = []string{human.Plural(len(models), "expectation") + " could not be measured"}
	return []record.Finding{f}
}

// unmatched reports the expectations that matched no result, and the GPUs that matched no expectation, so that neither looks like a
// pass. applied and checked are as applyExpectations has filled them.
func (fleet *Fleet) unmatched(applied map[string]bool, checked map[record.Place]bool) []record.Finding {
	run := fleet.run
	// A retest leaves out most of what the file is for.
	partial := run.IsRetest()
	ran, expected, gated := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, baseline := range run.Expected().Baselines {
		expected[baseline.Suite] = true
		gated[baseline.Suite] = gated[baseline.Suite] || applied[baseline.Subject()]
	}
	var unchecked []record.Place
	models := map[string]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Status == record.OK && !run.suites.isState(r.Suite) {
			ran[r.Suite] = true
			models[fleet.Models[r.At]] = true
			if gated[r.Suite] && !checked[r.At] && run.IsGPU(r.At.Device) && run.ofOneDevice(r) {
				unchecked = append(unchecked, r.At)
			}
		}
	}
	var evidence []string
	for _, suite := range slices.Sorted(maps.Keys(expected)) {
		if ran[suite] && !gated[suite] {
			evidence = append(evidence,
				fmt.Sprintf("no expectation for %s has the model, the ranks, the sizes and the metric of a case that ran", suite))
		}
	}
	if unchecked != nil {
		evidence = append(evidence, fmt.Sprintf("no expectation was applied to %s, which were busy or of another model",
			PlaceList(partition.Unique(unchecked))))
	}
	for i, baseline := range run.Expected().Baselines {
		if !partial && gated[baseline.Suite] && models[baseline.Model] && !applied[baseline.Subject()] {
			evidence = append(evidence, fmt.Sprintf("expectation %d matches nothing that was measured: %s of %s %s %s",
				i+1, baseline.Metric, baseline.Suite, baseline.Case, baseline.Impl))
		}
	}
	f := Incomplete(unmatchedKind, "--expect: "+human.Plural(len(evidence), "gap")+" between the expectations and what was measured",
		"Write the file with `ridgeline init expect`, from a run with the same flags on the same models and number of nodes.")
	f.Evidence = evidence
	if len(applied) == 0 && len(ran) > 0 && !partial {
		f.Level, f.Incomplete = record.Fail, false
		f.Summary = fmt.Sprintf("--expect: 0 of %s match anything that ran", human.Plural(len(run.Expected().Baselines), "expectation"))
		f.Evidence = append(f.Evidence, "so none of them was checked")
	} else if evidence == nil {
		return nil
	}
	return []record.Finding{f}
}
