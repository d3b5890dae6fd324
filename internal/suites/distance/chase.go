package distance

import (
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
	"ridgeline/internal/verify"
)

// This file measures memory latency by pointer chasing.
// A chain has one link in each cache line, which holds the index of the next line.
// A walker is a thread that follows the links, so that each load must wait for the one before.

const (
	// nearSteps and farSteps are the loads in one timed launch, which are enough to make its start-up negligible.
	// They are primes, so that no launch ends where it began.
	nearSteps = 16381
	farSteps  = 4093
	// nearBytes is the largest working set that takes nearSteps. Any larger one takes farSteps.
	nearBytes = 256 << 10
	// warmUpSteps is how far each walker goes in a warm-up. It divides the number of lines of every working set.
	warmUpSteps = 32
	// hugePage is the smallest allocation for a chain, so that even a short chain is on huge pages.
	hugePage = 2 << 20
)

// A chainBuffer holds the chain of a pointer chase, of any length up to its own.
type chainBuffer struct {
	openedDevice
	workspace suite.Workspace
	chain     device.Buffer
	lineWords int64
	// pages is the value of results.DetailPages, or "" on a GPU.
	pages string
}

func (d openedDevice) newChainBuffer(bytes int64) (*chainBuffer, error) {
	if err := d.checkFits(bytes); err != nil {
		return nil, err
	}
	buffer := &chainBuffer{
		openedDevice: d,
		workspace:    suite.Workspace{Device: d.Device},
		lineWords:    device.LineBytes(d.info.Kind) / wordBytes,
	}
	buffer.chain = buffer.workspace.Poisoned(device.I32, max(bytes, hugePage)/wordBytes)
	if buffer.workspace.Err != nil {
		buffer.workspace.Free()
		return nil, buffer.workspace.Err
	}
	if paged, ok := buffer.chain.(device.HugePageBuffer); ok {
		buffer.pages = "small"
		if paged.OnHugePages() {
			buffer.pages = "huge"
		}
	}
	return buffer, nil
}

// writeChain stores in each line of the cycle the index of the next.
func (buffer *chainBuffer) writeChain(c cycle) error {
	return inChunks(c.lines(), verify.Chunk/buffer.lineWords, func(first, count int64, words []uint32) error {
		for i := range count {
			words[i*buffer.lineWords] = uint32(c.next(first+i) * buffer.lineWords)
		}
		return buffer.chain.Write(first*buffer.lineWords, device.Bytes(words[:count*buffer.lineWords]))
	})
}

// A walkerGroup is a set of walkers on one chain. Each starts where the one before it will be after one launch.
type walkerGroup struct {
	*chainBuffer
	cycle    cycle
	walk     device.PointerChase
	kernel   *device.Kernel
	launches int64
}

// newWalkers places that many walkers on the chain, and binds the kernel that moves each of them by steps links.
func (buffer *chainBuffer) newWalkers(c cycle, walkers, steps int64, shared bool) (*walkerGroup, error) {
	positions := buffer.workspace.Alloc(device.I32, walkers)
	walk := device.PointerChase{Chain: buffer.chain, Lines: c.lines(), At: positions, Steps: steps, Shared: shared}
	p := &walkerGroup{chainBuffer: buffer, cycle: c, walk: walk}
	if buffer.workspace.Err != nil {
		return nil, buffer.workspace.Err
	}
	starts := make([]uint32, walkers)
	for walker := range starts {
		starts[walker] = p.expectedLink(walker)
	}
	err := p.walk.At.Write(0, device.Bytes(starts))
	if err == nil {
		p.kernel, err = buffer.Bind(p.walk, device.Tuned)
	}
	return p, err
}

// expectedLink returns the link that a walker should be at, after the launches so far.
func (p *walkerGroup) expectedLink(walker int) uint32 {
	position := (int64(walker) + p.launches) * p.walk.Steps % p.cycle.lines()
	return uint32(p.cycle.line(position) * p.lineWords)
}

func (p *walkerGroup) launch() error {
	p.launches++
	return p.kernel.Launch()
}

func (p *walkerGroup) check() error {
	ends, err := readWords(p.walk.At)
	if err != nil {
		return err
	}
	for walker, got := range ends {
		if want := p.expectedLink(walker); got != want {
			return wrongf("a walk of %d steps ended at word %d, not %d", p.launches*p.walk.Steps, got, want)
		}
	}
	return nil
}

// warmUp walks the whole cycle twice, with many loads in flight. That checks every link, and leaves in the caches
// what a single walker would have, in a tenth of its time.
func (buffer *chainBuffer) warmUp(c cycle) error {
	many, err := buffer.newWalkers(c, c.lines()/warmUpSteps, warmUpSteps, false)
	if err != nil {
		return err
	}
	defer many.kernel.Close()
	return inOrder(many.launch, many.launch, many.check)
}

// walk sets a record's latency from a pointer chase over a working set of bytes. level is the memory that should hold it, or "".
func (p *probe) walk(r *record.Record, buffer *chainBuffer, bytes int64, level string) (series measure.Series, err error) {
	err = buffer.withRepeats(func() (err error) {
		series, err = p.walkOnce(r, buffer, bytes, level)
		return err
	})
	return series, err
}

func (p *probe) walkOnce(r *record.Record, buffer *chainBuffer, bytes int64, level string) (measure.Series, error) {
	c := newCycle(p.Seed, bytes/wordBytes/buffer.lineWords)
	steps := int64(farSteps)
	if bytes <= nearBytes {
		steps = nearSteps
	}
	if err := buffer.writeChain(c); err != nil {
		return measure.Series{}, err
	}
	one, err := buffer.newWalkers(c, 1, steps, level == results.SharedMemory)
	if err != nil {
		return measure.Series{}, err
	}
	defer one.kernel.Close()
	if err := buffer.warmUp(c); err != nil {
		return measure.Series{}, err
	}
	// One flush is enough, since the timed walks are too short to visit any line of such a chain twice.
	if level == device.DRAM && bytes < 4*lastCache(buffer.info) {
		if err := buffer.Flush([]device.Buffer{buffer.chain}); err != nil {
			return measure.Series{}, err
		}
	}
	series, err := trial{launches: []measure.Launch{one.launch}, check: one.check}.run(p.harness(buffer.Device))
	if err != nil {
		return measure.Series{}, err
	}
	setLatency(r, series[0], steps)
	if buffer.pages != "" {
		r.Details[results.DetailPages] = buffer.pages
	}
	return series[0], nil
}

// latencyCurve measures one thread's latency at each working set, up to one past the last cache that it can use.
func (p *probe) latencyCurve() error {
	d, err := p.openDevice(1)
	if err != nil {
		return err
	}
	sizes := p.curveOn(d.info)
	buffer, err := d.newChainBuffer(sizes[len(sizes)-1])
	if err != nil {
		return err
	}
	defer buffer.workspace.Free()
	for _, bytes := range sizes {
		r := p.newRecord(results.Params{Bytes: bytes})
		series, err := p.walk(&r, buffer, bytes, "")
		if err == nil {
			suite.SetTime(r, series)
			suite.SetConditions(r, series)
		}
		p.add(r, err)
	}
	return nil
}
