package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

const (
	// A healthy GPU's ceilings are near nine tenths of theory.
	leastOfTheory = 0.7
	// Theory is exact, but the clock is read only now and then.
	mostOfTheory = 1.05
	// A measured roof and the kernel under it each have noise.
	mostOfRoof = 1.15
)

var slowdown = rule{
	level: result.Warn, kind: "throttled",
	objection: func(r *result.Record) string {
		reasons := strings.FieldsFunc(r.Details[result.DetailThrottle], func(c rune) bool { return c == ',' })
		return strings.Join(measure.Slowdowns(reasons), ", ")
	},
	summary: "was slowed by heat or by its power supply",
	remedy:  "Check its cooling and power cables; for a GPU, nvidia-smi -q -d PERFORMANCE,TEMPERATURE shows the same reasons.",
}

// overTheory returns a GPU ceiling's share of its theoretical figure. A CPU's theory rests on guesses, so it has none.
func overTheory(r *result.Record) (share float64, inWords string, ok bool) {
	if r.Suite != result.Roofline || r.Status != result.OK || !strings.HasPrefix(r.At.Device, op.CUDA) {
		return 0, "", false
	}
	for _, pair := range []struct{ measured, theory, unit string }{
		{result.GFLOPs, result.TheoreticalGFLOPs, "GFLOP/s"}, {result.GBytes, result.TheoreticalGBytes, "GB/s"},
	} {
		if measured, theory := r.Metrics[pair.measured], r.Metrics[pair.theory]; measured > 0 && theory > 0 {
			return measured / theory, fmt.Sprintf("%.0f %s, which is %.0f%% of the theoretical %.0f", measured, pair.unit, 100*measured/theory, theory), true
		}
	}
	return 0, "", false
}

var belowTheory = rule{
	level: result.Warn, kind: "below-theoretical",
	objection: func(r *result.Record) string {
		share, inWords, ok := overTheory(r)
		if !ok || share >= leastOfTheory {
			return ""
		}
		// Export models cut the f64 and tensor rates, and no attribute says so.
		dependable := r.Params.Text("dtype") == string(op.F32) || r.Params.Text("level") == op.DRAM && r.Params.Text("traffic") == string(op.Read)
		if dependable && !slices.Contains(r.Labels, op.LabelLowerBound) {
			return inWords
		}
		return ""
	},
	summary: "is far slower than its own attributes say it should be",
	remedy:  "Check with nvidia-smi that nothing else is using the card, then compare it with another of its model.",
}

var aboveCeiling = rule{
	level: result.Warn, kind: "above-ceiling",
	objection: func(r *result.Record) string {
		if share, inWords, ok := overTheory(r); ok && share > mostOfTheory {
			return inWords
		}
		// Part of a hot problem may sit in a faster cache than the one whose roof it has. A grouped product is never flushed.
		comparable := r.Params.Text("cache") != "hot" && r.Suite != result.GroupedGEMM || r.Details[result.DetailBound] == "compute"
		if fraction := r.Metrics[result.RoofFraction]; r.Status == result.OK && comparable && fraction > mostOfRoof {
			return fmt.Sprintf("%.0f%% of its measured roof", 100*fraction)
		}
		return ""
	},
	summary: "has a figure above its ceiling, so one of the two is off",
	remedy:  "Run it again with nothing else running: other work, or a change of clock, may have held the ceiling down.",
}

func (c *commandLine) roofline(r result.Record) {
	flag := c.flag
	flag("device", r.At.Device)
	if r.At.Device == "cpu" {
		flag("threads", r.Params.Text("threads"))
	}
	if r.Case == result.Peak {
		// Every ceiling is measured before any kernel, and the sustained ones before a GEMM.
		flag("kernel", "gemm")
		flag("impl", "tuned")
	} else {
		flag("kernel", r.Case)
		flag("impl", r.Impl)
		flag("dtype", r.Params.Text("dtype"))
		flag("pattern", r.Params.Text("pattern"))
		switch {
		case r.Params.Text("matrix") != "":
			flag("matrix", r.Params.Text("matrix"))
		case r.Case == "gemv" && r.Params.Text("rows") != "":
			flag("shape", r.Params.Text("rows")+","+r.Params.Text("cols"))
		default:
			flag("size", r.Params.Text("size"))
		}
		if r.Params.Text("cache") == "cold" {
			c.text += " --cold"
		}
	}
}
