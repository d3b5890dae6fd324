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
	"ridgeline/internal/suites/burnin/results"
)

// This file drives one device through its burn-in.
// Each load, such as the GEMM or the memory test, runs for some windows of time, and each window gets a record.
// A window is run as several short intervals, each of which is one request to the worker.

// longestInterval is the most work that an interruption can lose, and the longest gap between looks at a device's health.
const longestInterval = 2 * time.Second

// A session is the coordinator's side of one device's burn-in.
type session struct {
	plan   *Plan
	at     record.Place
	device device.Info
	config config
	// powerLimit is in watts, and 0 if unknown.
	powerLimit float64
	// nodeGPUs are the GPUs of its host, in the order of config.NodeGPUs.
	nodeGPUs []suite.Target

	worker    *cluster.Worker
	workloads map[string]workloadInfo
	// elapsed is the time that the device has worked.
	elapsed time.Duration
	// unrecorded are the hardware events, such as ECC errors, that have occurred since the last record.
	unrecorded events
}

// newSession chooses the target's loads, threads, type and sizes. nodeGPUs are the GPUs that are burnt in on its host.
func newSession(p *Plan, t suite.Target, nodeGPUs []suite.Target) *session {
	gpusOnHost := len(nodeGPUs)
	c := config{Name: t.Name, Threads: t.Threads, Seed: p.Seed, DType: device.F32, Loads: p.loadsOf(device.ClassOf(t.Kind), gpusOnHost)}
	leastMemory := t.MemoryBytes
	for i, gpu := range nodeGPUs {
		c.NodeGPUs = append(c.NodeGPUs, gpu.Facts[device.FactPCI])
		leastMemory = min(leastMemory, gpu.MemoryBytes)
		if gpu.Name == t.Name {
			c.NodeIndex = i
		}
	}
	c.CopyBytes = copyBytes(leastMemory)
	if device.ClassOf(t.Kind) == device.ClassCPU && gpusOnHost > 0 {
		// Leave a core for each GPU's worker, which spins, and if possible one more for reading their sensors.
		spare := t.Threads - gpusOnHost
		c.Threads = max(spare-1, min(spare, 1))
	}
	isBF16Tensor := func(a device.Arithmetic) bool { return a.Unit == device.Tensor && a.DType == device.BF16 }
	if slices.ContainsFunc(t.Arithmetic, isBF16Tensor) {
		c.DType = device.BF16
	}
	c.Side, c.Depth = gemmShape(device.ClassOf(t.Kind), max(c.Threads, 1))
	limit, _ := strconv.ParseFloat(t.Facts[record.PowerLimitW], 64)
	return &session{plan: p, at: t.At(), device: t.Info, config: c, powerLimit: limit, nodeGPUs: nodeGPUs}
}

// run prepares the device, calls prepared, waits for the common start, and runs each load in turn.
// It leaves a record for each load, except one that is interrupted, which a resumed run then repeats.
func (s *session) run(ctx context.Context, agent *cluster.Agent, prepared func()) {
	s.prepare(ctx, agent)
	s.plan.inboxes.Store(s.at, s.workloads[results.BurnPeerCopy].Inbox)
	prepared()
	var runnable []string
	for _, load := range s.config.Loads {
		info := s.workloads[load]
		if info.Status == record.OK {
			runnable = append(runnable, load)
			continue
		}
		r := s.newLoadRecord(load)
		r.Status = info.Status
		r.Reason = info.Reason
		s.emit(r)
	}
	<-s.plan.ready
	var stopped error
	for i, load := range runnable {
		h := history{load: load}
		if stopped == nil && load == results.BurnPeerCopy {
			// If the peers cannot be reached, only this load fails, and the next one takes its time.
			if err := s.mapInboxes(ctx); err != nil && ctx.Err() == nil {
				s.emit(s.summary(h, err))
				continue
			}
		}
		if stopped == nil {
			stopped = s.runLoad(ctx, &h, s.plan.lastWindow(device.ClassOf(s.device.Kind), len(runnable)-1-i))
		}
		if stopped != nil {
			s.plan.inboxes.Delete(s.at)
		}
		if stopped == nil || ctx.Err() == nil {
			s.emit(s.summary(h, stopped))
		}
	}
	if stopped == nil && runnable != nil && s.plan.Settle {
		s.coolDown(ctx)
	}
}

// mapInboxes maps the shared buffers of the peers that are still at work, for the copies between GPUs.
// An iteration makes a round trip to each, so it scales the load's work by their number.
func (s *session) mapInboxes(ctx context.Context) error {
	inboxes := make([]device.SharedMemory, len(s.nodeGPUs))
	for i, gpu := range s.nodeGPUs {
		if inbox, published := s.plan.inboxes.Load(gpu.At()); published {
			inboxes[i] = inbox.(device.SharedMemory)
		}
	}
	peers, err := call(ctx, s, mapInboxesMethod, inboxes, 0)
	info := s.workloads[results.BurnPeerCopy]
	info.Work *= float64(peers)
	s.workloads[results.BurnPeerCopy] = info
	return err
}

// call sends a request to the session's worker. It ends a worker that has not answered within the expected time and the plan's timeout.
func call[Request, Reply any](
	ctx context.Context, s *session, method cluster.Method[Request, Reply], request Request, expected time.Duration,
) (Reply, error) {
	limit := expected + s.plan.hangTimeout
	hung := fmt.Errorf("the device hung: it gave no answer for %v, so its burn-in was ended; --timeout allows longer",
		limit.Round(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, hung)
	defer cancel()
	if s.plan.isHealthLoad() {
		ctx, cancel = context.WithDeadlineCause(ctx, s.plan.Deadline, suite.LoadOverrun(s.plan.Duration))
		defer cancel()
	}
	return method.Call(ctx, s.worker, request)
}

// prepare starts the worker and has it set up the loads. It leaves the outcome in workloads.
func (s *session) prepare(ctx context.Context, agent *cluster.Agent) {
	if s.config.Threads < 1 {
		s.setAllWorkloads(workloadInfo{Status: record.Skipped, Reason: "the GPUs' workers need every core; --device cpu burns it in alone"})
		return
	}
	var err error
	s.worker, err = agent.Worker(s.at.Device)
	if err != nil {
		s.setAllWorkloads(failedWorkload(err))
		return
	}
	reply, err := call(ctx, s, prepareMethod, s.config, minPrepareTime)
	s.workloads = reply.Loads
	if err != nil {
		s.setAllWorkloads(failedWorkload(err))
	}
	s.unrecorded.add(reply.HealthCounters)
}

func (s *session) setAllWorkloads(info workloadInfo) {
	s.workloads = map[string]workloadInfo{}
	for _, load := range s.config.Loads {
		s.workloads[load] = info
	}
}

// runLoad runs a load to the end of lastWindow, and records each window. Windows that one long iteration has overrun are left out.
func (s *session) runLoad(ctx context.Context, h *history, lastWindow int) error {
	length := s.plan.length / time.Duration(s.plan.windows)
	for len(h.windows) == 0 || s.elapsed < length*time.Duration(lastWindow) {
		w := window{number: min(int(s.elapsed/length)+1, lastWindow), start: s.elapsed, started: time.Now()}
		err := s.runWindow(ctx, h.load, &w, length*time.Duration(w.number))
		h.add(w)
		if w.calls > 0 {
			s.emit(s.windowRecord(h.load, w))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runWindow runs a load in equal intervals until the device has worked for the time end, and at least once.
func (s *session) runWindow(ctx context.Context, load string, w *window, end time.Duration) error {
	for w.calls == 0 || s.elapsed < end {
		left := max(end-s.elapsed, 0)
		length := left / (left/longestInterval + 1)
		result, err := call(ctx, s, runMethod, interval{Load: load, Length: length}, length)
		if err != nil {
			return err
		}
		s.elapsed += result.Elapsed
		if s.plan.isHealthLoad() {
			s.elapsed = time.Since(s.plan.began) // the time between intervals counts too
		}
		s.unrecorded.add(result.HealthCounters)
		w.add(result, device.ClassOf(s.device.Kind))
		if result.Failure != "" {
			return fmt.Errorf("%s%s", results.DeviceFailed, result.Failure)
		}
	}
	return nil
}

// coolDown waits for the device to settle, and records how that went.
func (s *session) coolDown(ctx context.Context) {
	longest := min(s.plan.Duration, longestCoolDown)
	r := s.newRecord(results.Settle, record.ParamsOf(s.params()))
	result, err := call(ctx, s, settleMethod, longest, longest)
	if err != nil {
		r.Status = record.Error
		r.Reason = err.Error()
		s.emit(r)
		return
	}
	s.emit(result.describe(r))
}

// emit hands a record to the plan, with the events since the last one.
func (s *session) emit(r record.Record) {
	s.unrecorded.describe(r)
	s.unrecorded = events{}
	s.plan.enqueue(r)
}
