package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// Shares of theory, at the rated clock. A healthy GPU's ceilings are near nine tenths.
const (
	leastOfTheory = 0.7
	// A card with little power to spend, such as an L4, lowers its clock at once under load, and further as the load lasts.
	leastWhenCapped, leastWhenSustained = 0.5, 0.3
	// A card may boost over its rated clock, but not by half.
	mostOfTheory, impossibleOfTheory = 1.05, 1.5
)

// mostOfRoof allows for the noise of a measured roof, and of the kernel under it.
const mostOfRoof = 1.15

// fullRateModel matches the cards whose f64 and tensor rates follow from their attributes. Export and consumer models cut them.
var fullRateModel = regexp.MustCompile(`\b(A100|H100|H200|GH200)\b`)

// A ceiling is a GPU's measured roof beside its theory.
type ceiling struct {
	*record.Record
	metric string
	theory float64
}

func (c ceiling) share() float64 { return c.Metrics[c.metric] / c.theory }

func (c ceiling) String() string {
	return fmt.Sprintf("%s, which is %.0f%% of the theoretical %.0f", inUnit(c.metric, c.Metrics[c.metric]), 100*c.share(), c.theory)
}

// ceilingOf reports false for a CPU, whose theory rests on guesses.
func ceilingOf(r *record.Record) (ceiling, bool) {
	if r.Suite != record.Roofline || r.Status != record.OK || !record.IsGPU(r.At.Device) {
		return ceiling{}, false
	}
	for _, pair := range [][2]string{{record.GFLOPs, record.TheoreticalGFLOPs}, {record.GBytes, record.TheoreticalGBytes}} {
		if r.Metrics[pair[0]] > 0 && r.Metrics[pair[1]] > 0 {
			return ceiling{r, pair[0], r.Metrics[pair[1]]}, true
		}
	}
	return ceiling{}, false
}

// atRatedClock corrects a record whose theory is at the clock that was seen, which it is unless it has the rated clock.
// No card that we support is rated under 1 GHz.
func (c ceiling) atRatedClock() ceiling {
	const leastRatedMHz = 1000
	seen := c.Metrics[record.ClockMHz]
	if c.metric == record.GFLOPs && c.Metrics[record.RatedClockMHz] == 0 && seen > 0 && seen < leastRatedMHz {
		c.theory *= leastRatedMHz / seen
	}
	return c
}

// least is the share of theory under which the ceiling fails, or 0 where theory says nothing dependable.
func (c ceiling) least(model string) float64 {
	capped := c.Details[record.DetailThrottle] == measure.PowerCap
	switch {
	case slices.Contains(c.Labels, device.LabelLowerBound):
		return 0
	case c.metric == record.GBytes && c.Params.Text("level") != device.DRAM:
		return 0
	case c.metric == record.GBytes && c.Params.Text("traffic") != string(device.Read):
		return leastWhenCapped // a write may cost a read too, under ECC
	case c.metric == record.GBytes:
		return leastOfTheory
	case c.Params.Text("dtype") != string(device.F32) && !fullRateModel.MatchString(model):
		return 0
	case c.Params.Text("regime") == record.Sustained:
		return leastWhenSustained
	case capped || c.Params.Text("dtype") != string(device.F32):
		return leastWhenCapped
	}
	return leastOfTheory
}

// resource is the same for the records that the same part of a GPU limits.
func resource(r *record.Record) string {
	if r.Params.Text("level") == device.DRAM || r.Details[record.DetailBound] == device.DRAM && r.Params.Text("cache") == "cold" {
		return device.DRAM
	}
	return r.Params.Text("unit") + " " + r.Params.Text("dtype")
}

// belowTheory fails a GPU that is far under its own attributes, with no need of peers.
func belowTheory(run record.Run) (findings []record.Finding) {
	var records []*record.Record
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite == record.Roofline && r.Status == record.OK && record.IsGPU(r.At.Device) {
			records = append(records, r)
		}
	}
	c := newCensus(run)
	for _, ofGPU := range partition.By(records, recordPlace) {
		findings = append(findings, c.holdToTheory(run, ofGPU)...)
	}
	return findings
}

func (c census) holdToTheory(run record.Run, records []*record.Record) []record.Finding {
	at := records[0].At
	var low []ceiling
	for _, r := range records {
		roof, ok := ceilingOf(r)
		if !ok {
			continue
		}
		roof = roof.atRatedClock()
		if missedBy(record.Baseline{Metric: roof.metric, Limit: roof.least(c.models[at]) * roof.theory}, r) {
			low = append(low, roof)
		}
	}
	if low == nil {
		return nil
	}
	slices.SortStableFunc(low, func(a, b ceiling) int { return cmp.Compare(a.share(), b.share()) })
	f := record.Finding{
		Level: record.Fail, Kind: "below-theoretical", At: []record.Place{at}, Reproduce: reproduce(run, *low[0].Record),
		Summary:  fmt.Sprintf("%v reaches only %.0f%% of its theoretical speed", at, 100*low[0].share()),
		Evidence: each(low, func(roof ceiling) string { return describe(*roof.Record) + ": " + roof.String() }),
		Remedy: "See with nvidia-smi -q that its clocks are not locked, its power limit is the default, and nothing else uses it. " +
			"If it stays slow after a reboot, have it replaced.",
	}
	if clock := low[0].Metrics[record.ClockMHz]; clock > 0 {
		f.Evidence[0] += fmt.Sprintf(", at %.0f MHz", clock)
	}
	// Another record of the same part that reaches the limit shows that the ceiling was disturbed.
	stands := func(roof ceiling) bool {
		return roof.share() < grossShare || !slices.ContainsFunc(records, func(other *record.Record) bool {
			return resource(other) == resource(roof.Record) && other.Metrics[roof.metric] >= leastOfTheory*roof.theory &&
				roof.Params.Text("regime") != record.Sustained
		})
	}
	switch {
	case c.busy[at] || slices.ContainsFunc(low, func(roof ceiling) bool { return roof.Details[record.DetailNeighbours] != "" }):
		f.Summary += ", and was shared with another process"
		f.Remedy = busyRemedy
		f = asIncomplete(f, "busy")
	case !slices.ContainsFunc(low, stands):
		f.Summary += " in one test, which its other results contradict"
		f.Remedy = "Measure it again with nothing else running."
		f = asIncomplete(f, "unconfirmed")
	}
	return []record.Finding{f}
}

var beyondPhysics = rule{
	level: record.Warn, incomplete: true, kind: "above-ceiling",
	objection: func(r *record.Record) string {
		if roof, ok := ceilingOf(r); ok && roof.share() > impossibleOfTheory && roof.atRatedClock().share() > impossibleOfTheory {
			return roof.String()
		}
		return ""
	},
	summary: "has a result that is faster than the card can be, so its timing cannot be trusted",
	remedy:  "Run it again without a profiler. If it stays so, report it to Ridgeline's maintainers, with run.json.",
}

// aboveCeiling warns of a result that is over its roof. A roof that is labelled a lower bound may be exceeded.
func aboveCeiling(run record.Run) []record.Finding {
	type roof struct {
		at   record.Place
		name string
	}
	lowerBounds := map[roof]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Case == record.Peak && slices.Contains(r.Labels, device.LabelLowerBound) {
			lowerBounds[roof{r.At, cmp.Or(r.Params.Text("level"), r.Params.Text("dtype"))}] = true
		}
	}
	objection := func(r *record.Record) string {
		if c, ok := ceilingOf(r); ok && c.share() > mostOfTheory && beyondPhysics.objection(r) == "" {
			return c.String()
		}
		fraction, bound := r.Metrics[record.RoofFraction], r.Details[record.DetailBound]
		if r.Status != record.OK || fraction <= mostOfRoof || slices.Contains(r.Labels, device.LabelLowerBound) {
			return ""
		}
		// Part of a hot problem may sit in a faster cache than the one whose roof it has. A grouped product is never flushed.
		if bound != "compute" && (r.Params.Text("cache") == "hot" || r.Suite == record.GroupedGEMM) {
			return ""
		}
		// A grouped product has no dtype. Its roof is that of bf16, or on a CPU that of f32.
		for _, name := range []string{bound, cmp.Or(r.Params.Text("dtype"), string(device.BF16)), cmp.Or(r.Params.Text("dtype"), string(device.F32))} {
			if lowerBounds[roof{r.At, name}] {
				return ""
			}
		}
		return fmt.Sprintf("%.0f%% of its measured roof", 100*fraction)
	}
	return rule{
		level: record.Warn, kind: "above-ceiling", objection: objection,
		summary: "has a result above its ceiling, so one of the two is off",
		remedy:  "Run it again with nothing else running: other work, or a change of clock, may have held the ceiling down.",
	}.apply(run)
}
