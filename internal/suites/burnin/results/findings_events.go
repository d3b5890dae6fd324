package results

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file reports the hardware events of a burn-in: ECC errors, remapped rows, Xids, and faults in the kernel's log.

// deviceFault matches a line of the kernel's log that reports a fault, and does not say that it was uncorrected.
var deviceFault = regexp.MustCompile(`(?i)\b(?:xid|exception|fallen off)\b`)

// isFailingLine reports whether a line of the kernel's log fails the device.
func isFailingLine(line string) bool {
	if xid, isXid := kernellog.ParseXid(line); isXid && !xid.IsSwitch {
		return kernellog.HardwareFault(xid, line) != ""
	}
	return kernellog.IsUncorrected(line) || deviceFault.MatchString(line)
}

// xidCodes returns the codes of the Xids that NVML reported during a record's measurement.
func xidCodes(r *record.Record) (codes []int) {
	for text := range strings.SplitSeq(r.Details[DetailXidCodes], ",") {
		if code, err := strconv.Atoi(text); err == nil {
			codes = append(codes, code)
		}
	}
	return codes
}

// isFailingEvent reports whether a record's events of one kind fail the device. Xids whose codes are unknown do.
func isFailingEvent(r *record.Record, kind string) bool {
	if kind != xidEvents {
		return kind != correctedECCEvents
	}
	isFault := func(code int) bool { return kernellog.HardwareFault(kernellog.XidEvent{Code: code}, "") != "" }
	codes := xidCodes(r)
	return codes == nil || slices.ContainsFunc(codes, isFault)
}

func hasEvents(r *record.Record) bool {
	occurred := func(kind string) bool { return eventCount(r, kind) > 0 }
	return loggedFaults(r) != nil || slices.ContainsFunc(eventKeys, occurred)
}

// loggedFaults returns a record's lines of the kernel's log, less the Xids that a program caused.
func loggedFaults(r *record.Record) (lines []string) {
	for line := range strings.Lines(r.Details[DetailKernelLog]) {
		xid, isXid := kernellog.ParseXid(line)
		if !isXid || xid.IsSwitch || !kernellog.IsApplicationXid(xid.Code) {
			lines = append(lines, line)
		}
	}
	return lines
}

// hasOnlyApplicationXids reports whether programs caused all of a record's Xids, as another job on the card may.
func hasOnlyApplicationXids(r *record.Record) bool {
	codes := xidCodes(r)
	return codes != nil && !slices.ContainsFunc(codes, func(code int) bool { return !kernellog.IsApplicationXid(code) })
}

func eventCount(r *record.Record, kind string) int64 {
	if r.Details[kind] == "" || kind == xidEvents && hasOnlyApplicationXids(r) {
		return 0
	}
	count, _ := strconv.ParseInt(r.Details[kind], 10, 64)
	return max(count, 0)
}

// eventFinding takes one device's records that have events. Errors that were all corrected are only a warning.
func eventFinding(run judge.Run, records []record.Record) record.Finding {
	f := record.Finding{
		Level: record.Warn, Kind: "hardware-event", At: []record.Place{records[0].At}, Reproduce: run.Reproduce(records[0]),
		Remedy: "No data was lost, but such errors often come before worse ones. Burn it in again, and have it serviced if they recur.",
	}
	uncorrected := false
	totals := map[string]int64{}
	var codes []int
	var logged []string
	for i := range records {
		r := &records[i]
		codes = append(codes, xidCodes(r)...)
		for _, kind := range eventKeys {
			count := eventCount(r, kind)
			if count == 0 {
				continue
			}
			totals[kind] += count
			uncorrected = uncorrected || isFailingEvent(r, kind)
			evidence := describeCase(*r) + ": " + human.Plural(count, eventNouns[kind])
			if codes := r.Details[DetailXidCodes]; kind == xidEvents && codes != "" {
				evidence += " (Xid " + strings.ReplaceAll(codes, ",", ", ") + ")"
			}
			f.Evidence = append(f.Evidence, evidence)
		}
		for _, line := range loggedFaults(r) {
			logged = append(logged, kernellog.Describe(line))
			uncorrected = uncorrected || isFailingLine(line)
			f.Evidence = append(f.Evidence, describeCase(*r)+": the kernel logged "+strings.TrimSpace(line))
		}
	}
	f.Summary = judge.Summary(f.At, "%s during the burn-in", eventList(totals, codes, logged))
	if uncorrected {
		f.Level = record.Fail
		f.Remedy = "Take it out of service. Reset it, which applies any remapping, and burn it in again; if the events recur, have it replaced."
	}
	return f
}

// eventList words a device's events, given their totals by kind, its Xids' codes, and the names of the faults that the kernel logged.
func eventList(totals map[string]int64, codes []int, logged []string) string {
	var events []string
	for _, kind := range eventKeys {
		switch {
		case totals[kind] == 0:
		case kind == xidEvents && codes != nil:
			events = append(events, judge.Map(codes, func(code int) string { return fmt.Sprint("Xid ", code) })...)
		default:
			events = append(events, human.Plural(totals[kind], eventNouns[kind]))
		}
	}
	return human.FirstFew(partition.Unique(append(events, logged...)), 4)
}
