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

// The kinds of finding that come from an expectations file.
const (
	belowExpected = "below-expected"
	unmatchedKind = "unmatched-expectations"
)

// unmetExpectations holds each device to the file's limits. Links and groups are held to them as a whole, by their median:
// which of their parts is slow is for the other rules to say.
func unmetExpectations(run record.Run) (findings []record.Finding) {
	norms := map[string]record.Baseline{}
	for _, norm := range run.Expected().Figures {
		norms[norm.Subject()] = norm
	}
	if len(norms) == 0 {
		return nil
	}
	var ofDevices, ofWholes []shortfall
	c, applied, held := newCensus(run), map[string]bool{}, map[record.Place]bool{}
	for _, l := range c.peerGroups(run.Records, func(r *record.Record) bool { return r.Attempt == 0 && (r.Round == 0 || r.OnLink()) }) {
		norm, has := norms[l.Subject()]
		if l.Metric = norm.Metric; !has || len(l.values()) == 0 {
			continue
		}
		applied[l.Subject()] = true
		against := fmt.Sprintf("where the limit is %s", inUnit(norm.Metric, norm.Limit))
		if !ofOneDevice(l.records[0]) {
			values := l.values()
			median := l.records[slices.IndexFunc(l.records, func(r *record.Record) bool { return r.Metrics[l.Metric] == values[len(values)/2] })]
			if missedBy(norm, median) {
				ofWholes = append(ofWholes, shortfall{Record: median, norm: norm, against: against})
			}
			continue
		}
		for _, r := range l.records {
			if held[r.At] = true; missedBy(norm, r) {
				ofDevices = append(ofDevices, shortfall{Record: r, norm: norm, against: against})
			}
		}
	}
	for _, own := range partition.By(ofDevices, shortfall.place) {
		findings = append(findings, record.Finding{
			Level: record.Fail, Kind: belowExpected, At: []record.Place{own[0].At}, Evidence: each(own, shortfall.evidence),
			Summary:   fmt.Sprintf("%v misses %s", own[0].At, human.Plural(len(own), "expected figure")),
			Remedy:    "If others of its model pass, check its clocks, power limit and cooling. If none does, compare the driver and firmware with those of the run that set the expectations.",
			Reproduce: reproduce(run, *own[0].Record),
		})
	}
	for _, own := range partition.By(ofWholes, func(s shortfall) string { return s.Suite }) {
		f := unplaced(record.Fail, belowExpected, fmt.Sprintf("the %s suite as a whole misses %s", own[0].Suite, human.Plural(len(own), "expected figure")),
			"Look for a slow part among the other findings. If there is none, `ridgeline compare` with a good run shows what else has changed.")
		f.Evidence, f.Reproduce = each(own, shortfall.evidence), reproduce(run, *own[0].Record)
		findings = append(findings, f)
	}
	return slices.Concat(findings, goneGPUs(run), c.unmatched(run, applied, held))
}

// gpuModel matches the names that NVIDIA's driver gives its cards. An expected figure has no other sign of its device.
var gpuModel = regexp.MustCompile(`(?i)^(nvidia|tesla|quadro|geforce|grid|a100)\b|\bgpu\b`)

// goneGPUs fails a run that has no GPU on some node, where the expectations describe one in a suite that was asked for.
func goneGPUs(run record.Run) []record.Finding {
	asked := selectionOf(run.Manifest)
	hasGPU := map[string]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if isDeviceSuite(r.Suite) && r.Status == record.OK && !r.Imported() && !r.Supplied() {
			hasGPU[r.At.Host] = hasGPU[r.At.Host] || record.IsGPU(r.At.Device)
			if !slices.Contains(asked.suites, r.Suite) {
				asked.suites = append(asked.suites, r.Suite)
			}
		}
	}
	var models []string
	for _, norm := range run.Expected().Figures {
		if gpuModel.MatchString(norm.Model) && slices.Contains(asked.suites, norm.Suite) && norm.Suite != record.Fabric {
			models = append(models, norm.Model)
		}
	}
	onBus := map[string]bool{}
	for _, node := range surveyedNodes(run) {
		hasGPU[node.Host] = node.GPUs() != nil
		onBus[node.Host] = hasGPUsOnBus(node) || node.Bus != nil && node.Bus.GrantedBy != ""
	}
	// Where some nodes have one, the others are held to them.
	anyGPU := slices.Contains(slices.Collect(maps.Values(hasGPU)), true)
	if models == nil || anyGPU || len(hasGPU) == 0 || run.IsRetest() || !asked.hasEveryGPU() {
		return nil
	}
	summary := fmt.Sprintf("the expectations describe a GPU (%s), and the run has none", human.FirstFew(partition.Unique(models), 3))
	f := unplaced(record.Fail, belowExpected, summary, missingGPURemedy+" --device cpu tests the CPU alone on purpose.")
	for _, host := range slices.Sorted(maps.Keys(hasGPU)) {
		if !onBus[host] {
			f.At = append(f.At, record.Place{Host: host})
		}
	}
	f.Evidence = []string{human.Plural(len(models), "expected figure") + " could not be measured"}
	return []record.Finding{f}
}

// unmatched keeps a figure that fits nothing, or a GPU that no figure fits, from looking like an expectation that was met.
// It takes the subjects of the figures that were applied, and the devices that were held to any.
func (c census) unmatched(run record.Run, applied map[string]bool, held map[record.Place]bool) []record.Finding {
	// A retest leaves out most of what the file is for.
	partial := run.IsRetest()
	ran, expected, gated := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, norm := range run.Expected().Figures {
		expected[norm.Suite], gated[norm.Suite] = true, gated[norm.Suite] || applied[norm.Subject()]
	}
	var unheld []record.Place
	models := map[string]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Status == record.OK {
			ran[r.Suite], models[c.models[r.At]] = true, true
			if gated[r.Suite] && !held[r.At] && record.IsGPU(r.At.Device) && ofOneDevice(r) {
				unheld = append(unheld, r.At)
			}
		}
	}
	var evidence []string
	for _, suite := range slices.Sorted(maps.Keys(expected)) {
		if ran[suite] && !gated[suite] {
			evidence = append(evidence, fmt.Sprintf("no figure for %s has the model, the ranks, the sizes and the metric of a case that ran", suite))
		}
	}
	if unheld != nil {
		evidence = append(evidence, fmt.Sprintf("no figure was applied to %s, for being busy or of another model", placeList(partition.Unique(unheld))))
	}
	for i, norm := range run.Expected().Figures {
		if !partial && gated[norm.Suite] && models[norm.Model] && !applied[norm.Subject()] {
			evidence = append(evidence, fmt.Sprintf("figure %d matches nothing that was measured: %s of %s %s %s", i+1, norm.Metric, norm.Suite, norm.Case, norm.Impl))
		}
	}
	f := incomplete(unmatchedKind, "not everything was held to the expectations",
		"Write the file with `ridgeline init expect`, from a run with the same flags on the same models and number of nodes.")
	if f.Evidence = evidence; len(applied) == 0 && len(ran) > 0 && !partial {
		f.Level, f.Incomplete = record.Fail, false
		f.Summary = "the expectations match nothing that ran"
		f.Evidence = append(f.Evidence, "so none of them was checked")
	} else if evidence == nil {
		return nil
	}
	return []record.Finding{f}
}
