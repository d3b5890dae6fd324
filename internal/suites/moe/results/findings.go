package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

const (
	// slowerThanDense is the least ratio of times that is worth a warning.
	slowerThanDense = 1.25
	// Under leastDenseElements a rank, both times are latency, and the dense call may fairly win by its single exchange.
	leastDenseElements = 1 << 20
)

// A slowDispatch is a dispatch that took longer than the fastest dense all-to-all of its configuration.
type slowDispatch struct{ sparse, dense record.Record }

func (d slowDispatch) ratio() float64 {
	return d.sparse.Metrics[record.TimeUS] / d.dense.Metrics[record.TimeUS]
}

// isSignificant reports whether the difference is beyond noise.
// It goes by the interval of the interleaved ratio, or else by the deviations, which are all that a published table has.
func (d slowDispatch) isSignificant() bool {
	if d.ratio() < slowerThanDense {
		return false
	}
	if high, interleaved := d.sparse.Metrics[SpeedupOverDense+"_high"]; interleaved {
		return high < 1
	}
	noise := math.Hypot(d.sparse.Metrics[record.TimeStdevUS], d.dense.Metrics[record.TimeStdevUS])
	return d.sparse.Metrics[record.TimeUS]-d.dense.Metrics[record.TimeUS] > 2*noise
}

// shouldBeatDense is true of real ranks, at a size where the dense call moves at least twice the bytes and they matter.
func shouldBeatDense(r record.Record) bool {
	p := record.ParamsAs[Params](&r)
	measured := r.Status == record.OK && record.TimeMetric.Of(&r) > 0
	sharesHardware := slices.Contains(r.Labels, record.LabelSharedGPU) || slices.Contains(r.Labels, record.LabelOversubscribed)
	isSparse := p.Experts >= 2*p.TopK
	isLarge := float64(p.Experts)*float64(p.Tokens)*float64(p.Hidden) >= leastDenseElements
	return measured && p.Ranks > 1 && !sharesHardware && isSparse && isLarge
}

func slowDispatches(records []record.Record) (found []slowDispatch) {
	var candidates []record.Record
	for i := range records {
		if records[i].Suite == Name && shouldBeatDense(records[i]) {
			candidates = append(candidates, records[i])
		}
	}
	for _, configuration := range partition.By(candidates, func(r record.Record) string { return fmt.Sprint(r.At, r.Params) }) {
		var d slowDispatch
		for _, r := range configuration {
			if r.Case == Dispatch {
				d.sparse = r
			} else if r.Case == AllToAll && (d.dense.Case == "" || r.Metrics[record.TimeUS] < d.dense.Metrics[record.TimeUS]) {
				d.dense = r
			}
		}
		if d.sparse.Case != "" && d.dense.Case != "" && d.isSignificant() {
			found = append(found, d)
		}
	}
	return found
}

// moeFindings has one for each job whose sparse dispatch loses to a dense all-to-all.
func moeFindings(run judge.Run) (findings []record.Finding) {
	ranks := func(d slowDispatch) string { return d.sparse.Params.Text(record.ParamRanks) }
	jobOf := func(d slowDispatch) string { return fmt.Sprint(d.sparse.At, ranks(d)) }
	for _, job := range partition.By(slowDispatches(run.Records), jobOf) {
		slices.SortStableFunc(job, func(a, b slowDispatch) int { return cmp.Compare(b.ratio(), a.ratio()) })
		f := record.Finding{
			Level: record.Warn, Kind: "sparse-slower-than-dense", At: []record.Place{}, Reproduce: run.Reproduce(job[0].sparse),
			Summary: fmt.Sprintf("moe at EP=%s: %s", ranks(job[0]), judge.Versus(record.TimeMetric,
				job[0].sparse.Metrics[record.TimeUS], "to dispatch", "dense all-to-all", job[0].dense.Metrics[record.TimeUS])),
			Remedy: "Per-message overhead dominates here, or one rank gets most of the rows. " +
				"Look at the messages and the imbalance, and at the latency of small messages with `ridgeline fabric`.",
		}
		for _, d := range job {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s, where the %s all-to-all takes %s", describeCase(d.sparse),
				human.Microseconds(d.sparse.Metrics[record.TimeUS]), d.dense.Impl, human.Microseconds(d.dense.Metrics[record.TimeUS])))
		}
		findings = append(findings, f)
	}
	return findings
}
