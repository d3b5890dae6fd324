package results

import (
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// distanceFindings reports slow copies between a GPU and the host, slow copies between GPUs, and busy devices.
func distanceFindings(run judge.Run) []record.Finding {
	var busy []record.Record
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != Name || r.Status != record.OK {
			continue
		}
		if r.Details[record.DetailBusy] != "" {
			busy = append(busy, *r)
		}
	}
	copies := hostCopies(run, run.Models())
	findings := slices.Concat(hostCopyFindings(run, copies), pairFindings(run, copies))
	run.Records = busy
	return append(findings, busyRule.Apply(run)...)
}

const busyRemedy = "Stop the other work, and measure again. nvidia-smi and top show what is running."

// busyRule warns of a CPU that had other users. A busy GPU's records are errors instead.
var busyRule = judge.Rule{
	Level: record.Warn, Kind: "busy",
	Violation: func(r *record.Record) string { return r.Details[record.DetailBusy] },
	Symptom:   judge.BusySymptom,
	Remedy:    busyRemedy,
}

// asBusyLink keeps a slow link from being blamed on the hardware, where another process may have been copying too.
func asBusyLink(f record.Finding) record.Finding { return asUnjudgedLink(f, judge.SharedGPU) }

// asNoisyLink keeps a slow link from being blamed on the hardware, where its interval reaches an acceptable rate.
func asNoisyLink(f record.Finding) record.Finding { return asUnjudgedLink(f, " (too noisy to tell)") }

// asUnjudgedLink makes a finding incomplete, and ends its summary with the reason.
func asUnjudgedLink(f record.Finding, reason string) record.Finding {
	f.Level = record.Warn
	f.Incomplete = true
	f.Kind = "busy"
	f.Remedy = busyRemedy
	f.Summary += reason
	return f
}

// bestRate is the top of the interval of a copy's GB/s.
func bestRate(r *record.Record) float64 {
	m := metricsOf(r)
	if m.TimeUSLow > 0 && m.TimeUSLow < m.TimeUS {
		return m.GBytes * m.TimeUS / m.TimeUSLow
	}
	return m.GBytes
}
