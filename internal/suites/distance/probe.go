package distance

import (
	"errors"
	"fmt"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A probe is a case in its worker.
type probe struct {
	Case
	open    suite.Opener
	look    func(device.Device) crowd
	records []record.Record
}

// wrong is the error of a check that failed.
type wrong struct{ error }

func wrongf(format string, args ...any) error { return wrong{fmt.Errorf(format, args...)} }

// wrongWhenTimed is the error of a check after the timed runs, of what was right before them.
type wrongWhenTimed struct{ error }

func (w wrongWhenTimed) Unwrap() error { return w.error }

// notApplicable is the error of what this machine has no need to measure. It alone makes a record skipped.
type notApplicable string

func (n notApplicable) Error() string { return string(n) }

// wrongAtFirst reports whether a kernel's first launch failed its check.
func wrongAtFirst(err error) bool {
	return errors.As(err, new(wrong)) && !errors.As(err, new(wrongWhenTimed))
}

// classified is the error that stands for a tuned kernel's wrong result.
func classified(w suite.WrongResult) error {
	status, reason := w.Classify()
	if status == record.Wrong {
		return wrong{errors.New(reason)}
	}
	return errors.New(reason)
}

// withRepeats runs a probe that has no plainer kernel, and classifies a wrong result. The probe's error quotes the wrong bits.
func (s station) withRepeats(run func() error) error {
	last := run()
	if !wrongAtFirst(last) {
		return last
	}
	return classified(suite.WrongResult{
		Device: s.info,
		Reason: last.Error(),
		Bits:   func() (string, error) { return fmt.Sprint(last), nil },
		Repeat: func() error {
			last = run()
			return nil
		},
	})
}

// A station is an open device.
type station struct {
	device.Device
	info device.Info
}

func stationOn(device device.Device) station { return station{device, device.Info()} }

// station opens the case's device. For a CPU, that closes the one before it.
func (p *probe) station(threads int) (station, error) {
	device, err := p.open(p.Place.Device, threads)
	if err != nil {
		return station{}, err
	}
	return stationOn(device), nil
}

// linked opens the case's GPU.
func (p *probe) linked() (device.GPU, error) {
	dev, err := p.open(p.Place.Device, p.Threads)
	gpu, ok := dev.(device.GPU)
	if err == nil && !ok {
		err = fmt.Errorf("%s has no links to measure", p.Place.Device)
	}
	return gpu, err
}

// room refuses, before anything is allocated, what would not fit. The checks take a little of their own.
func (s station) room(bytes int64) error {
	if needed := bytes + bytes/16 + 32<<20; needed > s.info.FreeBytes {
		return fmt.Errorf("%s is short of memory: this needs %.3g GB, and it has %.3g GB free", s.info.Name, float64(needed)/1e9, float64(s.info.FreeBytes)/1e9)
	}
	return nil
}

// blank is a record to fill in, with more params.
func (p *probe) blank(params record.Params) record.Record {
	r := p.record(record.OK, "")
	r.Started, r.Details = time.Now().UTC().Truncate(time.Millisecond), map[string]string{}
	for name, value := range params {
		r.Params[name] = value
	}
	return r
}

// keep adds a record, which keeps its figures only if err is nil.
func (p *probe) keep(r record.Record, err error) {
	if err != nil {
		void(&r, err)
	}
	suite.DropNonFinite(r)
	p.records = append(p.records, r)
}

func void(r *record.Record, why error) {
	r.Status, r.Reason, r.Metrics, r.Details = statusOf(why), why.Error(), map[string]float64{}, nil
}

func statusOf(err error) record.Status {
	switch {
	case errors.As(err, new(wrong)):
		return record.Wrong
	case errors.As(err, new(notApplicable)):
		return record.Skipped
	}
	return record.Error
}

// A trial is something to time, and the means to know that it was done right.
type trial struct {
	launches []measure.Launch
	// poison may be nil.
	poison, check func() error
}

// run checks one call of each launch, times them in turn, and checks what the timed calls left.
func (t trial) run(h measure.Harness) ([]measure.Series, error) {
	if t.poison == nil {
		t.poison = func() error { return nil }
	}
	if err := inOrder(t.once, t.check, t.poison); err != nil {
		return nil, err
	}
	series, err := h.Interleave(t.launches...)
	if err != nil {
		return nil, err
	}
	if err := t.check(); err != nil {
		return nil, wrongWhenTimed{fmt.Errorf("after the timed runs, %w", err)}
	}
	return series, nil
}

// once poisons the outputs, and calls each launch.
func (t trial) once() error {
	if err := t.poison(); err != nil {
		return err
	}
	return inOrder(t.launches...)
}

// inOrder stops at the first error.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// harness times by the device's own clock.
func (p *probe) harness(device device.Device) measure.Harness {
	h := measure.Harness{Time: device.Time, Effort: p.scale().brief}
	h.Sensor, _ = device.(measure.Sensor)
	return h
}

// hostHarness times by the host's.
func (p *probe) hostHarness(gpu device.GPU) measure.Harness {
	h := p.harness(gpu)
	h.Time = gpu.TimeOnHost
	return h
}

// setBandwidth records a series of calls that each move so many bytes.
func setBandwidth(r *record.Record, series measure.Series, bytes int64) {
	r.Metrics[record.GBytes] = float64(bytes) / suite.SetTime(*r, series).Median / 1e9
	suite.SetConditions(*r, series)
}

// setLatency records a series of calls that each wait so many times.
func setLatency(r *record.Record, series measure.Series, waits int64) {
	measure.Summarize(series.Seconds).Store(r.Metrics, record.LatencyNS, 1e9/float64(waits))
}
