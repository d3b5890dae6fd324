package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// eventNouns name op.EventKinds.
var eventNouns = map[string]string{
	op.ECCCorrected: "corrected ECC error", op.ECCUncorrected: "uncorrected ECC error", op.RemappedRows: "remapped row",
	op.RemapFailures: "failed remapping", op.RetiredPages: "retired page", op.Xids: "Xid event",
}

// graveLine is a message that does not leave it open whether the fault was mended.
var graveLine = regexp.MustCompile(`(?i)\b(?:xid|uncorrect\w*|UE|fatal|exception|memory failure|fallen off)\b`)

func hasEvents(r *result.Record) bool {
	return r.Details[result.DetailKernelLog] != "" || slices.ContainsFunc(op.EventKinds, func(kind string) bool { return eventCount(r, kind) > 0 })
}

func eventCount(r *result.Record, kind string) int64 {
	if r.Details[kind] == "" {
		return 0
	}
	count, _ := strconv.ParseInt(r.Details[kind], 10, 64)
	return max(count, 0)
}

// eventFinding takes one device's records that have events. Errors that were all corrected are only a warning.
func eventFinding(run result.Run, records []result.Record) result.Finding {
	f := result.Finding{
		Level: result.Warn, Kind: "hardware-event", At: []result.Place{records[0].At}, Reproduce: reproduce(run, records[0]),
		Remedy: "No data was lost, but such errors often come before worse ones. Burn it in again, and have it serviced if they recur.",
	}
	grave, totals, lines := false, map[string]int64{}, 0
	for i := range records {
		r := &records[i]
		for _, kind := range op.EventKinds {
			count := eventCount(r, kind)
			if count == 0 {
				continue
			}
			totals[kind], grave = totals[kind]+count, grave || kind != op.ECCCorrected
			evidence := describe(*r) + ": " + human.Plural(count, eventNouns[kind])
			if codes := r.Details[result.DetailXidCodes]; kind == op.Xids && codes != "" {
				evidence += " (Xid " + strings.ReplaceAll(codes, ",", ", ") + ")"
			}
			f.Evidence = append(f.Evidence, evidence)
		}
		for line := range strings.Lines(r.Details[result.DetailKernelLog]) {
			lines, grave = lines+1, grave || graveLine.MatchString(line)
			f.Evidence = append(f.Evidence, describe(*r)+": the kernel logged "+strings.TrimSpace(line))
		}
	}
	var parts []string
	for _, kind := range op.EventKinds {
		if totals[kind] > 0 {
			parts = append(parts, human.Plural(totals[kind], eventNouns[kind]))
		}
	}
	if lines > 0 {
		parts = append(parts, human.Plural(lines, "fault")+" in the kernel's log")
	}
	f.Summary = fmt.Sprintf("%v had hardware events during the burn-in: %s", f.At[0], strings.Join(parts, ", "))
	if grave {
		f.Level = result.Fail
		f.Remedy = "Take it out of service. Reset it, which applies any remapping, and burn it in again; if the events recur, have it replaced."
	}
	return f
}
