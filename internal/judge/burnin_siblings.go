package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

const (
	// Under a power cap, healthy GPUs of one model differ by several percent.
	slowGPU, badGPU = 0.9, 0.8
	// CPUs of one model differ in their memory and their settings too, so a slow one is never more than a warning.
	slowCPU = 0.8
)

// A lag is a load that ran slower than on the device's siblings.
type lag struct {
	result.Record
	// usual is the rate of the middle one of the devices that were compared, this one included; of two, the faster's.
	usual    float64
	compared int
	// limited is set where only the siblings that may draw more power were faster.
	limited bool
}

func burnRate(r result.Record) float64 {
	metric, _ := result.RateOf(r.Case)
	return r.Metrics[metric]
}

// laggards takes a run of the loads' own records.
func laggards(run result.Run) (findings []result.Finding) {
	wasBusy := map[result.Place]bool{}
	for _, r := range run.Records {
		wasBusy[r.At] = wasBusy[r.At] || slices.Contains(r.Labels, result.LabelBusy)
	}
	comparable := slices.DeleteFunc(slices.Clone(run.Records), func(r result.Record) bool {
		return r.Status != result.OK || wasBusy[r.At] || r.Details[result.DetailModel] == "" || !(burnRate(r) > 0)
	})
	var lags []lag
	for _, siblings := range partition.By(comparable, func(r result.Record) [5]string {
		return [5]string{r.Case, r.Details[result.DetailModel], r.Variant, r.Params.Text("threads"), r.Params.Text(result.ParamSeconds)}
	}) {
		lags = append(lags, lagsAmong(siblings)...)
	}
	for _, ofDevice := range partition.By(lags, func(l lag) result.Place { return l.At }) {
		findings = append(findings, lagFinding(run, ofDevice))
	}
	return findings
}

// lagsAmong blames a device only beside those whose power limit is no higher. An unknown limit counts as 0.
func lagsAmong(siblings []result.Record) (lags []lag) {
	limit := func(r result.Record) float64 { return r.Metrics[result.PowerLimitW] }
	slices.SortStableFunc(siblings, func(a, b result.Record) int { return cmp.Compare(burnRate(a), burnRate(b)) })
	middle := func(records []result.Record) float64 { return burnRate(records[len(records)/2]) }
	for _, alike := range partition.By(siblings, limit) {
		// Those of its own limit are the best measure. A device that has none is held to those with less.
		peers := alike
		if len(alike) == 1 {
			peers = slices.DeleteFunc(slices.Clone(siblings), func(r result.Record) bool { return limit(r) > limit(alike[0]) })
		}
		for _, r := range alike {
			slow := slowGPU
			if r.At.Device == op.CPU {
				slow = slowCPU
			}
			usual := siblings[len(siblings)/2]
			if burnRate(r) < slow*middle(peers) {
				lags = append(lags, lag{r, middle(peers), len(peers), false})
			} else if burnRate(r) < slow*burnRate(usual) && limit(r) > 0 && limit(r) < limit(usual) {
				lags = append(lags, lag{r, burnRate(usual), len(siblings), true})
			}
		}
	}
	return lags
}

// lagFinding takes one device's lags.
func lagFinding(run result.Run, lags []lag) result.Finding {
	first := lags[0].Record
	f := result.Finding{
		Level: result.Warn, Kind: blame.Device, At: []result.Place{first.At},
		Summary: fmt.Sprintf("%v is slower than the others of its model", first.At),
		Remedy:  "Compare its clock, power and temperature with theirs in the report. Check its cooling; if it is slow and cool, have it replaced.",
	}
	neighboured := false
	for _, l := range lags {
		_, unit := result.RateOf(l.Case)
		share, whose := burnRate(l.Record)/l.usual, fmt.Sprintf("the median of %d", l.compared)
		if l.compared == 2 {
			whose = "its only sibling's"
		}
		evidence := fmt.Sprintf("%s: %s, which is %s of %s, %s", describe(l.Record), human.SI(burnRate(l.Record)*1e9, unit), human.Percent(share), whose, human.SI(l.usual*1e9, unit))
		if l.limited {
			evidence += fmt.Sprintf(", at a power limit of %.0f W", l.Metrics[result.PowerLimitW])
		}
		f.Evidence, neighboured = append(f.Evidence, evidence), neighboured || l.Details[result.DetailNeighbours] != ""
		if share < badGPU && l.compared > 2 && !l.limited && l.At.Device != op.CPU {
			f.Level = result.Fail
		}
	}
	switch {
	case neighboured:
		f.Level, f.Kind, f.Remedy = result.Warn, "busy", busyRemedy
		f.Summary = fmt.Sprintf("%v was shared with another process, which may be what slowed it", first.At)
	case !slices.ContainsFunc(lags, func(l lag) bool { return !l.limited }):
		f.Kind, f.Remedy = "differs", "If that is not meant, raise it: nvidia-smi -q -d POWER shows the limits."
		f.Summary = fmt.Sprintf("%v has a lower power limit than the others of its model, which would explain its lower rate", first.At)
	}
	// It takes the siblings to show it again.
	first.At.Device, _, _ = strings.Cut(first.At.Device, ":")
	f.Reproduce = reproduce(run, first)
	return f
}
