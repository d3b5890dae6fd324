package judge

import (
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// missingCases names the GPUs that have results in a suite, and none for a case that another GPU of their model has.
// A retest and a run that was cut short are partial by their nature. So is a node that was lost, which has its own finding.
func missingCases(run Run) (findings []record.Finding) {
	if run.IsRetest() || run.Unfinished() {
		return nil
	}
	type modelSuite struct{ model, suite string }
	fleet := NewFleet(run)
	ofModel := map[modelSuite]map[string]bool{}
	ofDevice := map[suitePlace]map[string]bool{}
	var devices []suitePlace
	lost := map[string]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Case == record.Unreachable {
			lost[r.At.Host] = true
		}
		counts := run.ofOneDevice(r) || matches(run.suite(r.Suite).IsLoad, r)
		if r.Status == record.Skipped || !counts || !run.IsGPU(r.At.Device) {
			continue
		}
		device := suitePlace{suite: r.Suite, at: r.At}
		if ofDevice[device] == nil {
			ofDevice[device] = map[string]bool{}
			devices = append(devices, device)
		}
		ofDevice[device][r.Case] = true
		model := modelSuite{fleet.Models[r.At], r.Suite}
		if ofModel[model] == nil {
			ofModel[model] = map[string]bool{}
		}
		if r.Status == record.OK {
			ofModel[model][r.Case] = true
		}
	}
	devices = slices.DeleteFunc(devices, func(device suitePlace) bool { return lost[device.at.Host] })
	missing := func(device suitePlace) string {
		wanted := slices.Sorted(maps.Keys(ofModel[modelSuite{fleet.Models[device.at], device.suite}]))
		absent := partition.Filter(wanted, func(name string) bool { return !ofDevice[device][name] })
		if len(absent) == 0 {
			return ""
		}
		return device.suite + "'s " + strings.Join(absent, ", ")
	}
	for _, same := range partition.By(devices, missing) {
		if missing(same[0]) == "" {
			continue
		}
		places := Map(same, func(device suitePlace) record.Place { return device.at })
		f := Incomplete(KindUntested, Summary(places, "no result for %s", missing(same[0])), "Run it again.")
		f.Evidence = []string{"other GPUs of the same model have one"}
		f.Affects = places
		findings = append(findings, f)
	}
	return findings
}
