package roofline

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/workload"
)

const (
	// A kernel that reaches the fraction nearRoof of its roofline bound is limited by the hardware, and not by its own code.
	nearRoof = 0.85
	// launchCost is the cost of a launch in seconds. Work that would take less than that at the roof says little about the roof.
	launchCost = 3e-6
)

var unitNames = map[device.Unit]string{device.FMA: "FMA", device.Tensor: "tensor-core"}

// setRoof records the ceilings above a kernel, how near it came, and what limited it.
func (c Case) setRoof(r record.Record, k *device.Kernel, cost workload.Cost, seconds float64, seen measure.Conditions) {
	unit := cmp.Or(k.Unit, device.FMA)
	work := results.Work{FLOPs: cost.FLOPs, Read: cost.Input, Written: cost.Output}
	roof := c.Roofs.Roof(work, string(unit), string(c.DType), c.Level, seen)
	if !roof.Measured() {
		results.Metrics{PeakGFLOPs: roof.GFLOPs, PeakGBytes: roof.GBytes}.AddTo(r)
		r.Details[results.DetailLimit] = cmp.Or(k.Limit, "its roof was not measured")
		return
	}
	ceiling := strings.ToUpper(c.Level) + " bandwidth"
	if roof.Bound == results.ComputeBound {
		ceiling = fmt.Sprintf("the %s %s rate", c.DType, unitNames[unit])
	}
	fraction := roof.Seconds / seconds
	limit := cmp.Or(k.Limit, "the library falls short of "+ceiling)
	switch {
	case fraction >= nearRoof:
		limit = "bound by " + ceiling
	case roof.Seconds < launchCost && seconds < 3*launchCost && fraction < 0.5:
		roof.Bound = results.OverheadBound
		limit = "too little work to outweigh the cost of a launch"
	}
	roof.Store(r, seconds)
	r.Details[results.DetailLimit] = limit
}
