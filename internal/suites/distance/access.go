package distance

import (
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// This file measures what a bad access pattern costs: reading main memory with a stride, and bank conflicts in a GPU's shared
// memory.

var (
	strideWords = []int64{1, 2, 4, 8, 16, 32, 64, 128, 256}
	bankWays    = []int64{1, 2, 4, 8, 16, 32}
)

// sweep measures each point and adds its record, with its slowdown relative to the first point.
func (p *probe) sweep(points []results.Params, measurePoint func(r *record.Record, point results.Params) error) {
	var first float64
	for i, point := range points {
		r := p.newRecord(point)
		err := measurePoint(&r, point)
		bandwidth := metricsOf(&r).GBytes
		if i == 0 && err == nil {
			first = bandwidth
		}
		if bandwidth > 0 {
			setMetrics(&r, results.Metrics{Slowdown: first / bandwidth})
		}
		p.add(r, err)
	}
}

// A readProblem is a kernel's work of reading memory. bytes is how much it reads.
// Each thread writes the sum of the words that it read to sums, and check verifies those sums.
type readProblem struct {
	problem device.Problem
	bytes   int64
	sums    device.Buffer
	check   func(sums []uint32) error
}

// timeReads sets a record's bandwidth from a readProblem.
func timeReads(r *record.Record, h measure.Harness, d openedDevice, reads readProblem) error {
	kernel, err := d.Bind(reads.problem, device.Tuned)
	if err != nil {
		return err
	}
	defer kernel.Close()
	r.Variant = kernel.Variant
	check := func() error {
		words, err := readWords(reads.sums)
		if err != nil {
			return err
		}
		return reads.check(words)
	}
	t := trial{launches: []measure.Launch{kernel.Launch}, poison: reads.sums.Poison, check: check}
	return d.withRepeats(func() error {
		series, err := t.run(h)
		if err != nil {
			return err
		}
		setBandwidth(r, series[0], reads.bytes)
		return nil
	})
}

// strides measures the bandwidth of main memory at each stride.
func (p *probe) strides() error {
	d, err := p.openDevice(p.Threads)
	if err != nil {
		return err
	}
	if err := d.checkFits(p.Bytes); err != nil {
		return err
	}
	w := suite.Workspace{Device: d.Device}
	words := p.Bytes / wordBytes
	defer w.Free()
	src := w.Filled(device.F32, words, p.source(0))
	sums := w.Alloc(device.I32, int64(d.info.Threads))
	if w.Err != nil {
		return w.Err
	}
	h := p.harness(d.Device)
	if p.Bytes < 4*lastCache(d.info) {
		h.Flush = func() error { return d.Flush([]device.Buffer{src}) }
	}
	var points []results.Params
	for _, stride := range everyNth(strideWords, p.scale().sweepStep) {
		points = append(points, results.Params{StrideBytes: wordBytes * stride})
	}
	p.sweep(points, func(r *record.Record, point results.Params) error {
		problem := device.Strided{Sums: sums, Src: src, Stride: point.StrideBytes / wordBytes}
		every := min(problem.Stride, device.StridedSpacing)
		want := sumOfEvery(p.source(0), words, every)
		check := func(sums []uint32) error {
			var got uint32
			for _, sum := range sums {
				got += sum
			}
			if got != want {
				return wrongf("the words read add up to %d, not %d", got, want)
			}
			return nil
		}
		return timeReads(r, h, d, readProblem{problem: problem, bytes: p.Bytes / every, sums: sums, check: check})
	})
	return nil
}

// bankConflicts measures the bandwidth of a GPU's shared memory at each degree of conflict.
func (p *probe) bankConflicts() error {
	d, err := p.openDevice(p.Threads)
	if err != nil {
		return err
	}
	var points []results.Params
	for _, ways := range bankWays {
		points = append(points, results.Params{Ways: ways})
	}
	p.sweep(points, func(r *record.Record, point results.Params) error { return p.readShared(r, d, point.Ways) })
	return nil
}

// sharedPasses is how many times shared memory is read in a launch. Without conflicts, that takes about half a millisecond.
const sharedPasses = 512

// readShared sets a record's bandwidth from reads of a GPU's shared memory, with bank conflicts of that many ways.
func (p *probe) readShared(r *record.Record, d openedDevice, ways int64) error {
	w := suite.Workspace{Device: d.Device}
	threads := int64(d.info.Threads)
	defer w.Free()
	// The count of passes is odd, since multiplying a word by an even count would drop its top bit from the sum.
	problem := device.SharedRead{
		Sums:   w.Alloc(device.I32, threads),
		Src:    w.Filled(device.F32, device.SharedWords, p.source(0)),
		Ways:   ways,
		Passes: sharedPasses/ways | 1,
	}
	if w.Err != nil {
		return w.Err
	}
	var wants [device.Banks]uint32
	for lane := range int64(device.Banks) {
		for read := range int64(device.Banks) {
			wants[lane] += wordAt(p.source(0), problem.Word(lane, read)) * uint32(problem.Passes)
		}
	}
	check := func(sums []uint32) error {
		for thread, got := range sums {
			if want := wants[thread%device.Banks]; got != want {
				return wrongf("the words that thread %d read add up to %d, not %d", thread, got, want)
			}
		}
		return nil
	}
	bytes := wordBytes * device.Banks * threads * problem.Passes
	return timeReads(r, p.harness(d.Device), d, readProblem{problem: problem, bytes: bytes, sums: problem.Sums, check: check})
}
