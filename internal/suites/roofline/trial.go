package roofline

import (
	"errors"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A trial is a case on its device, in a worker: load, check, time, and check again.
type trial struct {
	Case
	device    device.Device
	info      device.Info
	started   time.Time
	problem   problem
	workspace suite.Workspace
	inputs    []device.Buffer
	entrants  []*entrant
	// transfer is the time to move the operands to the device and the result back.
	transfer float64
}

// An entrant is one implementation. Each has its own output, so that all can be checked after interleaved runs.
type entrant struct {
	impl     device.Impl
	kernel   *device.Kernel
	output   device.Buffer
	status   record.Status
	reason   string
	relError float64
	series   measure.Series
	// speedups are keyed by metric.
	speedups map[string]measure.Summary
}

// beginTrial returns with every entrant either checked or out of the running. The caller closes the trial.
func beginTrial(c Case, device device.Device) (*trial, error) {
	t := &trial{Case: c, device: device, info: device.Info(), started: time.Now(), problem: c.problem(), workspace: suite.Workspace{Device: device}}
	if err := t.begin(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *trial) begin() error {
	work, err := t.problem.cost()
	if err != nil {
		return err
	}
	// The plan saw to this, but another job may have taken the memory since.
	if err := t.fits(work, t.info); err != nil {
		return err
	}
	t.problem.load(&t.workspace)
	t.inputs = slices.Clone(t.workspace.Buffers)
	for _, impl := range t.Impls {
		e := &entrant{impl: impl, status: record.OK, speedups: map[string]measure.Summary{}}
		if e.output = t.workspace.Poisoned(work.outputType, int64(work.output)/work.outputType.Size()); t.workspace.Err != nil {
			return t.workspace.Err
		}
		t.entrants = append(t.entrants, e)
		if err := t.enter(e); err != nil {
			e.status, e.reason = record.Error, err.Error()
		}
	}
	if err := t.check(""); err != nil {
		return err
	}
	for _, e := range t.entrants {
		if e.impl == device.Tuned && e.status == record.Wrong {
			e.status, e.reason = t.wrongResult(e).Classify()
		}
	}
	// Poisoned again, or a timed launch that wrote nothing would pass on the first one's work.
	for _, e := range t.running() {
		if err := e.output.Poison(); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) enter(e *entrant) (err error) {
	if e.kernel, err = t.device.Bind(t.problem.writingTo(e.output), e.impl); err != nil {
		return err
	}
	if ceiling, ok := t.problem.(*peak); ok {
		ceiling.flops = e.kernel.FLOPs
	}
	// A library's planner may have tried the problem out on the real output.
	if err := e.output.Poison(); err != nil {
		return err
	}
	return e.kernel.Launch()
}

// wrongResult repeats a tuned kernel, and then the baseline, into the same memory. A ceiling has no baseline.
func (t *trial) wrongResult(e *entrant) suite.WrongResult {
	problem := t.problem.writingTo(e.output)
	wrong := suite.WrongResult{
		Device: t.info,
		Reason: e.reason,
		Bits:   func() (string, error) { return suite.Digest(e.output) },
		Repeat: func() error { return suite.RunOnce(t.device, problem, device.Tuned, e.output) },
	}
	if t.Kernel == record.Peak {
		return wrong
	}
	wrong.Plainer = func() (bool, error) {
		if err := suite.RunOnce(t.device, problem, device.Baseline, e.output); err != nil {
			return false, err
		}
		outcomes, err := t.problem.check([]device.Buffer{e.output})
		if errors.As(err, new(wrongWitness)) {
			return false, nil
		}
		return err == nil && outcomes[0].Bad == nil, err
	}
	return wrong
}

// abandon gives an error to every entrant that is still in the running. The others keep what was found of them.
func (t *trial) abandon(why error) []record.Record {
	for _, e := range t.running() {
		e.status, e.reason = record.Error, why.Error()
	}
	return t.records()
}

func (t *trial) records() []record.Record {
	records := make([]record.Record, len(t.entrants))
	for i, e := range t.entrants {
		records[i] = t.recordOf(e)
	}
	return records
}

func (t *trial) running() []*entrant {
	return slices.DeleteFunc(slices.Clone(t.entrants), func(e *entrant) bool { return e.status != record.OK })
}

// entrant returns nil for one that is not in the running.
func (t *trial) entrant(impl device.Impl) *entrant {
	for _, e := range t.running() {
		if e.impl == impl {
			return e
		}
	}
	return nil
}

func (t *trial) check(when string) error {
	running := t.running()
	if len(running) == 0 {
		return nil
	}
	outputs := make([]device.Buffer, len(running))
	for i, e := range running {
		outputs[i] = e.output
	}
	outcomes, err := t.problem.check(outputs)
	if err != nil && !errors.As(err, new(wrongWitness)) {
		return err
	}
	for i, e := range running {
		switch {
		case err != nil:
			e.status, e.reason = record.Wrong, err.Error()
		case outcomes[i].Bad != nil:
			e.status, e.reason = record.Wrong, when+outcomes[i].Bad.String()
		default:
			e.relError = outcomes[i].RelError
		}
	}
	return nil
}

func (t *trial) harness() measure.Harness {
	h := measure.Harness{Time: t.device.Time, Effort: t.Effort, Hot: t.Level != "" && t.Level != device.DRAM}
	h.Sensor, _ = t.device.(measure.Sensor)
	if t.Flush {
		h.Flush = func() error { return t.device.Flush(t.workspace.Buffers) }
	}
	return h
}

func (t *trial) sample() error {
	running := t.running()
	launches := make([]measure.Launch, len(running))
	for i, e := range running {
		launches[i] = e.kernel.Launch
	}
	series, err := t.harness().Interleave(launches...)
	if err != nil {
		return err
	}
	for i, e := range running {
		e.series = series[i]
	}
	return nil
}

// finish checks what the timed launches left, and returns a record for each implementation.
func (t *trial) finish() ([]record.Record, error) {
	if err := t.check("after the timed runs, "); err != nil {
		return nil, err
	}
	if tuned := t.entrant(device.Tuned); tuned != nil {
		for impl, metric := range map[device.Impl]string{device.Baseline: record.SpeedupOverBaseline, device.Vendor: record.SpeedupOverVendor} {
			if rival := t.entrant(impl); rival != nil {
				tuned.speedups[metric] = measure.Speedup(tuned.series, rival.series)
			}
		}
	}
	if err := t.timeTransfer(); err != nil {
		return nil, err
	}
	records := t.records()
	suite.MarkNeighbours(t.device, records)
	return records, nil
}

// timeTransfer comes last, because it destroys the inputs.
func (t *trial) timeTransfer() error {
	discrete, ok := t.device.(device.Discrete)
	if !ok || t.Kernel == record.Peak || len(t.running()) == 0 {
		return nil
	}
	transfer, err := discrete.Transfer(t.inputs, []device.Buffer{t.running()[0].output})
	if err != nil {
		return err
	}
	defer transfer.Close()
	series, err := measure.Harness{Time: t.device.Time}.Interleave(transfer.Launch)
	if err == nil {
		t.transfer = measure.Median(series[0].Seconds)
	}
	return err
}

func (t *trial) close() {
	for _, e := range t.entrants {
		if e.kernel != nil {
			e.kernel.Close()
		}
	}
	t.workspace.Free()
}
