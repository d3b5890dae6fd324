package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A device fails if its rate in a load is under this share of its peers'. One load is long enough to need no confirmation.
// The shares are low because healthy GPUs differ by several percent under a power cap, and CPUs also in their memory and settings.
const failingGPULoad, failingCPULoad = 0.85, 0.5

// burnInFindings reports hardware events, busy devices and slow loads.
// Corruption and throttling are left to the rules that hold for every suite.
func burnInFindings(run judge.Run) (findings []record.Finding) {
	var loads, withEvents, withXids []record.Record
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != Name {
			continue
		}
		if IsWholeLoad(r) {
			loads = append(loads, *r)
		}
		if hasEvents(r) {
			withEvents = append(withEvents, *r)
		}
		if r.Details[DetailXidCodes] != "" || r.Details[DetailKernelLog] != "" {
			withXids = append(withXids, *r)
		}
	}
	for _, records := range partition.By(withEvents, func(r record.Record) record.Place { return r.At }) {
		findings = append(findings, eventFinding(run, records))
	}
	findings = withUnexplainedXids(run, findings, withXids)
	run.Records = loads
	for _, f := range busyRule.Apply(run) {
		// A CPU always has other users. Where they were enough to void its burn-in, its record is an error.
		if run.IsGPU(f.At[0].Device) {
			f = judge.AsIncomplete(f, f.Kind)
		}
		findings = append(findings, f)
	}
	slow := slowLoads(run)
	return slices.Concat(findings, slow, loadsBelowFloor(run, slow), slowCopies(run))
}

var busyRule = judge.Rule{
	Level: record.Warn, Kind: "busy",
	Violation: func(r *record.Record) string { return r.Details[record.DetailBusy] },
	Symptom:   judge.BusySymptom,
	Remedy:    judge.BusyRemedy,
}

// slowLoads names the devices that were slower than their peers in a burn-in.
func slowLoads(run judge.Run) (findings []record.Finding) {
	slowDevices := partition.By(judge.NewFleet(run).LoadShortfalls(), judge.Shortfall.Place)
	for _, ofDevice := range slowDevices {
		findings = append(findings, slowLoad(run, ofDevice))
	}
	devices := partition.Keys(run.Records, func(r record.Record) record.Place { return r.At })
	failures := partition.Filter(findings, func(f record.Finding) bool { return f.Level == record.Fail })
	if len(devices) != 2 || len(failures) != 2 {
		return findings
	}
	// There are only two devices, and each is slower than the other in some load, so neither can serve as the standard.
	for i, ofDevice := range slowDevices {
		gross := slices.ContainsFunc(ofDevice, func(s judge.Shortfall) bool { return s.Share() < judge.GrossShare })
		if !gross && !ofDevice[0].Inherited {
			findings[i] = judge.AsIncomplete(findings[i], "unconfirmed")
			findings[i].Summary += judge.Unconfirmed
		}
	}
	return findings
}

// slowLoad returns the finding on one device's shortfalls.
func slowLoad(run judge.Run, slow []judge.Shortfall) record.Finding {
	worst := slices.MinFunc(slow, func(a, b judge.Shortfall) int { return cmp.Compare(a.Share(), b.Share()) })
	f := record.Finding{
		Level: record.Warn, Kind: blame.Device, At: []record.Place{worst.At}, Evidence: judge.Map(slow, judge.Shortfall.Evidence),
		Summary: fmt.Sprintf("%v: %s", worst.At, worst.VersusPeers()),
		Remedy: "Compare its clock, power and temperature with theirs in the report. " +
			"Check its cooling; if it is slow and cool, have it replaced.",
		Reproduce: reproduceOnNode(run, *worst.Record),
	}
	failing := failingGPULoad
	if worst.At.Device == record.CPU {
		failing = failingCPULoad
	}
	switch {
	case slices.ContainsFunc(slow, func(s judge.Shortfall) bool { return s.Share() < failing && !s.IsExcused() }):
		f.Level = record.Fail
	case worst.Share() < failing:
		f = judge.Excused(f, slow)
	}
	return f
}
