package roofline

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const (
	// A kernel at nearRoof of its roof is limited by that roof, and not by its own code.
	nearRoof = 0.85
	// Work that the roof would finish within a launch's own cost, in seconds, says little about the roof.
	launchCost = 3e-6
)

// holdToRoof records the roofs above a kernel, how near it came, and what stopped it.
func (t *trial) holdToRoof(r record.Record, k *device.Kernel, work cost, seconds float64, seen measure.Conditions) {
	unit := cmp.Or(k.Unit, device.FMA)
	regime := t.Roofs.Regime(unit, t.DType, seen)
	gflops, gbytes := t.Roofs.Compute(unit, t.DType, regime), t.Roofs.Bandwidth(t.Level, work.input, work.output)
	suite.SetKnown(r, record.PeakGFLOPs, gflops)
	suite.SetKnown(r, record.PeakGBytes, gbytes)
	if gflops == 0 || gbytes == 0 {
		r.Details[record.DetailLimit] = cmp.Or(k.Limit, "its roof was not measured")
		return
	}

	bound, roof, ideal := t.Level, strings.ToUpper(t.Level)+" bandwidth", work.bytes()/gbytes/1e9
	if computing := work.flops / gflops / 1e9; computing > ideal {
		bound, roof, ideal = "compute", fmt.Sprintf("the %s %s rate", t.DType, map[device.Unit]string{device.FMA: "FMA", device.Tensor: "tensor-core"}[unit]), computing
	}
	fraction := ideal / seconds
	limit := cmp.Or(k.Limit, "the library falls short of "+roof)
	switch {
	case fraction >= nearRoof:
		limit = "bound by " + roof
	case ideal < launchCost && seconds < 3*launchCost && fraction < 0.5:
		bound, limit = "overhead", "too little work to outweigh the cost of a launch"
	}
	r.Metrics[record.RoofFraction] = fraction
	r.Details[record.DetailBound], r.Details[record.DetailLimit], r.Details[record.DetailRegime] = bound, limit, regime
}
