package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A load is long enough to count by itself. Under a power cap healthy GPUs differ by several percent,
// and CPUs of one model differ in their memory and their settings too.
const failingGPULoad, failingCPULoad = 0.85, 0.5

func describeBurnIn(r record.Record) string {
	if r.Case == record.Window {
		return fmt.Sprintf("burn-in %s, window %s", r.Load(), r.Params.Text(record.ParamWindow))
	}
	return "burn-in " + r.Case
}

// burnIn is the command for the record's host.
func (c *commandLine) burnIn(r record.Record) {
	c.text = "ridgeline run --suite " + record.BurnIn
	length, _ := time.ParseDuration(r.Params.Text(record.ParamSeconds) + "s")
	c.flag("burn-in", cmp.Or(length, 10*time.Minute).String())
	c.flag("device", r.At.Device)
}

// burnInFindings leaves corruption and throttling to the rules that hold for every suite.
func burnInFindings(run record.Run) (findings []record.Finding) {
	var loads, eventful []record.Record
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.BurnIn {
			continue
		}
		if r.Case == r.Load() {
			loads = append(loads, *r)
		}
		if hasEvents(r) {
			eventful = append(eventful, *r)
		}
	}
	for _, records := range partition.By(eventful, func(r record.Record) record.Place { return r.At }) {
		findings = append(findings, eventFinding(run, records))
	}
	run.Records = loads
	for _, f := range busy.apply(run) {
		// A CPU always has other users. Where they were enough to void its burn-in, its record is an error.
		if record.IsGPU(f.At[0].Device) {
			f = asIncomplete(f, f.Kind)
		}
		findings = append(findings, f)
	}
	return append(findings, slowLoads(run)...)
}

const busyRemedy = "Stop the other work, or take the node out of the scheduler, and measure again. nvidia-smi and top show what is running."

var busy = rule{
	level: record.Warn, kind: "busy",
	objection: func(r *record.Record) string { return r.Details[record.DetailBusy] },
	summary:   "was busy with someone else's work, so its speed was not judged",
	remedy:    busyRemedy,
}

func (c census) isComparableLoad(r *record.Record) bool {
	return r.Suite == record.BurnIn && r.Case == r.Load() && c.isComparable(r.At) && !c.busy[r.At]
}

// slowLoads names the devices that were slower than their peers in a burn-in.
func slowLoads(run record.Run) (findings []record.Finding) {
	c := newCensus(run)
	var slow []shortfall
	for _, group := range c.baselines(run, c.isComparableLoad) {
		slow = append(slow, c.shortfalls(group)...)
	}
	// A baseline that only one device set is no standard if that device is slow in the other load.
	slowDevices := partition.By(slow, shortfall.place)
	eachOthers := len(slowDevices) == 2 && len(partition.Keys(run.Records, func(r record.Record) record.Place { return r.At })) == 2
	for _, ofDevice := range slowDevices {
		f := slowLoad(run, ofDevice)
		gross := slices.ContainsFunc(ofDevice, func(s shortfall) bool { return s.share() < grossShare })
		if eachOthers && f.Level == record.Fail && !gross && !ofDevice[0].inherited {
			f = asIncomplete(f, "unconfirmed")
		}
		findings = append(findings, f)
	}
	return findings
}

// slowLoad takes one device's shortfalls.
func slowLoad(run record.Run, slow []shortfall) record.Finding {
	worst := slices.MinFunc(slow, func(a, b shortfall) int { return cmp.Compare(a.share(), b.share()) })
	// It takes the device's siblings to show it again.
	siblings := *worst.Record
	siblings.At.Device = kindOf(worst.At.Device)
	f := record.Finding{
		Level: record.Warn, Kind: blame.Device, At: []record.Place{worst.At}, Evidence: each(slow, shortfall.evidence),
		Summary:   fmt.Sprintf("%v is slower than its peers under load: %s of their baseline", worst.At, human.Percent(worst.share())),
		Remedy:    "Compare its clock, power and temperature with theirs in the report. Check its cooling; if it is slow and cool, have it replaced.",
		Reproduce: reproduce(run, siblings),
	}
	failing := failingGPULoad
	if worst.At.Device == record.CPU {
		failing = failingCPULoad
	}
	switch {
	case slices.ContainsFunc(slow, func(s shortfall) bool { return s.share() < failing && !s.isExcused() }):
		f.Level = record.Fail
	case worst.share() < failing:
		f = excused(f, slow)
	}
	return f
}
