package distance

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
	"ridgeline/internal/workload"
)

// This file measures one level of a device's memory, a cache or main memory: its bandwidth on all threads, and its latency on one.
// The latency curve, measured earlier, is latency against working set. Its steps show where the caches end.

// ReadProblem returns the problem and the timing that measure the bandwidth of a cache or of main memory, over a working set
// of bytes. It is the same measurement as the roofline suite's read ceiling.
func (c Case) ReadProblem(dev device.Info, level string, bytes int64) (*workload.Stream, workload.Timing) {
	timing := workload.Timing{Effort: c.scale().steady, Flush: level == device.DRAM && bytes < 4*lastCache(dev)}
	bytesPerLaunch := int64(dev.Threads) << 25 // about a millisecond's worth
	if device.ClassOf(dev.Kind) == device.ClassGPU {
		timing.Effort = c.scale().brief
		bytesPerLaunch = int64(dev.Threads) << 14
	}
	if level == device.DRAM {
		bytesPerLaunch = 0
	}
	// The count is odd, since multiplying a word by an even count would drop its top bit from the checksum.
	passes := bytesPerLaunch/bytes | 1
	return &workload.Stream{
		Level:   level,
		Traffic: device.Read,
		Words:   bytes / wordBytes,
		Passes:  passes,
		Threads: dev.Threads,
		Seed:    c.Seed,
	}, timing
}

// read returns a record with the read bandwidth of all of a device's threads.
func (p *probe) read(d openedDevice, level string, bytes int64) (record.Record, error) {
	r := p.newRecord(results.Params{})
	if level == results.SharedMemory {
		err := p.readShared(&r, d, 1)
		return r, err
	}
	if err := d.checkFits(bytes); err != nil {
		return r, err
	}
	stream, timing := p.ReadProblem(d.info, level, bytes)
	cost, err := stream.Cost()
	if err != nil {
		return r, err
	}
	if err := workload.CheckFits("peak "+level+" read", cost.Footprint(1, d.Info()), d.Info()); err != nil {
		return r, err
	}
	t, err := workload.Begin(d.Device, stream, []device.Impl{device.Tuned}, timing)
	if err != nil {
		return r, err
	}
	defer t.Close()
	if err := inOrder(t.Sample, t.Recheck); err != nil {
		t.Abandon(err)
	}
	tuned := t.Candidates[0]
	tuned.Describe(&r)
	switch r.Status {
	case record.Wrong:
		return r, wrongError{errors.New(r.Reason)}
	case record.Error:
		return r, errors.New(r.Reason)
	}
	stream.SetMetrics(r, tuned.Series, t.Info)
	delete(r.Metrics, record.Bytes)
	suite.DropNonFinite(r)
	suite.MarkNeighbours(d.Device, []record.Record{r})
	return r, nil
}

// memoryLevel measures a cache or main memory: its bandwidth on all threads, and then its latency on one.
func (p *probe) memoryLevel() error {
	d, err := p.openDevice(p.Threads)
	if err != nil {
		return err
	}
	r := p.newRecord(results.Params{})
	err = p.allThreads(&r, d, p.Name, p.Bytes)
	if err == nil {
		d, err = p.openDevice(1)
	}
	if err == nil {
		err = p.oneLocalThread(&r, d)
	}
	p.add(r, err)
	return nil
}

// allThreads adds the bandwidth of all of a device's threads to a record.
func (p *probe) allThreads(r *record.Record, d openedDevice, level string, bytes int64) error {
	setParams(r, results.Params{Bytes: bytes, Threads: &d.info.Threads})
	read, err := p.read(d, level, bytes)
	r.Variant = read.Variant
	r.Labels = read.Labels
	maps.Copy(r.Metrics, read.Metrics)
	maps.Copy(r.Details, read.Details)
	return err
}

// oneThread adds the latency and the cache's size to a record, and for a CPU also the bandwidth of one thread.
func (p *probe) oneThread(r *record.Record, d openedDevice, level string) error {
	bytes, err := p.oneThreadBytes(r, d.info, level)
	if err != nil {
		return err
	}
	setMetrics(r, results.Metrics{OneThreadBytes: bytes})
	if device.ClassOf(d.info.Kind) == device.ClassCPU && p.Preset != suite.Quick {
		read, err := p.read(d, level, bytes)
		if err != nil {
			return fmt.Errorf("on one thread, %w", err)
		}
		setMetrics(r, results.Metrics{OneThreadGBytes: metricsOf(&read).GBytes})
	}
	t, err := d.newChainBuffer(bytes)
	if err != nil {
		return err
	}
	defer t.workspace.Free()
	_, err = p.walk(r, t, bytes, level)
	return err
}

// gpuL1Bytes is well inside any SM's L1.
const gpuL1Bytes = 16 << 10

// oneThreadBytes returns one thread's working set in a level. It also records the cache's size, as reported and as found.
func (p *probe) oneThreadBytes(r *record.Record, dev device.Info, level string) (int64, error) {
	switch {
	case level == device.DRAM:
		return min(p.memoryFootprint(dev), p.scale().memoryBytes), nil
	case device.ClassOf(dev.Kind) == device.ClassGPU && level == results.L1:
		return gpuL1Bytes, nil
	case device.ClassOf(dev.Kind) == device.ClassGPU && level == results.L2:
		p.recordSizes(r, gpuL2Step(dev, p.Steps), dev.LastCacheBytes())
		return p.Bytes, nil
	case device.ClassOf(dev.Kind) == device.ClassGPU:
		return p.Bytes, nil
	}
	caches := slices.Clone(dev.Caches)
	reported := len(dev.Caches) > 0
	if !reported {
		caches = cachesAt(p.Steps)
	}
	i := slices.IndexFunc(caches, func(c device.Cache) bool { return c.Level == level })
	if i < 0 {
		return 0, notApplicableError("the first core has no " + level)
	}
	found, _ := matchSteps(caches, p.Steps)
	if reported {
		p.recordSizes(r, found[i], caches[i].Bytes)
	} else {
		setMetrics(r, results.Metrics{FoundBytes: found[i]})
	}
	// Keep the working set within the size that the curve found, since a shared cache may offer less than the system reports.
	if i > 0 && found[i] > caches[i-1].Bytes {
		caches[i].Bytes = min(caches[i].Bytes, found[i])
	}
	return cacheFootprint(caches, i, device.ClassCPU), nil
}

func (p *probe) recordSizes(r *record.Record, found, reported int64) {
	setMetrics(r, results.Metrics{FoundBytes: found, ReportedBytes: &reported})
	if p.HasCurve {
		r.Details[results.DetailSize] = compareSizes(found, reported)
	}
}

func compareSizes(found, reported int64) string {
	switch {
	case found == 0:
		return results.SizeNotFound
	case found > 2*reported || reported > 2*found:
		return results.SizeDiffers
	}
	return results.SizeAgrees
}
