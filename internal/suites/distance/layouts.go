package distance

import (
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

var (
	strideWords = []int64{1, 2, 4, 8, 16, 32, 64, 128, 256}
	bankWays    = []int64{1, 2, 4, 8, 16, 32}
)

// sweep keeps a record for each value of a param, with its slowdown from the first.
func (p *probe) sweep(param string, values []int64, measure func(r *record.Record, value int64) error) {
	var first float64
	for i, value := range values {
		r := p.blank(record.Params{param: value})
		err := measure(&r, value)
		if i == 0 && err == nil {
			first = r.Metrics[record.GBytes]
		}
		suite.SetKnown(r, record.Slowdown, first/r.Metrics[record.GBytes])
		p.keep(r, err)
	}
}

// timeReads times a problem that reads so many bytes, and leaves each thread's sum for check.
func (p *probe) timeReads(r *record.Record, h measure.Harness, s station, problem device.Problem, bytes int64, sums device.Buffer, check func(sums []uint32) error) error {
	kernel, err := s.Bind(problem, device.Tuned)
	if err != nil {
		return err
	}
	defer kernel.Close()
	r.Variant = kernel.Variant
	reads := trial{[]measure.Launch{kernel.Launch}, sums.Poison, func() error {
		words, err := readWords(sums)
		if err != nil {
			return err
		}
		return check(words)
	}}
	return s.withRepeats(func() error {
		series, err := reads.run(h)
		if err == nil {
			setBandwidth(r, series[0], bytes)
		}
		return err
	})
}

func (p *probe) strides() error {
	s, err := p.station(p.Threads)
	if err != nil {
		return err
	}
	if err := s.room(p.Bytes); err != nil {
		return err
	}
	w, words := suite.Workspace{Device: s.Device}, p.Bytes/4
	defer w.Free()
	src, sums := w.Filled(device.F32, words, p.source(0)), w.Alloc(device.I32, int64(s.info.Threads))
	if w.Err != nil {
		return w.Err
	}
	h := p.harness(s.Device)
	if p.Bytes < 4*lastCache(s.info) {
		h.Flush = func() error { return s.Flush([]device.Buffer{src}) }
	}
	var strides []int64
	for _, stride := range thin(strideWords, p.scale().sweepStep) {
		strides = append(strides, 4*stride)
	}
	p.sweep(record.ParamStrideBytes, strides, func(r *record.Record, strideBytes int64) error {
		problem, every := device.Strided{Sums: sums, Src: src, Stride: strideBytes / 4}, min(strideBytes/4, device.StridedSpacing)
		want := sumOfEvery(p.source(0), words, every)
		return p.timeReads(r, h, s, problem, p.Bytes/every, sums, func(sums []uint32) error {
			var got uint32
			for _, sum := range sums {
				got += sum
			}
			if got != want {
				return wrongf("the words read add up to %d, not %d", got, want)
			}
			return nil
		})
	})
	return nil
}

func (p *probe) bankConflicts() error {
	s, err := p.station(p.Threads)
	if err == nil {
		p.sweep(record.ParamWays, bankWays, func(r *record.Record, ways int64) error { return p.readShared(r, s, ways) })
	}
	return err
}

// sharedPasses take about half a millisecond without conflicts.
const sharedPasses = 512

func (p *probe) readShared(r *record.Record, s station, ways int64) error {
	w, threads := suite.Workspace{Device: s.Device}, int64(s.info.Threads)
	defer w.Free()
	// An odd count keeps every bit of the words in the sums.
	problem := device.SharedRead{Sums: w.Alloc(device.I32, threads), Src: w.Filled(device.F32, device.SharedWords, p.source(0)), Ways: ways, Passes: sharedPasses/ways | 1}
	if w.Err != nil {
		return w.Err
	}
	var wants [device.Banks]uint32
	for lane := range int64(device.Banks) {
		for read := range int64(device.Banks) {
			wants[lane] += wordAt(p.source(0), problem.Word(lane, read)) * uint32(problem.Passes)
		}
	}
	return p.timeReads(r, p.harness(s.Device), s, problem, 4*device.Banks*threads*problem.Passes, problem.Sums, func(sums []uint32) error {
		for thread, got := range sums {
			if want := wants[thread%device.Banks]; got != want {
				return wrongf("the words that thread %d read add up to %d, not %d", thread, got, want)
			}
		}
		return nil
	})
}
