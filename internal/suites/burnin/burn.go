package burnin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// longestShift is the most work that an interruption can lose, and the longest gap between looks at a device's health.
const longestShift = 2 * time.Second

// loads are in the order in which they run, so that the memory is tested hot.
var loads = []string{record.BurnGEMM, record.BurnMemory}

// A burn is the coordinator's side of one device's burn-in.
type burn struct {
	plan   *Plan
	at     record.Place
	device device.Info
	order  order
	// powerLimit is in watts, and 0 if unknown.
	powerLimit float64

	worker *cluster.Worker
	fuels  map[string]fuel
	// elapsed is the time that the device has worked.
	elapsed time.Duration
	// unrecorded are the events that no record has yet.
	unrecorded events
}

func newBurn(p *Plan, t suite.Target, gpusBeside int) *burn {
	o := order{Name: t.Name, Threads: t.Threads, Seed: p.Seed, DType: device.F32}
	if t.Kind == device.CPU && gpusBeside > 0 {
		// Each GPU's worker spins on a core, and their sensors share another if there is one.
		o.Threads = max(t.Threads-gpusBeside-1, min(t.Threads-gpusBeside, 1))
	}
	if slices.ContainsFunc(t.Arithmetic, func(a device.Arithmetic) bool { return a.Unit == device.Tensor && a.DType == device.BF16 }) {
		o.DType = device.BF16
	}
	o.Side, o.Depth = productShape(t.Kind, max(o.Threads, 1))
	limit, _ := strconv.ParseFloat(t.Facts[record.PowerLimitW], 64)
	return &burn{plan: p, at: t.At(), device: t.Info, order: o, powerLimit: limit}
}

// run leaves a record for each load, unless it is interrupted: then a resumed run has it still to do.
func (b *burn) run(ctx context.Context, agent *cluster.Agent, prepared func()) {
	b.prepare(ctx, agent)
	prepared()
	var fit []string
	for _, load := range loads {
		if f := b.fuels[load]; f.Status == record.OK {
			fit = append(fit, load)
		} else {
			r := b.record(load, load)
			r.Status, r.Reason = f.Status, f.Reason
			b.keep(r)
		}
	}
	<-b.plan.ready
	var stopped error
	for i, load := range fit {
		// A load that is alone takes all the time.
		last := b.plan.windows
		if i < len(fit)-1 {
			last = b.plan.windows / 4 * 3
		}
		h := history{load: load}
		if stopped == nil {
			stopped = b.sustain(ctx, &h, last)
		}
		if stopped == nil || ctx.Err() == nil {
			b.keep(b.summary(h, stopped))
		}
	}
	if stopped == nil && fit != nil && b.plan.Settle {
		b.rest(ctx)
	}
}

// ask calls the worker, and ends one that has not answered in the time that it needs and the plan's patience.
func ask[Request, Reply any](ctx context.Context, b *burn, method cluster.Method[Request, Reply], request Request, needs time.Duration) (Reply, error) {
	limit := needs + b.plan.patience
	hung := fmt.Errorf("the device hung: it gave no answer for %v, so its burn-in was ended; --timeout allows longer", limit.Round(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, hung)
	defer cancel()
	return method.Call(ctx, b.worker, request)
}

func (b *burn) prepare(ctx context.Context, agent *cluster.Agent) {
	both := func(f fuel) { b.fuels = map[string]fuel{record.BurnGEMM: f, record.BurnMemory: f} }
	if b.order.Threads < 1 {
		both(fuel{Status: record.Skipped, Reason: "the GPUs' workers need every core; --device cpu burns it in alone"})
		return
	}
	var ready readiness
	var err error
	if b.worker, err = agent.Worker(b.at.Device); err == nil {
		ready, err = ask(ctx, b, light, b.order, leastPreparation)
	}
	if b.fuels = ready.Loads; err != nil {
		both(unfit(err))
	}
	b.unrecorded.add(ready.HealthCounters)
}

// sustain runs a load to the end of the window of that number. Windows that one long iteration has overrun are left out.
func (b *burn) sustain(ctx context.Context, h *history, last int) error {
	length := b.plan.Duration / time.Duration(b.plan.windows)
	for len(h.windows) == 0 || b.elapsed < length*time.Duration(last) {
		w := window{number: min(int(b.elapsed/length)+1, last), start: b.elapsed, started: time.Now()}
		err := b.fill(ctx, h.load, &w, length*time.Duration(w.number))
		if h.add(w); w.calls > 0 {
			b.keep(b.windowRecord(h.load, w))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *burn) fill(ctx context.Context, load string, w *window, end time.Duration) error {
	for w.calls == 0 || b.elapsed < end {
		left := max(end-b.elapsed, 0)
		length := left / (left/longestShift + 1)
		done, err := ask(ctx, b, stoke, shift{load, length}, length)
		if err != nil {
			return err
		}
		b.elapsed += done.Elapsed
		b.unrecorded.add(done.HealthCounters)
		if w.add(done, b.device.Kind); done.Failure != "" {
			return fmt.Errorf("the device failed: %s", done.Failure)
		}
	}
	return nil
}

func (b *burn) rest(ctx context.Context) {
	longest, r := min(b.plan.Duration, longestRest), b.record(record.Settle, "")
	if c, err := ask(ctx, b, settle, longest, longest); err == nil {
		b.keep(c.describe(r))
	} else {
		r.Status, r.Reason = record.Error, err.Error()
		b.keep(r)
	}
}

// keep gives the record the events since the last one.
func (b *burn) keep(r record.Record) {
	b.unrecorded.describe(r)
	b.unrecorded = events{}
	b.plan.keep(r)
}
