package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
	"ridgeline/internal/shell"
)

const (
	// slowerThanDense is the least ratio of times that is worth a warning.
	slowerThanDense = 1.25
	// Under leastDenseElements a rank, both times are latency, and the dense call may fairly win by its single exchange.
	leastDenseElements = 1 << 20
)

func describeMoE(r result.Record) string {
	name, text := r.Case, r.Params.Text
	if r.Case == result.AllToAll {
		name += " " + r.Impl
	}
	tokens, known := r.Params.Int(result.ParamTokens)
	if !known {
		return name
	}
	return fmt.Sprintf("%s of %s of (%s, %s, %s) at EP=%s DP=%s", name, human.Plural(tokens, "token"),
		text(result.ParamExperts), text(result.ParamTopK), text(result.ParamHidden), text(result.ParamRanks), text(result.ParamDP))
}

func (c *commandLine) moe(r result.Record, manifest *result.Manifest) {
	for _, word := range strings.Fields(r.Details[result.DetailCommand]) {
		c.text += " " + shell.Word(word)
	}
	c.flag("ep", r.Params.Text(result.ParamRanks))
	for _, param := range []string{
		result.ParamDP, result.ParamNodeRanks, result.ParamExperts, result.ParamTopK, result.ParamHidden, result.ParamTokens,
		result.ParamInDType, result.ParamExpertDType, result.ParamOutDType, result.ParamRouting, result.ParamMaxNodes, result.ParamCapacity,
	} {
		c.flag(strings.ReplaceAll(param, "_", "-"), r.Params.Text(param))
	}
	if r.Params.Text(result.ParamGraph) == "true" {
		c.text += " --graph"
	}
	c.allHosts(manifest)
	c.repeat(manifest, "ssh-config", "agent-binary", "env", "interface")
}

// A defeat is a dispatch that took longer than the fastest dense all-to-all of its configuration.
type defeat struct{ sparse, dense result.Record }

func (d defeat) ratio() float64 {
	return d.sparse.Metrics[result.TimeUS] / d.dense.Metrics[result.TimeUS]
}

// measurable goes by the interval of the interleaved ratio, or else by the deviations, which is all that a published table has.
func (d defeat) measurable() bool {
	if d.ratio() < slowerThanDense {
		return false
	} else if high, interleaved := d.sparse.Metrics[result.SpeedupOverDense+"_high"]; interleaved {
		return high < 1
	}
	noise := math.Hypot(d.sparse.Metrics[result.TimeStdevUS], d.dense.Metrics[result.TimeStdevUS])
	return d.sparse.Metrics[result.TimeUS]-d.dense.Metrics[result.TimeUS] > 2*noise
}

// shouldBeatDense is true of real ranks, at a size where the dense call moves at least twice the bytes and they matter.
func shouldBeatDense(r result.Record) bool {
	param := func(name string) float64 {
		n, _ := r.Params.Int(name)
		return float64(n)
	}
	return r.Status == result.OK && r.Metrics[result.TimeUS] > 0 && param(result.ParamRanks) > 1 &&
		!slices.Contains(r.Labels, result.LabelSharedGPU) && !slices.Contains(r.Labels, result.LabelOversubscribed) &&
		param(result.ParamExperts) >= 2*param(result.ParamTopK) &&
		param(result.ParamExperts)*param(result.ParamTokens)*param(result.ParamHidden) >= leastDenseElements
}

func defeats(records []result.Record) (found []defeat) {
	var fair []result.Record
	for i := range records {
		if records[i].Suite == result.MoE && shouldBeatDense(records[i]) {
			fair = append(fair, records[i])
		}
	}
	for _, configuration := range partition.By(fair, func(r result.Record) string { return fmt.Sprint(r.At, r.Params) }) {
		var d defeat
		for _, r := range configuration {
			if r.Case == result.Dispatch {
				d.sparse = r
			} else if r.Case == result.AllToAll && (d.dense.Case == "" || r.Metrics[result.TimeUS] < d.dense.Metrics[result.TimeUS]) {
				d.dense = r
			}
		}
		if d.sparse.Case != "" && d.dense.Case != "" && d.measurable() {
			found = append(found, d)
		}
	}
	return found
}

// moeFindings has one for each job whose sparse dispatch loses to a dense all-to-all.
func moeFindings(run result.Run) (findings []result.Finding) {
	ranks := func(d defeat) string { return d.sparse.Params.Text(result.ParamRanks) }
	for _, job := range partition.By(defeats(run.Records), func(d defeat) string { return fmt.Sprint(d.sparse.At, ranks(d)) }) {
		slices.SortStableFunc(job, func(a, b defeat) int { return cmp.Compare(b.ratio(), a.ratio()) })
		f := result.Finding{
			Level: result.Warn, Kind: "sparse-slower-than-dense", At: []result.Place{}, Reproduce: reproduce(run, job[0].sparse),
			Summary: fmt.Sprintf("at EP=%s, dispatch takes up to %s times as long as a dense all-to-all that moves more bytes", ranks(job[0]), human.Figure(job[0].ratio())),
			Remedy: "Each message costs more here than its bytes do, or one rank gets most of the rows. " +
				"Look at the messages and the imbalance, and at the latency of small messages with `ridgeline fabric`.",
		}
		for _, d := range job {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s, where the %s all-to-all takes %s", describeMoE(d.sparse),
				human.Microseconds(d.sparse.Metrics[result.TimeUS]), d.dense.Impl, human.Microseconds(d.dense.Metrics[result.TimeUS])))
		}
		findings = append(findings, f)
	}
	return findings
}
