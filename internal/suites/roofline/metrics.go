package roofline

import (
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/workload"
)

// recordOf returns a candidate's record. It has metrics only if the candidate passed both checks.
func (t *trial) recordOf(c *workload.Candidate) record.Record {
	r := t.record(c.Impl, c.Status, c.Reason)
	c.Describe(&r)
	if !c.OK() {
		return r
	}
	r.Details = map[string]string{}
	if ceiling, ok := t.Problem.(workload.Ceiling); ok {
		ceiling.SetMetrics(r, c.Series, t.Info)
	} else {
		t.setKernelMetrics(r, c)
	}
	if sparse, ok := t.Problem.(workload.Sparse); ok {
		results.Metrics{Checksum: new(sparse.Checksum())}.AddTo(r)
		r.Warnings = append(r.Warnings, sparse.Warnings()...)
	}
	r.Warnings = slices.Concat(r.Warnings, t.Info.Warnings)
	suite.DropNonFinite(r) // a matrix that holds an infinity has no checksum
	return r
}

func (t *trial) setKernelMetrics(r record.Record, c *workload.Candidate) {
	time := suite.SetTime(r, c.Series)
	conditions := suite.SetConditions(r, c.Series)
	work, _ := t.Problem.Cost() // an error would have stopped the trial
	suite.SetRate(r, record.FLOPs, record.GFLOPs, work.FLOPs, time)
	suite.SetRate(r, record.Bytes, record.GBytes, work.Bytes(), time)
	metrics := results.Metrics{RelError: &c.RelError}
	if t.transferSeconds > 0 {
		metrics.TimeWithTransfersUS = (time.Median + t.transferSeconds) * 1e6
	}
	metrics.AddTo(r)
	if c.Impl == device.Tuned {
		for metric, speedup := range t.speedups {
			speedup.Store(r.Metrics, metric, 1)
		}
	}
	maps.Copy(r.Metrics, modelAtLevel(c.Kernel.Model, t.Level))
	t.setRoof(r, c.Kernel, work, time.Median, conditions)
}

// modelAtLevel returns the backend's modelled metrics for a kernel whose operands are at the given level of memory.
// The model assumes that they are in DRAM.
// If they are in a cache, the DRAM traffic is reported as that cache's, unless the model has a value for that cache already.
func modelAtLevel(model map[string]float64, level string) map[string]float64 {
	dramTraffic := device.ModelTraffic(device.DRAM)
	moved := map[string]float64{}
	if traffic, modelled := model[dramTraffic]; modelled {
		moved[device.ModelTraffic(level)] = traffic
	}
	for name, value := range model {
		if name != dramTraffic {
			moved[name] = value
		}
	}
	return moved
}
