package distance

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline"
)

// ReadCase is how the bandwidth of a cache or of main memory is measured: as the roofline's read ceiling, at the rung's working set.
func (c Case) ReadCase(dev device.Info, level string, bytes int64) roofline.Case {
	// About a millisecond's worth.
	effort, moved := c.scale().steady, int64(dev.Threads)<<25
	if dev.Kind == device.CUDA {
		effort, moved = c.scale().brief, int64(dev.Threads)<<14
	}
	if level == device.DRAM {
		moved = 0
	}
	return roofline.Case{
		Place: c.Place, Threads: dev.Threads, Kernel: record.Peak, DType: device.I32, Shape: roofline.Shape{Size: bytes / 4},
		// An odd count keeps every bit of the words in the checksum.
		Ceiling: roofline.Ceiling{Level: level, Traffic: device.Read, Passes: moved/bytes | 1},
		Impls:   []device.Impl{device.Tuned}, Seed: c.Seed, Effort: effort, Flush: level == device.DRAM && bytes < 4*lastCache(dev),
	}
}

// read returns a record with the bandwidth of all of a station's threads.
func (p *probe) read(s station, level string, bytes int64) (record.Record, error) {
	r := p.blank(nil)
	if level == record.SharedMemory {
		return r, p.readShared(&r, s, 1)
	}
	if err := s.room(bytes); err != nil {
		return r, err
	}
	records, err := p.ReadCase(s.info, level, bytes).MeasureOn(s.Device)
	if err != nil {
		return r, err
	}
	switch r = records[0]; r.Status {
	case record.Wrong:
		return r, wrong{errors.New(r.Reason)}
	case record.Error:
		return r, errors.New(r.Reason)
	}
	delete(r.Metrics, record.Bytes)
	return r, nil
}

func (p *probe) rung() error {
	s, err := p.station(p.Threads)
	if err != nil {
		return err
	}
	r := p.blank(nil)
	if err = p.allThreads(&r, s, p.Name, p.Bytes); err == nil {
		s, err = p.station(1)
	}
	if err == nil {
		err = p.oneLocalThread(&r, s)
	}
	p.keep(r, err)
	return nil
}

func (p *probe) allThreads(r *record.Record, s station, level string, bytes int64) error {
	r.Params[record.ParamBytes], r.Params[record.ParamThreads] = bytes, s.info.Threads
	read, err := p.read(s, level, bytes)
	r.Variant, r.Labels = read.Variant, read.Labels
	maps.Copy(r.Metrics, read.Metrics)
	maps.Copy(r.Details, read.Details)
	return err
}

// oneThread adds the latency and the cache's size, and for a CPU one thread's bandwidth. A GPU is the same at any thread count.
func (p *probe) oneThread(r *record.Record, s station, level string) error {
	bytes, err := p.oneThreadBytes(r, s.info, level)
	if err != nil {
		return err
	}
	r.Metrics[record.OneThreadBytes] = float64(bytes)
	if s.info.Kind == device.CPU && p.Breadth != suite.Quick {
		read, err := p.read(s, level, bytes)
		if err != nil {
			return fmt.Errorf("on one thread, %w", err)
		}
		r.Metrics[record.OneThreadGBytes] = read.Metrics[record.GBytes]
	}
	t, err := s.newTrack(bytes)
	if err != nil {
		return err
	}
	defer t.workspace.Free()
	_, err = p.walk(r, t, bytes, level)
	return err
}

// gpuL1Bytes is well inside any SM's L1.
const gpuL1Bytes = 16 << 10

// oneThreadBytes also records the cache's sizes, where the system gives one for what a thread can use.
func (p *probe) oneThreadBytes(r *record.Record, dev device.Info, level string) (int64, error) {
	switch {
	case level == device.DRAM:
		return min(p.memoryFootprint(dev), p.scale().memoryBytes), nil
	case dev.Kind == device.CUDA && level == record.L1:
		return gpuL1Bytes, nil
	case dev.Kind == device.CUDA && level == record.L2:
		p.recordSizes(r, gpuL2Step(dev, p.Steps), dev.LastCacheBytes())
		return p.Bytes, nil
	case dev.Kind == device.CUDA:
		return p.Bytes, nil
	}
	caches, reported := slices.Clone(dev.Caches), len(dev.Caches) > 0
	if !reported {
		caches = cachesAt(p.Steps)
	}
	i := slices.IndexFunc(caches, func(c device.Cache) bool { return c.Level == level })
	if i < 0 {
		return 0, notApplicable("the first core has no " + level)
	}
	found, _ := matchSteps(caches, p.Steps)
	if reported {
		p.recordSizes(r, found[i], caches[i].Bytes)
	} else {
		suite.SetKnown(*r, record.FoundBytes, float64(found[i]))
	}
	// A walk must keep within the part of a shared cache that the curve showed it to have.
	if i > 0 && found[i] > caches[i-1].Bytes {
		caches[i].Bytes = min(caches[i].Bytes, found[i])
	}
	return cacheFootprint(caches, i, device.CPU), nil
}

func (p *probe) recordSizes(r *record.Record, found, reported int64) {
	suite.SetKnown(*r, record.FoundBytes, float64(found))
	if r.Metrics[record.ReportedBytes] = float64(reported); p.Curved {
		r.Details[record.DetailSize] = compareSizes(found, reported)
	}
}

func compareSizes(found, reported int64) string {
	switch {
	case found == 0:
		return record.SizeNotFound
	case found > 2*reported || reported > 2*found:
		return record.SizeDiffers
	}
	return record.SizeAgrees
}
