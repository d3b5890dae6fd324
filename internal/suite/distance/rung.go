package distance

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/roofline"
)

// ReadCase is how the bandwidth of a cache or of main memory is measured: as the roofline's read ceiling, at the rung's working set.
func (c Case) ReadCase(device op.Info, level string, bytes int64) roofline.Case {
	// About a millisecond's worth.
	effort, moved := c.scale().steady, int64(device.Threads)<<25
	if device.Kind == op.CUDA {
		effort, moved = c.scale().brief, int64(device.Threads)<<14
	}
	if level == op.DRAM {
		moved = 0
	}
	return roofline.Case{
		Place: c.Place, Threads: device.Threads, Kernel: result.Peak, DType: op.I32, Shape: roofline.Shape{Size: bytes / 4},
		// An odd count keeps every bit of the words in the checksum.
		Ceiling: roofline.Ceiling{Level: level, Traffic: op.Read, Passes: moved/bytes | 1},
		Impls:   []op.Impl{op.Tuned}, Seed: c.Seed, Effort: effort, Flush: level == op.DRAM && bytes < 4*lastCache(device),
	}
}

// read returns a record with the bandwidth of all of a station's threads.
func (p *probe) read(s station, level string, bytes int64) (result.Record, error) {
	r := p.blank(nil)
	if level == result.SharedMemory {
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
	case result.Wrong:
		return r, wrong{errors.New(r.Reason)}
	case result.Error:
		return r, errors.New(r.Reason)
	}
	delete(r.Metrics, result.Bytes)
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

func (p *probe) allThreads(r *result.Record, s station, level string, bytes int64) error {
	r.Params[result.ParamBytes], r.Params[result.ParamThreads] = bytes, s.info.Threads
	read, err := p.read(s, level, bytes)
	r.Variant, r.Labels = read.Variant, read.Labels
	maps.Copy(r.Metrics, read.Metrics)
	maps.Copy(r.Details, read.Details)
	return err
}

// oneThread adds the latency and the cache's size, and for a CPU one thread's bandwidth. A GPU is the same at any thread count.
func (p *probe) oneThread(r *result.Record, s station, level string) error {
	bytes, err := p.oneThreadBytes(r, s.info, level)
	if err != nil {
		return err
	}
	r.Metrics[result.OneThreadBytes] = float64(bytes)
	if s.info.Kind == op.CPU && p.Breadth != suite.Quick {
		read, err := p.read(s, level, bytes)
		if err != nil {
			return fmt.Errorf("on one thread, %w", err)
		}
		r.Metrics[result.OneThreadGBytes] = read.Metrics[result.GBytes]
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
func (p *probe) oneThreadBytes(r *result.Record, device op.Info, level string) (int64, error) {
	switch {
	case level == op.DRAM:
		return min(p.memoryFootprint(device), p.scale().memoryBytes), nil
	case device.Kind == op.CUDA && level == result.L1:
		return gpuL1Bytes, nil
	case device.Kind == op.CUDA && level == result.L2:
		p.recordSizes(r, gpuL2Step(device, p.Steps), device.LastCacheBytes())
		return p.Bytes, nil
	case device.Kind == op.CUDA:
		return p.Bytes, nil
	}
	caches, reported := slices.Clone(device.Caches), len(device.Caches) > 0
	if !reported {
		caches = cachesAt(p.Steps)
	}
	i := slices.IndexFunc(caches, func(c op.Cache) bool { return c.Level == level })
	if i < 0 {
		return 0, notApplicable("the first core has no " + level)
	}
	found, _ := matchSteps(caches, p.Steps)
	if reported {
		p.recordSizes(r, found[i], caches[i].Bytes)
	} else {
		suite.SetKnown(*r, result.FoundBytes, float64(found[i]))
	}
	// A walk must keep within the part of a shared cache that the curve showed it to have.
	if i > 0 && found[i] > caches[i-1].Bytes {
		caches[i].Bytes = min(caches[i].Bytes, found[i])
	}
	return cacheFootprint(caches, i, op.CPU), nil
}

func (p *probe) recordSizes(r *result.Record, found, reported int64) {
	suite.SetKnown(*r, result.FoundBytes, float64(found))
	if r.Metrics[result.ReportedBytes] = float64(reported); p.Curved {
		r.Details[result.DetailSize] = compareSizes(found, reported)
	}
}

func compareSizes(found, reported int64) string {
	switch {
	case found == 0:
		return result.SizeNotFound
	case found > 2*reported || reported > 2*found:
		return result.SizeDiffers
	}
	return result.SizeAgrees
}
