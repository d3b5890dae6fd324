package judge

import (
	"fmt"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A slowdown fails a device once it has lasted for this share of its burn-in, or of a GPU's other cases.
const lastingInBurnIn, lastingInCases = 0.25, 0.5

// slowdownsOf are the record's throttle reasons, but for the power cap that a healthy card shows under load.
func slowdownsOf(r *record.Record) []string {
	return measure.Slowdowns(strings.Split(r.Details[record.DetailThrottle], ","))
}

// throttling has a finding for each device that heat or its power supply slowed. A brief slowdown is a warning.
func throttling(run record.Run) (findings []record.Finding) {
	slowed := map[record.Place]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Details[record.DetailThrottle] != "" && len(slowdownsOf(r)) > 0 {
			slowed[r.At] = true
		}
	}
	var records []*record.Record
	for i := 0; len(slowed) > 0 && i < len(run.Records); i++ {
		if r := &run.Records[i]; slowed[r.At] && isDeviceSuite(r.Suite) && r.Status != record.Skipped {
			records = append(records, r)
		}
	}
	for _, ofDevice := range partition.By(records, recordPlace) {
		findings = append(findings, throttledDevice(run, ofDevice))
	}
	return findings
}

// A timeShare averages the share of its time for which each of some records was slowed.
type timeShare struct {
	sum             float64
	records, slowed int
}

func (t *timeShare) add(r *record.Record) {
	t.records++
	if len(slowdownsOf(r)) == 0 {
		return
	}
	fraction, known := r.Metrics[record.ThrottledFraction]
	if !known {
		fraction = 1
	}
	t.slowed++
	t.sum += fraction
}

// reaches does not go by one record of several, whose fraction may be mostly the power cap's.
func (t timeShare) reaches(share float64) bool {
	return t.slowed >= min(2, max(t.records, 1)) && t.sum >= share*float64(t.records)
}

func throttledDevice(run record.Run, records []*record.Record) record.Finding {
	at := records[0].At
	f := record.Finding{
		Level: record.Warn, Kind: "throttled", At: []record.Place{at},
		Summary: fmt.Sprintf("%v was briefly slowed by heat or by its power supply", at),
		Remedy:  "Check its cooling and power cables; for a GPU, nvidia-smi -q -d PERFORMANCE,TEMPERATURE shows the same reasons.",
	}
	var windows, loads, cases timeShare
	for _, r := range records {
		switch {
		case r.IsWindow():
			windows.add(r)
		case r.Load() != "":
			loads.add(r)
		case r.Suite != record.BurnIn:
			cases.add(r)
		}
		if reasons := slowdownsOf(r); len(reasons) > 0 {
			if f.Evidence == nil {
				f.Reproduce = reproduce(run, *r)
			}
			f.Evidence = append(f.Evidence, describe(*r)+": "+strings.Join(reasons, ", "))
		}
	}
	inBurnIn := windows.reaches(lastingInBurnIn) || windows.records == 0 && loads.slowed > 0 && loads.sum >= lastingInBurnIn*float64(loads.records)
	inCases := record.IsGPU(at.Device) && cases.slowed > 1 && cases.reaches(lastingInCases)
	if inBurnIn || inCases {
		f.Level = record.Fail
		f.Summary = fmt.Sprintf("%v is held back by heat or by its power supply", at)
	}
	return f
}
