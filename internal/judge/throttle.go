package judge

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file reports the devices whose clocks were lowered by heat or by their power supply.

// lastingShare is the share of a GPU's cases for which a slowdown must last to fail it.
const lastingShare = 0.5

// slowdownsOf returns the record's throttle reasons, except the power cap, which a healthy card also reaches under load.
func slowdownsOf(r *record.Record) []string {
	return measure.Slowdowns(r.ThrottleReasons())
}

// throttling has a finding for each device that heat or its power supply slowed. A brief slowdown is a warning.
func throttling(run Run) (findings []record.Finding) {
	slowed := map[record.Place]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; len(slowdownsOf(r)) > 0 {
			slowed[r.At] = true
		}
	}
	if len(slowed) == 0 {
		return nil
	}
	var records []*record.Record
	for i := range run.Records {
		if r := &run.Records[i]; slowed[r.At] && run.suites.isLocal(r.Suite) && r.Status != record.Skipped {
			records = append(records, r)
		}
	}
	for _, ofDevice := range partition.By(records, PlaceOf) {
		findings = append(findings, throttledDevice(run, ofDevice))
	}
	return findings
}

// A ThrottledTime averages the share of its time for which each of some records was slowed.
type ThrottledTime struct {
	// Sum adds up the shares. Records counts them, and Slowed those with a slowdown.
	Sum             float64
	Records, Slowed int
}

// Add counts one record.
func (t *ThrottledTime) Add(r *record.Record) {
	t.Records++
	if len(slowdownsOf(r)) == 0 {
		return
	}
	fraction, known := r.ThrottledShare()
	if !known {
		fraction = 1
	}
	t.Slowed++
	t.Sum += fraction
}

// Reaches reports whether the average is at least the share.
// One slowed record of several is not enough, since its fraction may be mostly the power cap's.
func (t ThrottledTime) Reaches(share float64) bool {
	return t.Slowed >= min(2, max(t.Records, 1)) && t.Sum >= share*float64(t.Records)
}

func throttledDevice(run Run, records []*record.Record) record.Finding {
	at := records[0].At
	f := record.Finding{
		Level: record.Warn, Kind: "throttled", At: []record.Place{at},
		Remedy: "Check its cooling and power cables; for a GPU, nvidia-smi -q -d PERFORMANCE,TEMPERATURE shows the same reasons.",
	}
	var allReasons []string
	for _, r := range records {
		reasons := slowdownsOf(r)
		if len(reasons) == 0 {
			continue
		}
		if f.Evidence == nil {
			f.Reproduce = run.Reproduce(*r)
		}
		f.Evidence = append(f.Evidence, run.Describe(*r)+": "+strings.Join(reasons, ", "))
		allReasons = append(allReasons, reasons...)
	}
	slices.Sort(allReasons)
	f.Summary = Summary(f.At, "%d of %s throttled by %s",
		len(f.Evidence), human.Plural(len(records), "measurement"), strings.Join(slices.Compact(allReasons), ", "))
	if isThrottled(run, records) {
		f.Level = record.Fail
	}
	return f
}

// isThrottled takes one device's records, and reports whether a slowdown lasted long enough to fail it.
func isThrottled(run Run, records []*record.Record) bool {
	var pooled ThrottledTime
	for _, ofSuite := range partition.By(records, func(r *record.Record) string { return r.Suite }) {
		if ownRule := run.suite(ofSuite[0].Suite).IsThrottled; ownRule != nil {
			if ownRule(ofSuite) {
				return true
			}
			continue
		}
		for _, r := range ofSuite {
			pooled.Add(r)
		}
	}
	return run.IsGPU(records[0].At.Device) && pooled.Slowed > 1 && pooled.Reaches(lastingShare)
}
