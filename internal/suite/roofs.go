package suite

import (
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

// Ceilings are one target's ceiling records. Their methods return 0 for a roof that was not measured.
type Ceilings []record.Record

// CeilingsOf picks out the ceilings that were measured on one device, at one thread count.
func CeilingsOf(records []record.Record, at record.Place, threads int) (roofs Ceilings) {
	for _, r := range records {
		used, _ := r.Params.Int("threads")
		if r.Suite == record.Roofline && r.Case == record.Peak && r.Status == record.OK && r.At == at && int(used) == threads {
			roofs = append(roofs, r)
		}
	}
	return roofs
}

func (rs Ceilings) find(metric string, params map[string]string) float64 {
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
func (rs Ceilings) Compute(unit device.Unit, dtype device.DType, regime string) float64 {
	return rs.find(record.GFLOPs, map[string]string{"unit": string(unit), "dtype": string(dtype), "regime": regime})
}

// Bandwidth matches the kernel's traffic: as much of it as can be is a copy, and the rest plain reads or writes.
func (rs Ceilings) Bandwidth(level string, read, written float64) float64 {
	copied := min(read, written)
	var seconds float64
	for traffic, bytes := range map[device.Traffic]float64{device.Copy: 2 * copied, device.Read: read - copied, device.Write: written - copied} {
		if bytes > 0 {
			seconds += bytes / rs.find(record.GBytes, map[string]string{"level": level, "traffic": string(traffic)})
		}
	}
	return (read + written) / seconds
}

// Regime is that of the compute roof that a kernel is held to, in the conditions that it ran in.
func (rs Ceilings) Regime(unit device.Unit, dtype device.DType, seen measure.Conditions) string {
	if seen.ThrottledFraction >= 0.5 && rs.Compute(unit, dtype, record.Sustained) > 0 {
		return record.Sustained
	}
	return record.Burst
}
