package cpu

import (
	"errors"
	"fmt"
	"time"

	"ridgeline/internal/backend/cpu/collective"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/moe"
	"ridgeline/internal/device"
)

// A dispatcher implements device.Dispatcher for one CPU rank.
// Its communicator provides the links, the barrier and the dense all-to-all.
type dispatcher struct {
	comm *communicator
	// tokens is the dispatch and combine of the prepared shape.
	tokens *moe.Rank
	// gradients carries a whole layer's backward pass, and cpu does its products. Both are nil until they are needed.
	gradients *moe.Rank
	cpu       *cpuDevice
	// dense is the baseline's two buffers.
	dense   [2]*mapping
	variant string
}

// OpenDispatcher opens one rank of an MoE job. It pins the calling goroutine, which must make every later call too.
func OpenDispatcher(config device.DispatcherConfig) (device.Dispatcher, error) {
	if len(config.LocalRanks) != 1 {
		return nil, fmt.Errorf("a process is one CPU rank, not %d", len(config.LocalRanks))
	}
	config.BufferBytes = 0
	config.Shared = config.Shared && mesh.CanShare
	comm, err := openCommunicator(config.CommConfig)
	if err != nil {
		return nil, err
	}
	comm.Timeout = config.Timeout
	return &dispatcher{comm: comm}, nil
}

func (d *dispatcher) Address() string             { return d.comm.Address() }
func (d *dispatcher) Baselines() map[string]error { return map[string]error{device.DenseTuned: nil} }
func (d *dispatcher) Memory(int) device.Memory    { return hostMemory(d.tokens.Tensors()) }

func (d *dispatcher) Connect(peers []device.Peer) (device.TransportInfo, error) {
	transport, err := d.comm.Connect(peers)
	sharing := 0
	for rank := range peers {
		if d.comm.SharesMemory(rank) {
			sharing++
		}
	}
	switch sharing {
	case len(peers):
		d.variant = "direct-"
	case 1:
		d.variant = "packed-"
	default:
		d.variant = "direct+packed-"
	}
	d.variant += d.comm.isa.Name
	return transport, err
}

// Prepare allocates the layer. Its key is empty, since memory is passed over connections that are already authenticated.
func (d *dispatcher) Prepare(l device.DispatchShape) (keys []string, err error) {
	d.release()
	if l.Ranks != d.comm.Ranks {
		return nil, fmt.Errorf("a layer of %d ranks does not fit a job of %d", l.Ranks, d.comm.Ranks)
	}
	if d.tokens, err = moe.Prepare(d.comm.Mesh, d.comm.isa, l); err != nil {
		return nil, err
	}
	return []string{""}, nil
}

func (d *dispatcher) Join([]string) error {
	if err := d.tokens.Join(); err != nil || d.gradients == nil {
		return err
	}
	return d.gradients.Join()
}

func (d *dispatcher) OpenDense(baseline string, chunkBytes int64) (send, receive []device.Memory, err error) {
	if baseline != device.DenseTuned {
		return nil, nil, device.Unsupportedf("a CPU has no %s all-to-all", baseline)
	}
	d.closeDense()
	for i := range d.dense {
		if d.dense[i], err = newMapping(int(chunkBytes) * d.comm.Ranks); err != nil {
			d.closeDense()
			return nil, nil, err
		}
	}
	return []device.Memory{hostMemory(d.dense[0].bytes)}, []device.Memory{hostMemory(d.dense[1].bytes)}, nil
}

func (d *dispatcher) Run(schedule device.Schedule) ([]device.RankResult, error) {
	if d.tokens == nil || !d.tokens.Joined() {
		return nil, errors.New("the ranks have not joined a layer")
	}
	times := make([]time.Duration, 0, len(schedule.Ops))
	for _, op := range schedule.Ops {
		start := time.Now()
		if err := d.execute(op); err != nil {
			return nil, err
		}
		if op.Timed {
			times = append(times, time.Since(start))
		}
	}
	result := device.RankResult{
		Times:        times,
		Dispatched:   d.tokens.Dispatched,
		Combined:     d.tokens.Combined,
		StagingBytes: d.tokens.StagingBytes(),
		Variant:      d.variant,
	}
	return []device.RankResult{result}, d.tokens.TakeError()
}

func (d *dispatcher) execute(op device.Op) error {
	switch op.Kind {
	case device.Pause:
		if op.Rank == d.comm.self.ID {
			time.Sleep(op.Delay)
		}
	case device.Barrier:
		d.tokens.Drain()
		_, _ = d.comm.Max(0) // its error is also in comm.Err
	case device.Dense:
		if op.Baseline != device.DenseTuned || d.dense[0] == nil {
			return fmt.Errorf("the %s all-to-all is not open", op.Baseline)
		}
		d.tokens.Drain()
		call := collective.Call{Send: d.dense[0].bytes, Receive: d.dense[1].bytes}
		d.comm.world.Choose(device.AllToAll, len(call.Send)).Run(d.comm.world, &call)
	default:
		return d.tokens.Do(op.Kind, op.Batch)
	}
	return d.comm.Err
}

func (d *dispatcher) Leave() error {
	d.closeDense()
	if d.tokens != nil {
		d.tokens.Leave()
	}
	if d.gradients != nil {
		d.gradients.Leave()
	}
	return nil
}

func (d *dispatcher) closeDense() {
	for i, buffer := range d.dense {
		buffer.free()
		d.dense[i] = nil
	}
}

func (d *dispatcher) release() {
	d.closeDense()
	if d.tokens != nil {
		d.tokens.Close()
		d.tokens = nil
	}
	if d.gradients != nil {
		d.gradients.Close()
		d.gradients = nil
	}
}

func (d *dispatcher) Close() {
	d.release()
	d.comm.Close()
	if d.cpu != nil {
		d.cpu.Close()
	}
}
