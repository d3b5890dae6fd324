package distance

import (
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

const (
	// A timed launch hides its own start behind so many steps. They are primes, so that no launch ends where it began.
	nearSteps, farSteps = 16381, 4093
	nearBytes           = 256 << 10
	// lapSteps is each walker's part of a lap. It divides the lines of a grain.
	lapSteps = 32
	// hugePage is the least that a chain is given, so that even a small one is on huge pages.
	hugePage = 2 << 20
)

// A track is a buffer for chains of any length up to its own.
type track struct {
	station
	workspace suite.Workspace
	chain     device.Buffer
	lineWords int64
	// pages is the value of record.DetailPages, or "" on a GPU.
	pages string
}

func (s station) newTrack(bytes int64) (*track, error) {
	if err := s.room(bytes); err != nil {
		return nil, err
	}
	t := &track{station: s, workspace: suite.Workspace{Device: s.Device}, lineWords: device.LineBytes(s.info.Kind) / 4}
	if t.chain = t.workspace.Poisoned(device.I32, max(bytes, hugePage)/4); t.workspace.Err != nil {
		t.workspace.Free()
		return nil, t.workspace.Err
	}
	if paged, ok := t.chain.(device.HugePageBuffer); ok {
		t.pages = map[bool]string{true: "huge", false: "small"}[paged.OnHugePages()]
	}
	return t, nil
}

func (t *track) lay(c cycle) error {
	return inChunks(c.lines(), verify.Chunk/t.lineWords, func(first, count int64, words []uint32) error {
		for i := range count {
			words[i*t.lineWords] = uint32(c.next(first+i) * t.lineWords)
		}
		return t.chain.Write(first*t.lineWords, device.Bytes(words[:count*t.lineWords]))
	})
}

// A party is walkers that start one launch's steps apart.
type party struct {
	*track
	cycle    cycle
	walk     device.Walk
	kernel   *device.Kernel
	launches int64
}

func (t *track) gather(c cycle, walkers, steps int64, shared bool) (*party, error) {
	p := &party{track: t, cycle: c, walk: device.Walk{Chain: t.chain, Lines: c.lines(), At: t.workspace.Alloc(device.I32, walkers), Steps: steps, Shared: shared}}
	if t.workspace.Err != nil {
		return nil, t.workspace.Err
	}
	starts := make([]uint32, walkers)
	for walker := range starts {
		starts[walker] = p.due(walker)
	}
	err := p.walk.At.Write(0, device.Bytes(starts))
	if err == nil {
		p.kernel, err = t.Bind(p.walk, device.Tuned)
	}
	return p, err
}

// due is the link that a walker should be at by now.
func (p *party) due(walker int) uint32 {
	return uint32(p.cycle.line((int64(walker)+p.launches)*p.walk.Steps%p.cycle.lines()) * p.lineWords)
}

func (p *party) launch() error {
	p.launches++
	return p.kernel.Launch()
}

func (p *party) check() error {
	ends, err := readWords(p.walk.At)
	for walker := 0; walker < len(ends) && err == nil; walker++ {
		if want := p.due(walker); ends[walker] != want {
			err = wrongf("a walk of %d steps ended at word %d, not %d", p.launches*p.walk.Steps, ends[walker], want)
		}
	}
	return err
}

// lap takes a whole cycle twice, with many loads in flight. That checks every link, and leaves in the caches
// what a single walker would have, in a tenth of its time.
func (t *track) lap(c cycle) error {
	many, err := t.gather(c, c.lines()/lapSteps, lapSteps, false)
	if err != nil {
		return err
	}
	defer many.kernel.Close()
	return inOrder(many.launch, many.launch, many.check)
}

// walk sets a record's latency, over a working set that should lie at a level, or at any for "".
func (p *probe) walk(r *record.Record, t *track, bytes int64, level string) (series measure.Series, err error) {
	err = t.withRepeats(func() (err error) {
		series, err = p.walkOnce(r, t, bytes, level)
		return err
	})
	return series, err
}

func (p *probe) walkOnce(r *record.Record, t *track, bytes int64, level string) (measure.Series, error) {
	c, steps := newCycle(p.Seed, bytes/4/t.lineWords), int64(farSteps)
	if bytes <= nearBytes {
		steps = nearSteps
	}
	if err := t.lay(c); err != nil {
		return measure.Series{}, err
	}
	one, err := t.gather(c, 1, steps, level == record.SharedMemory)
	if err != nil {
		return measure.Series{}, err
	}
	defer one.kernel.Close()
	// One flush is enough, since the timed walk is far shorter than such a chain.
	if err = t.lap(c); err == nil && level == device.DRAM && bytes < 4*lastCache(t.info) {
		err = t.Flush([]device.Buffer{t.chain})
	}
	if err != nil {
		return measure.Series{}, err
	}
	series, err := trial{launches: []measure.Launch{one.launch}, check: one.check}.run(p.harness(t.Device))
	if err != nil {
		return measure.Series{}, err
	}
	if setLatency(r, series[0], steps); t.pages != "" {
		r.Details[record.DetailPages] = t.pages
	}
	return series[0], nil
}

// latencyCurve goes past the last cache that one thread can use.
func (p *probe) latencyCurve() error {
	s, err := p.station(1)
	if err != nil {
		return err
	}
	sizes := p.curveOn(s.info)
	t, err := s.newTrack(sizes[len(sizes)-1])
	if err != nil {
		return err
	}
	defer t.workspace.Free()
	for _, bytes := range sizes {
		r := p.blank(record.Params{record.ParamBytes: bytes})
		series, err := p.walk(&r, t, bytes, "")
		if err == nil {
			suite.SetTime(r, series)
			suite.SetConditions(r, series)
		}
		p.keep(r, err)
	}
	return nil
}
