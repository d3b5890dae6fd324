package cuda

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// The two halves of a barrier, which only this backend has.
const (
	barrierArrive device.OpKind = "barrier-arrive"
	barrierWait   device.OpKind = "barrier-wait"
)

// opHalves splits each op that waits for other ranks into a half that only sends and a half that only receives.
var opHalves = map[device.OpKind][]device.OpKind{
	device.Dispatch: {device.DispatchSend, device.DispatchReceive},
	device.Combine:  {device.CombineSend, device.CombineReceive},
	device.Barrier:  {barrierArrive, barrierWait},
}

// A launchKey identifies a launch whose arguments stay the same for as long as the layer does.
type launchKey struct {
	kind  device.OpKind
	batch int
}

func (d *dispatcher) combineKernel() string {
	return fmt.Sprintf("combine_%s_%s", d.plan.Expert, d.plan.Out)
}

// loadKernels loads every MoE kernel now. The driver would otherwise load each at its first launch,
// and wait then for running kernels that themselves wait for that launch.
// All ask for the same split of L1 and shared memory, which an SM can change only when no block is waiting on it.
func (d *dispatcher) loadKernels() error {
	percent := ceilDiv(100*moeBlocksPerSM*moeSharedBytes, d.sharedBytesPerSM)
	kernels := map[string][]string{
		"moe_dispatch": {"dispatch", "dispatch_receive", "dispatch_count", "dispatch_pack"},
		"moe_combine":  {d.combineKernel(), "combine_send", "combine_pack", "combine_index"},
		"moe_harness":  {"experts", "barrier", "record_time", "delay"},
	}
	for file, names := range kernels {
		for _, name := range names {
			function, err := d.function(file, name)
			if err != nil {
				return err
			}
			if err := d.context.FuncSetAttribute(function, driver.FuncAttributePreferredSharedMemoryCarveout, percent); err != nil {
				return err
			}
		}
	}
	return nil
}

// rankGrid returns up to so many blocks, within one rank's share of the GPU,
// so that there is room for every block that another waits for.
func (d *dispatcher) rankGrid(blocks int64) grid {
	share := d.residentMoEBlocks() / int64(len(d.ranks))
	return grid{blocks: max(min(blocks, share), 1), threads: blockThreads}
}

// queueOp queues an op on every rank, in halves if need be.
// Whatever one rank waits for has then been queued before it, or is in a hardware queue of its own.
func (d *dispatcher) queueOp(op device.Op) error {
	steps := []device.OpKind{op.Kind}
	halves, hasHalves := opHalves[op.Kind]
	if hasHalves && (d.interNode != nil || !d.hasQueuePerRank()) {
		steps = halves
	}
	for _, kind := range steps {
		op.Kind = kind
		for _, r := range d.ranks {
			if err := d.queueRankStep(r, op); err != nil {
				return err
			}
		}
	}
	return nil
}

// queueRankStep queues an op, or half of one, on one rank.
func (d *dispatcher) queueRankStep(r *dispatchRank, op device.Op) error {
	switch op.Kind {
	case device.Pause:
		if op.Rank != r.id {
			return nil
		}
		return d.launchOnce(r.stream, "moe_harness", "delay", singleThread, op.Delay.Nanoseconds())
	case device.Dense:
		queue := d.baselines[op.Baseline]
		if queue == nil {
			return fmt.Errorf("the baseline %q is not open", op.Baseline)
		}
		return queue()
	}
	if d.interNode != nil {
		return d.interNode.queueStep(op)
	}
	return d.queueIntraNodeStep(r, op)
}

// launchOnce queues a kernel whose arguments will not be the same again.
func (d *Device) launchOnce(stream driver.Stream, file, name string, g grid, args ...any) error {
	b := builder{Device: d, stream: stream}
	b.launch(file, name, g, args...)
	return b.run()
}

// queueIntraNodeStep queues the one launch that does a step among the intra-node ranks.
// Where no rank is inter-node, that is the whole step.
func (d *dispatcher) queueIntraNodeStep(r *dispatchRank, op device.Op) error {
	key := launchKey{kind: op.Kind, batch: op.Batch}
	if b := r.launches[key]; b != nil {
		return b.run()
	}
	b := &builder{Device: d.Device, stream: r.stream}
	job := unsafe.Pointer(r.job)
	batch := unsafe.Pointer(d.plan.batchArgument(op.Batch, r.memory.address))
	noRecords := unsafe.Pointer(new(recordBufferArgument))
	switch op.Kind {
	case device.Dispatch, device.DispatchSend:
		// Only its last block waits, so it need not keep to the rank's share.
		g := grid{blocks: max(min(d.plan.sentTokens(), d.residentMoEBlocks()), 1), threads: blockThreads}
		alsoReceive := flag(op.Kind == device.Dispatch)
		b.launch("moe_dispatch", "dispatch", g, job, batch, alsoReceive)
	case device.DispatchReceive:
		b.launch("moe_dispatch", "dispatch_receive", d.rankGrid(1), job, noRecords)
	case device.Experts:
		rows := int64(d.plan.LocalExperts()) * int64(d.plan.Capacity)
		inType := slices.Index(device.DTypes, d.plan.In)
		outType := slices.Index(device.DTypes, d.plan.Expert)
		b.launch("moe_harness", "experts", d.rankGrid(rows), job, inType, outType)
	case device.CombineSend:
		b.launch("moe_combine", "combine_send", d.rankGrid(1), job)
	case device.Combine, device.CombineReceive:
		alsoSend := flag(op.Kind == device.Combine)
		b.launch("moe_combine", d.combineKernel(), d.rankGrid(d.plan.combineBlocks()), job, batch, noRecords, alsoSend)
	case device.Barrier, barrierArrive, barrierWait:
		arrive := flag(op.Kind != barrierWait)
		wait := flag(op.Kind != barrierArrive)
		b.launch("moe_harness", "barrier", d.rankGrid(1), job, arrive, wait)
	default:
		return fmt.Errorf("there is no step %q", op.Kind)
	}
	r.launches[key] = b
	return b.run()
}
