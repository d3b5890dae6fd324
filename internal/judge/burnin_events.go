package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// eventNouns name device.EventKinds.
var eventNouns = map[string]string{
	device.ECCCorrected: "corrected ECC error", device.ECCUncorrected: "uncorrected ECC error", device.RemappedRows: "remapped row",
	device.RemapFailures: "failed remapping", device.RetiredPages: "retired page", device.Xids: "Xid event",
}

// graveLine is a message that does not leave it open whether the fault was mended.
var graveLine = regexp.MustCompile(`(?i)\b(?:xid|uncorrect\w*|UE|fatal|exception|memory failure|fallen off)\b`)

func hasEvents(r *record.Record) bool {
	return r.Details[record.DetailKernelLog] != "" || slices.ContainsFunc(device.EventKinds, func(kind string) bool { return eventCount(r, kind) > 0 })
}

func eventCount(r *record.Record, kind string) int64 {
	if r.Details[kind] == "" {
		return 0
	}
	count, _ := strconv.ParseInt(r.Details[kind], 10, 64)
	return max(count, 0)
}

// eventFinding takes one device's records that have events. Errors that were all corrected are only a warning.
func eventFinding(run record.Run, records []record.Record) record.Finding {
	f := record.Finding{
		Level: record.Warn, Kind: "hardware-event", At: []record.Place{records[0].At}, Reproduce: reproduce(run, records[0]),
		Remedy: "No data was lost, but such errors often come before worse ones. Burn it in again, and have it serviced if they recur.",
	}
	grave, totals, lines := false, map[string]int64{}, 0
	for i := range records {
		r := &records[i]
		for _, kind := range device.EventKinds {
			count := eventCount(r, kind)
			if count == 0 {
				continue
			}
			totals[kind], grave = totals[kind]+count, grave || kind != device.ECCCorrected
			evidence := describe(*r) + ": " + human.Plural(count, eventNouns[kind])
			if codes := r.Details[record.DetailXidCodes]; kind == device.Xids && codes != "" {
				evidence += " (Xid " + strings.ReplaceAll(codes, ",", ", ") + ")"
			}
			f.Evidence = append(f.Evidence, evidence)
		}
		for line := range strings.Lines(r.Details[record.DetailKernelLog]) {
			lines, grave = lines+1, grave || graveLine.MatchString(line)
			f.Evidence = append(f.Evidence, describe(*r)+": the kernel logged "+strings.TrimSpace(line))
		}
	}
	var parts []string
	for _, kind := range device.EventKinds {
		if totals[kind] > 0 {
			parts = append(parts, human.Plural(totals[kind], eventNouns[kind]))
		}
	}
	if lines > 0 {
		parts = append(parts, human.Plural(lines, "fault")+" in the kernel's log")
	}
	f.Summary = fmt.Sprintf("%v had hardware events during the burn-in: %s", f.At[0], strings.Join(parts, ", "))
	if grave {
		f.Level = record.Fail
		f.Remedy = "Take it out of service. Reset it, which applies any remapping, and burn it in again; if the events recur, have it replaced."
	}
	return f
}
