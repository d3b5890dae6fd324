package roofline

import (
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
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
	if a, ok := t.Problem.(workload.Annotator); ok {
		a.Annotate(&r)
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
	r.Metrics[record.RelError] = c.RelError
	if t.transferSeconds > 0 {
		r.Metrics[record.TimeWithTransfersUS] = (time.Median + t.transferSeconds) * 1e6
	}
	if c.Impl == device.Tuned {
		for metric, speedup := range t.speedups {
			speedup.Store(r.Metrics, metric, 1)
		}
	}
	t.setModel(r, c.Kernel.Model)
	t.setRoof(r, c.Kernel, work, time.Median, conditions)
}

// setModel records the backend's model of a kernel. For a hot problem, the traffic that it expects of main memory goes to the cache.
func (t *trial) setModel(r record.Record, model map[string]float64) {
	if traffic, modelled := model[device.ModelTraffic(device.DRAM)]; modelled {
		r.Metrics[device.ModelTraffic(t.Level)] = traffic
	}
	for name, value := range model {
		if name != device.ModelTraffic(device.DRAM) {
			r.Metrics[name] = value
		}
	}
}
