package cuda

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

// The two halves of a barrier are steps of this backend's own.
const (
	barrierArrive device.OpKind = "barrier-arrive"
	barrierWait   device.OpKind = "barrier-wait"
)

var halves = map[device.OpKind][]device.OpKind{
	device.Dispatch: {device.DispatchSend, device.DispatchReceive},
	device.Combine:  {device.CombineSend, device.CombineReceive},
	device.Barrier:  {barrierArrive, barrierWait},
}

type launchKey struct {
	step  device.OpKind
	batch int
}

func (s *shuttle) combineKernel() string {
	return fmt.Sprintf("combine_%s_%s", s.plan.Expert, s.plan.Out)
}

// loadKernels does at once what the driver would do at a first launch, when it would wait for kernels that wait for that launch.
// All ask for the same split of L1 and shared memory, which an SM can change only when no block is waiting on it.
func (s *shuttle) loadKernels() error {
	const preferredCarveout = 9 // of CUfunction_attribute
	percent := ceilDiv(100*shuttleBlocksPerSM*shuttleSharedBytes, s.sharedBytesPerSM)
	for file, names := range map[string][]string{
		"moe_dispatch": {"dispatch", "dispatch_receive", "dispatch_tally", "dispatch_pack"},
		"moe_combine":  {s.combineKernel(), "combine_send", "combine_pack", "combine_index"},
		"moe_harness":  {"experts", "barrier", "end_lap", "hold_back"},
	} {
		for _, name := range names {
			function, err := s.function(file, name)
			if err == nil {
				err = s.call(driver, "cuFuncSetAttribute", function, preferredCarveout, uintptr(percent))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// grid keeps a seat to its share of the card, so that there is room for every block that another waits for.
func (s *shuttle) grid(wanted int64) grid {
	share := s.sms * shuttleBlocksPerSM / int64(len(s.seats))
	return grid{blocks: max(min(wanted, share), 1), threads: blockThreads}
}

// queueMove gives it to every seat. Whatever one seat waits for has been queued before, or is in a hardware queue of its own.
func (s *shuttle) queueMove(m device.Op) error {
	steps := []device.OpKind{m.Kind}
	if parts, has := halves[m.Kind]; has && (s.wire != nil || !s.ownQueues()) {
		steps = parts
	}
	for _, m.Kind = range steps {
		for _, own := range s.seats {
			if err := s.step(own, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shuttle) step(own *seat, m device.Op) error {
	switch {
	case m.Kind == device.Pause && m.Rank != own.rank:
		return nil
	case m.Kind == device.Pause:
		return s.once(own.stream, "moe_harness", "hold_back", grid{blocks: 1, threads: 1}, m.Delay.Nanoseconds())
	case m.Kind == device.Dense && s.baselines[m.Baseline] == nil:
		return fmt.Errorf("the baseline %q is not open", m.Baseline)
	case m.Kind == device.Dense:
		return s.baselines[m.Baseline]()
	case s.wire != nil:
		return s.wire.step(m)
	}
	return s.nearStep(own, m)
}

// once launches a kernel whose arguments will not be the same again.
func (s *shuttle) once(stream uintptr, file, name string, g grid, args ...any) error {
	b := binding{Device: s.Device, stream: stream}
	b.launch(file, name, g, args...)
	return b.run()
}

// nearStep is one launch, and all of a step where no rank is far.
func (s *shuttle) nearStep(own *seat, m device.Op) error {
	key := launchKey{m.Kind, m.Batch}
	if b := own.launches[key]; b != nil {
		return b.run()
	}
	b := &binding{Device: s.Device, stream: own.stream}
	layer, batch, empty := unsafe.Pointer(own.layer), unsafe.Pointer(s.plan.batch(m.Batch, own.memory.address)), unsafe.Pointer(new(boxArgument))
	switch m.Kind {
	case device.Dispatch, device.DispatchSend:
		// Only its last block waits, so it need not keep to its share.
		b.launch("moe_dispatch", "dispatch", grid{blocks: max(min(s.plan.sentTokens(), s.sms*shuttleBlocksPerSM), 1), threads: blockThreads}, layer, batch, bit(m.Kind == device.Dispatch))
	case device.DispatchReceive:
		b.launch("moe_dispatch", "dispatch_receive", s.grid(1), layer, empty)
	case device.Experts:
		b.launch("moe_harness", "experts", s.grid(int64(s.plan.LocalExperts())*int64(s.plan.Capacity)), layer,
			slices.Index(device.DTypes, s.plan.In), slices.Index(device.DTypes, s.plan.Expert))
	case device.CombineSend:
		b.launch("moe_combine", "combine_send", s.grid(1), layer)
	case device.Combine, device.CombineReceive:
		b.launch("moe_combine", s.combineKernel(), s.grid(s.plan.combineBlocks()), layer, batch, empty, bit(m.Kind == device.Combine))
	case device.Barrier, barrierArrive, barrierWait:
		b.launch("moe_harness", "barrier", s.grid(1), layer, bit(m.Kind != barrierWait), bit(m.Kind != barrierArrive))
	default:
		return fmt.Errorf("there is no step %q", m.Kind)
	}
	own.launches[key] = b
	return b.run()
}
