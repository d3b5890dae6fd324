package distance

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// A probe runs one case in a worker, and collects its records.
type probe struct {
	Case
	open suite.Opener
	// findContention checks a device for other processes' work. Tests replace it.
	findContention func(device.Device) contention
	records        []record.Record
}

// A wrongError is the error of a check that failed.
type wrongError struct{ error }

func wrongf(format string, args ...any) error { return wrongError{fmt.Errorf(format, args...)} }

// A wrongAfterTimingError is the error of a check that passed before the timed runs, and failed after them.
type wrongAfterTimingError struct{ error }

func (w wrongAfterTimingError) Unwrap() error { return w.error }

// A notApplicableError says why a measurement does not apply to this machine. It is the only error that makes a record skipped.
type notApplicableError string

func (n notApplicableError) Error() string { return string(n) }

// wrongAtFirst reports whether a kernel's first launch failed its check.
func wrongAtFirst(err error) bool {
	return errors.As(err, new(wrongError)) && !errors.As(err, new(wrongAfterTimingError))
}

// classify finds out whether a tuned kernel's wrong result is the device's fault, and returns a wrongError if it is.
func classify(w suite.WrongResult) error {
	status, reason := w.Classify()
	if status == record.Wrong {
		return wrongError{errors.New(reason)}
	}
	return errors.New(reason)
}

// withRepeats calls run. If the first result is wrong, it repeats run to tell a faulty device from a bug in our kernel.
// It is for a kernel that has no baseline to cross-check with. It compares the errors' texts, so those must quote the wrong values.
func (d openedDevice) withRepeats(run func() error) error {
	last := run()
	if !wrongAtFirst(last) {
		return last
	}
	return classify(suite.WrongResult{
		Device: d.info,
		Reason: last.Error(),
		Bits:   func() (string, error) { return fmt.Sprint(last), nil },
		Repeat: func() error {
			last = run()
			return nil
		},
	})
}

// An openedDevice is a device, with its Info as it was when opened.
type openedDevice struct {
	device.Device
	info device.Info
}

func withInfo(dev device.Device) openedDevice { return openedDevice{Device: dev, info: dev.Info()} }

// openDevice opens the case's device with that many threads. For a CPU, that closes the device that was opened before.
func (p *probe) openDevice(threads int) (openedDevice, error) {
	dev, err := p.open(p.Place.Device, threads)
	if err != nil {
		return openedDevice{}, err
	}
	return withInfo(dev), nil
}

// openGPU opens the case's device, which must be a GPU.
func (p *probe) openGPU() (device.GPU, error) {
	dev, err := p.open(p.Place.Device, p.Threads)
	gpu, ok := dev.(device.GPU)
	if err == nil && !ok {
		err = fmt.Errorf("%s has no links to measure", p.Place.Device)
	}
	return gpu, err
}

// checkFits returns an error unless the device has bytes free, and a little more for the checks.
func (d openedDevice) checkFits(bytes int64) error {
	if needed := bytes + bytes/16 + 32<<20; needed > d.info.FreeBytes {
		return fmt.Errorf("%s is short of memory: this needs %.3g GB, and it has %.3g GB free",
			d.info.Name, float64(needed)/1e9, float64(d.info.FreeBytes)/1e9)
	}
	return nil
}

// newRecord returns a record to fill in. It has the case's params, and those that are set in params.
func (p *probe) newRecord(params results.Params) record.Record {
	r := p.record(record.OK, "")
	r.Started = time.Now().UTC().Truncate(time.Millisecond)
	r.Details = map[string]string{}
	setParams(&r, params)
	return r
}

// setParams adds the params that are set to a record's.
func setParams(r *record.Record, params results.Params) { maps.Copy(r.Params, record.ParamsOf(params)) }

// setMetrics adds the metrics that are set to a record's.
func setMetrics(r *record.Record, metrics results.Metrics) {
	maps.Copy(r.Metrics, record.MetricsOf(metrics))
}

func metricsOf(r *record.Record) results.Metrics { return record.MetricsAs[results.Metrics](r) }

// add adds a record to the probe's. If err is not nil, the record fails with it.
func (p *probe) add(r record.Record, err error) {
	if err != nil {
		fail(&r, err)
	}
	suite.DropNonFinite(r)
	p.records = append(p.records, r)
}

// fail gives a record the status and reason of an error, and drops its metrics and details.
func fail(r *record.Record, why error) {
	r.Status = statusOf(why)
	r.Reason = why.Error()
	r.Metrics = map[string]float64{}
	r.Details = nil
}

func statusOf(err error) record.Status {
	switch {
	case errors.As(err, new(wrongError)):
		return record.Wrong
	case errors.As(err, new(notApplicableError)):
		return record.Skipped
	}
	return record.Error
}

// A trial is one or more launches to time, and the check of their output.
type trial struct {
	launches []measure.Launch
	// poison overwrites the outputs with values that check rejects. It may be nil.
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
		return nil, wrongAfterTimingError{fmt.Errorf(suite.AfterTiming+"%w", err)}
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

// inOrder calls each step, and stops at the first error.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// harness returns a harness that times by the device's own clock.
func (p *probe) harness(dev device.Device) measure.Harness {
	return suite.NewHarness(dev, p.scale().brief)
}

// hostHarness returns a harness that times a GPU by the host's clock.
func (p *probe) hostHarness(gpu device.GPU) measure.Harness {
	h := p.harness(gpu)
	h.Time = gpu.TimeOnHost
	return h
}

// setBandwidth records the time and the bandwidth of a series whose calls each move bytes.
func setBandwidth(r *record.Record, series measure.Series, bytes int64) {
	seconds := suite.SetTime(*r, series).Median
	setMetrics(r, results.Metrics{GBytes: float64(bytes) / seconds / 1e9})
	suite.SetConditions(*r, series)
}

// setLatency records the latency of a series whose calls each make that many dependent accesses.
func setLatency(r *record.Record, series measure.Series, waits int64) {
	measure.Summarize(series.Seconds).Store(r.Metrics, record.LatencyNS, 1e9/float64(waits))
}
