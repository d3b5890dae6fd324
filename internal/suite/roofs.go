package suite

import (
	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// Roofs are one target's ceiling records. Their methods return 0 for a roof that was not measured.
type Roofs []result.Record

// RoofsOf picks out the ceilings that were measured on one device, at one thread count.
func RoofsOf(records []result.Record, at result.Place, threads int) (roofs Roofs) {
	for _, r := range records {
		used, _ := r.Params.Int("threads")
		if r.Suite == result.Roofline && r.Case == result.Peak && r.Status == result.OK && r.At == at && int(used) == threads {
			roofs = append(roofs, r)
		}
	}
	return roofs
}

func (rs Roofs) find(metric string, params map[string]string) float64 {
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

// Compute is in GFLOP/s.
func (rs Roofs) Compute(unit op.Unit, dtype op.DType, regime string) float64 {
	return rs.find(result.GFLOPs, map[string]string{"unit": string(unit), "dtype": string(dtype), "regime": regime})
}

// Bandwidth matches the kernel's traffic: as much of it as can be is a copy, and the rest plain reads or writes.
func (rs Roofs) Bandwidth(level string, read, written float64) float64 {
	copied := min(read, written)
	var seconds float64
	for traffic, bytes := range map[op.Traffic]float64{op.Copy: 2 * copied, op.Read: read - copied, op.Write: written - copied} {
		if bytes > 0 {
			seconds += bytes / rs.find(result.GBytes, map[string]string{"level": level, "traffic": string(traffic)})
		}
	}
	return (read + written) / seconds
}

// Regime is that of the compute roof that a kernel is held to, in the conditions that it ran in.
func (rs Roofs) Regime(unit op.Unit, dtype op.DType, seen measure.Conditions) string {
	if seen.ThrottledFraction >= 0.5 && rs.Compute(unit, dtype, result.Sustained) > 0 {
		return result.Sustained
	}
	return result.Burst
}
