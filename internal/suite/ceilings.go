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

// Compute returns the compute ceiling, in GFLOP/s.
func (rs Ceilings) Compute(unit device.Unit, dtype device.DType, regime string) float64 {
	return rs.find(record.GFLOPs, map[string]string{"unit": string(unit), "dtype": string(dtype), "regime": regime})
}

// Bandwidth returns the bandwidth ceiling for a kernel's mix of bytes read and written, in GB/s.
// As much of the traffic as can be counts as a copy, and the rest as plain reads or writes.
func (rs Ceilings) Bandwidth(level string, read, written float64) float64 {
	copied := min(read, written)
	mix := map[device.Traffic]float64{device.Copy: 2 * copied, device.Read: read - copied, device.Write: written - copied}
	var seconds float64
	for traffic, bytes := range mix {
		if bytes > 0 {
			seconds += bytes / rs.find(record.GBytes, map[string]string{"level": level, "traffic": string(traffic)})
		}
	}
	return (read + written) / seconds
}

// Regime chooses the compute ceiling for a kernel: the sustained one if it was mostly throttled, and otherwise the burst one.
func (rs Ceilings) Regime(unit device.Unit, dtype device.DType, seen measure.Conditions) string {
	if seen.ThrottledFraction >= 0.5 && rs.Compute(unit, dtype, record.Sustained) > 0 {
		return record.Sustained
	}
	return record.Burst
}

// Work is what one launch does: its FLOPs, and the bytes that it must read and write.
type Work struct{ FLOPs, Read, Written float64 }

// ComputeBound is the Bound of work that the compute ceiling limits.
const ComputeBound = "compute"

// A Roof is the pair of ceilings above a kernel.
type Roof struct {
	GFLOPs, GBytes float64
	Regime         string
	// Bound is the ceiling that limits the work, ComputeBound or a level of memory, and Seconds is the time that the work
	// takes at that ceiling. Both are set only if Measured.
	Bound   string
	Seconds float64
}

// Measured reports whether both ceilings are known.
func (r Roof) Measured() bool { return r.GFLOPs != 0 && r.GBytes != 0 }

// Roof returns the roof over work that runs on the given unit, with its operands at the given level of memory.
func (rs Ceilings) Roof(work Work, unit device.Unit, dtype device.DType, level string, seen measure.Conditions) Roof {
	roof := Roof{Regime: rs.Regime(unit, dtype, seen)}
	roof.GFLOPs = rs.Compute(unit, dtype, roof.Regime)
	roof.GBytes = rs.Bandwidth(level, work.Read, work.Written)
	if !roof.Measured() {
		return roof
	}
	roof.Bound = level
	roof.Seconds = (work.Read + work.Written) / roof.GBytes / 1e9
	if computing := work.FLOPs / roof.GFLOPs / 1e9; computing > roof.Seconds {
		roof.Bound = ComputeBound
		roof.Seconds = computing
	}
	return roof
}

// Store records the roof, and the fraction of it that a launch of so many seconds reached. The roof must be Measured.
func (r Roof) Store(to record.Record, seconds float64) {
	to.Metrics[record.PeakGFLOPs] = r.GFLOPs
	to.Metrics[record.PeakGBytes] = r.GBytes
	to.Metrics[record.RoofFraction] = r.Seconds / seconds
	to.Details[record.DetailBound] = r.Bound
	to.Details[record.DetailRegime] = r.Regime
}
