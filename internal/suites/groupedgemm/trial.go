package groupedgemm

import (
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// A trial is a case on its device, in a worker. For each pass: load, check, time, and check again.
type trial struct {
	Case
	operands
	device device.Device
	info   device.Info
	graded map[output]verify.Grade
	// entrants are those of the current pass.
	entrants []*entrant
}

// newTrial allocates nothing. The caller closes the trial.
func newTrial(c Case, device device.Device) (*trial, error) {
	t := &trial{Case: c, device: device, info: device.Info(), graded: map[output]verify.Grade{}}
	t.workspace = suite.Workspace{Device: device}
	// The plan saw to this, but another job may have taken the memory since.
	return t, c.fits(t.info)
}

// run keeps the records of a pass that ended, whatever becomes of the next.
func (t *trial) run() (records []record.Record) {
	for i, pass := range t.Passes {
		if err := t.race(pass); err != nil {
			return append(records, t.abandon(t.Passes[i:], err)...)
		}
		for _, e := range t.entrants {
			records = append(records, t.recordOf(pass, e))
		}
		t.dismiss()
	}
	return records
}

// abandon gives the remaining passes an error, but keeps what was already found wrong in the first.
func (t *trial) abandon(passes []string, why error) []record.Record {
	records := t.unmeasured(passes, why.Error())
	for i, e := range t.entrants {
		if !e.ok() {
			records[i] = t.recordOf(passes[0], e)
		}
	}
	return records
}

// race binds one quantising recipe at a time, for its scratch may be as large as the inputs. The first is timed with
// every bf16 path, and each later one with the fastest.
func (t *trial) race(pass string) error {
	if err := t.load(pass); err != nil {
		return err
	}
	var plain []*entrant
	for i, entry := range t.Entries {
		e := t.enter(entry)
		heat := append(slices.Clone(plain), e)
		if !e.quantises() {
			if plain = heat; i < len(t.Entries)-1 {
				continue
			}
		}
		if err := t.sample(heat); err != nil {
			return err
		}
		if e.release(); e.rival != nil {
			plain = []*entrant{e.rival}
		}
	}
	return nil
}

// sample interleaves a heat, checks it again, and gives its quantising entrant a rival.
func (t *trial) sample(heat []*entrant) error {
	heat = slices.DeleteFunc(slices.Clone(heat), func(e *entrant) bool { return !e.ok() })
	if !slices.ContainsFunc(heat, func(e *entrant) bool { return e.series.Seconds == nil }) {
		return nil
	}
	launches := make([]measure.Launch, len(heat))
	for i, e := range heat {
		launches[i] = e.kernel.Launch
	}
	series, err := t.harness().Interleave(launches...)
	if err != nil {
		return err
	}
	fastest := -1
	for i, e := range heat {
		// A bf16 path's own figures are from its first heat.
		if e.series.Seconds == nil {
			e.series = series[i]
		}
		if err := t.timeStages(e); err != nil {
			return err
		}
		switch t.recheck(e); {
		case !e.ok():
		case e.quantises() && fastest >= 0:
			e.rival, e.rivalSeries = heat[fastest], series[fastest]
		case !e.quantises() && (fastest < 0 || measure.Median(series[i].Seconds) < measure.Median(series[fastest].Seconds)):
			fastest = i
		}
	}
	return nil
}

func (t *trial) harness() measure.Harness {
	// A product is up to eight launches, and a GPU's queue holds about a thousand.
	h := measure.Harness{Time: t.device.Time, Effort: t.Effort, MostCalls: 96 / len(t.posed.Products())}
	h.Sensor, _ = t.device.(measure.Sensor)
	return h
}

// timeStages is brief: a stage has the device to itself, and so needs no long turns to keep its clock.
func (t *trial) timeStages(e *entrant) error {
	stages, h := e.kernel.Stages, t.harness()
	if stages.Casts == nil || stages.Products == nil {
		return nil
	}
	h.Effort = measure.Effort{Warmup: t.Effort.Warmup / 2, Turn: t.Effort.Turn / 4}
	series, err := h.Interleave(stages.Products)
	if err != nil {
		return err
	}
	e.products = series[0]
	h.Effort = measure.Effort{Warmup: min(t.Effort.Warmup, 20*time.Millisecond)}
	if stages.CastBytes < 4*float64(t.info.LastCacheBytes()) && t.info.Kind == device.CUDA {
		h.Flush = func() error { return t.device.Flush(t.workspace.Buffers) }
	}
	if series, err = h.Interleave(stages.Casts); err == nil {
		e.casts = series[0]
	}
	return err
}

func (t *trial) dismiss() {
	for _, e := range t.entrants {
		e.release()
	}
	t.entrants = nil
}

func (t *trial) close() {
	t.dismiss()
	t.workspace.Free()
}
