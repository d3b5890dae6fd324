package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file judges the Xids that a program, the driver or the card may each have caused, such as an engine's exception or a page fault.
// In a burn-in the program is ours, so they are not passed over.

// processKilledXid is logged when a program's work is cleaned up, which happens whenever a worker is ended.
const processKilledXid = 45

// withUnexplainedXids adds a finding for each GPU that had such an Xid, in place of the warning on its events.
// records are those that have Xids or lines of the kernel's log.
func withUnexplainedXids(run judge.Run, events []record.Finding, records []record.Record) []record.Finding {
	for _, own := range partition.By(records, func(r record.Record) record.Place { return r.At }) {
		f, found := unexplainedXidFinding(run, own)
		earlier := slices.IndexFunc(events, func(event record.Finding) bool { return slices.Contains(event.At, own[0].At) })
		switch {
		case !found:
		case earlier < 0:
			events = append(events, f)
		case events[earlier].Level != record.Fail:
			f.Evidence = append(f.Evidence, events[earlier].Evidence...)
			events[earlier] = f
		}
	}
	return events
}

// unexplainedXidFinding fails a GPU if an Xid stopped a load that another GPU of its model finished. Otherwise the run is incomplete.
// An Xid of a program ends that program, so if our loads went on, it was another job's.
func unexplainedXidFinding(run judge.Run, own []record.Record) (f record.Finding, found bool) {
	at := own[0].At
	stopped := stoppedLoad(run, at)
	var names []string
	for _, code := range unexplainedCodes(own) {
		if !kernellog.IsApplicationXid(code) || stopped != nil && code != processKilledXid {
			names = append(names, fmt.Sprint("Xid ", code))
		}
	}
	if names == nil {
		return f, false
	}
	xids := human.FirstFew(names, 4)
	f = record.Finding{
		Level: record.Fail, Kind: "hardware-event", At: []record.Place{at}, Reproduce: run.Reproduce(own[0]),
		Summary: fmt.Sprintf("%v: %s during the burn-in", at, xids),
		Remedy:  "Reset the GPU, and burn it in again with nothing else on it. If only this GPU has the Xid again, have it replaced.",
	}
	if stopped != nil {
		f.Summary = fmt.Sprintf("%v: %s stopped the burn-in", at, xids)
		f.Evidence = []string{describeCase(*stopped) + ": " + stopped.Reason}
	}
	// A copy also stops when the GPU at its other end fails.
	if stopped != nil && stopped.Case != BurnPeerCopy && finishedOnAPeer(run, stopped) {
		f.Evidence = append(f.Evidence, "another GPU of its model finished the same load")
		return f, true
	}
	f.Evidence = append(f.Evidence, "the card, the driver or Ridgeline's kernel may have caused it")
	return judge.AsIncomplete(f, f.Kind), true
}

// unexplainedCodes returns the codes of a GPU's Xids that are not known to be harmless.
// The kernel's line on an Xid says more than the bare code from NVML, so it takes that code's place.
func unexplainedCodes(own []record.Record) (codes []int) {
	logged := map[int]bool{}
	for i := range own {
		for line := range strings.Lines(own[i].Details[DetailKernelLog]) {
			xid, isXid := kernellog.ParseXid(line)
			if !isXid || xid.IsSwitch {
				continue
			}
			logged[xid.Code] = true
			if !kernellog.IsHarmless(xid, line) {
				codes = append(codes, xid.Code)
			}
		}
	}
	for i := range own {
		for _, code := range xidCodes(&own[i]) {
			if !logged[code] && !kernellog.IsHarmless(kernellog.XidEvent{Code: code}, "") {
				codes = append(codes, code)
			}
		}
	}
	return partition.Unique(codes)
}

// stoppedLoad returns the first load that a device stopped with an error, or nil.
func stoppedLoad(run judge.Run, at record.Place) *record.Record {
	for i := range run.Records {
		r := &run.Records[i]
		if r.At == at && r.Suite == Name && r.Status == record.Error && strings.HasPrefix(r.Reason, DeviceFailed) {
			return r
		}
	}
	return nil
}

// finishedOnAPeer reports whether another device of the same model finished a load.
func finishedOnAPeer(run judge.Run, load *record.Record) bool {
	models := judge.NewFleet(run).Models
	return slices.ContainsFunc(run.Records, func(r record.Record) bool {
		isSameLoad := r.Suite == Name && r.Case == load.Case
		return isSameLoad && r.Status == record.OK && r.At != load.At && models[r.At] == models[load.At]
	})
}
