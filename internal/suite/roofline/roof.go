package roofline

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

const (
	// A kernel at nearRoof of its roof is limited by that roof, and not by its own code.
	nearRoof = 0.85
	// Work that the roof would finish within a launch's own cost, in seconds, says little about the roof.
	launchCost = 3e-6
)

// roofs are one target's ceiling records. Their methods return 0 for a roof that was not measured.
type roofs []result.Record

func (rs roofs) find(metric string, params map[string]string) float64 {
	for _, r := range rs {
		matches := true
		for name, value := range params {
			matches = matches && r.Params.Text(name) == value
		}
		if matches {
			return r.Metrics[metric]
		}
	}
	return 0
}

func (rs roofs) compute(unit op.Unit, dtype op.DType, regime string) float64 {
	return rs.find(result.GFLOPs, map[string]string{"unit": string(unit), "dtype": string(dtype), "regime": regime})
}

// bandwidth matches the kernel's traffic: as much of it as can be is a copy, and the rest plain reads or writes.
func (rs roofs) bandwidth(level string, read, written float64) float64 {
	copied := min(read, written)
	var seconds float64
	for traffic, bytes := range map[op.Traffic]float64{op.Copy: 2 * copied, op.Read: read - copied, op.Write: written - copied} {
		if bytes > 0 {
			seconds += bytes / rs.find(result.GBytes, map[string]string{"level": level, "traffic": string(traffic)})
		}
	}
	return (read + written) / seconds
}

// holdToRoof records the roofs above a kernel, how near it came, and what stopped it.
func (t *trial) holdToRoof(r result.Record, k *op.Kernel, work cost, seconds float64, seen measure.Conditions) {
	unit, regime := cmp.Or(k.Unit, op.FMA), result.Burst
	if seen.ThrottledFraction >= 0.5 && t.Roofs.compute(unit, t.DType, result.Sustained) > 0 {
		regime = result.Sustained
	}
	gflops, gbytes := t.Roofs.compute(unit, t.DType, regime), t.Roofs.bandwidth(t.Level, work.input, work.output)
	setKnown(r, result.PeakGFLOPs, gflops)
	setKnown(r, result.PeakGBytes, gbytes)
	if gflops == 0 || gbytes == 0 {
		r.Details[result.DetailLimit] = cmp.Or(k.Limit, "its roof was not measured")
		return
	}

	bound, roof, ideal := t.Level, strings.ToUpper(t.Level)+" bandwidth", work.bytes()/gbytes/1e9
	if computing := work.flops / gflops / 1e9; computing > ideal {
		bound, roof, ideal = "compute", fmt.Sprintf("the %s %s rate", t.DType, map[op.Unit]string{op.FMA: "FMA", op.Tensor: "tensor-core"}[unit]), computing
	}
	fraction := ideal / seconds
	limit := cmp.Or(k.Limit, "the library falls short of "+roof)
	switch {
	case fraction >= nearRoof:
		limit = "bound by " + roof
	case ideal < launchCost && seconds < 3*launchCost && fraction < 0.5:
		bound, limit = "overhead", "too little work to outweigh the cost of a launch"
	}
	r.Metrics[result.RoofFraction] = fraction
	r.Details[result.DetailBound], r.Details[result.DetailLimit], r.Details[result.DetailRegime] = bound, limit, regime
}
