package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

// Prepare allocates each local rank's memory for a layer, and returns the IPC handles by which other processes map it.
func (d *dispatcher) Prepare(shape device.DispatchShape) (keys []string, err error) {
	d.freeRanks()
	if d.plan, err = planDispatch(shape, d.interNode != nil); err != nil {
		return nil, err
	}
	return d.allocateRanks()
}

// allocateRanks allocates what the plan lays out, and returns Prepare's keys.
func (d *dispatcher) allocateRanks() (keys []string, err error) {
	for _, r := range d.ranks {
		if r.memory, err = d.alloc(device.U8, roundUp(d.plan.Bytes, ipcGranularity)); err != nil {
			return nil, err
		}
		// All that follows the tensors starts at zero.
		tensorsEnd := d.plan.state.Offset
		if err := d.context.MemsetD8(r.memory.address+uintptr(tensorsEnd), 0, d.plan.Bytes-tensorsEnd); err != nil {
			return nil, err
		}
		var handle device.SharedMemory
		if d.hasIPCRanks() {
			if handle, err = d.exportMemory(r.memory.address); err != nil {
				return nil, err
			}
		}
		keys = append(keys, string(handle))
	}
	return keys, d.context.Synchronize()
}

// Join takes every rank's key from Prepare, maps the memory of the intra-node ranks, and gives each local rank their addresses.
func (d *dispatcher) Join(keys []string) error {
	addresses := make([]uint64, len(keys))
	for rank, key := range keys {
		if r := d.localRank(rank); r != nil {
			addresses[rank] = uint64(r.memory.address)
			continue
		}
		if !d.intraNode[rank] {
			continue
		}
		address, err := d.mapPeer(key)
		if err != nil {
			return fmt.Errorf("it cannot map the memory of rank %d (%w); "+
				"ranks that see only their own GPU, or are in separate containers, need --transport nccl", rank, err)
		}
		addresses[rank] = uint64(address)
	}
	for i, r := range d.ranks {
		r.job = d.plan.jobArgument(r.id, r.memory.address)
		r.job.timeoutNS = d.Timeout.Nanoseconds()
		r.job.anyInterNode = int32(flag(d.hasInterNodeRanks()))
		r.job.systemScope = int32(flag(d.hasIPCRanks()))
		r.launches = map[launchKey]*builder{}
		if _, err := d.Memory(i).WriteAt(device.Bytes(addresses), d.plan.rankMemory.Offset); err != nil {
			return err
		}
	}
	return d.loadKernels()
}

// mapPeer maps another process's memory until Leave.
func (d *dispatcher) mapPeer(key string) (uintptr, error) {
	address, err := d.importMemory(device.SharedMemory(key))
	if err != nil {
		return 0, err
	}
	d.untilLeave.onRelease(func() { _ = d.context.IPCCloseMemHandle(address) })
	return address, nil
}

// Leave unmaps the other ranks' memory, and closes the baselines.
func (d *dispatcher) Leave() error {
	d.untilLeave.release()
	d.baselines = nil
	return d.context.Synchronize()
}

func (d *dispatcher) freeRanks() {
	for _, r := range d.ranks {
		if r.memory != nil {
			r.memory.Free()
		}
	}
	if d.interNode != nil {
		d.interNode.freeBuffers()
	}
}

func (d *dispatcher) Memory(localRank int) device.Memory {
	return byteMemory{d.ranks[localRank].memory}
}

// A byteMemory is a buffer of bytes as a device.Memory. Other streams, and other processes, work on it.
type byteMemory struct{ *buffer }

func (m byteMemory) ReadAt(dst []byte, offset int64) (int, error) {
	if err := m.Read(offset, dst); err != nil {
		return 0, err
	}
	return len(dst), nil
}

// WriteAt returns once the bytes have arrived, which a copy from pageable memory does not wait for.
func (m byteMemory) WriteAt(src []byte, offset int64) (int, error) {
	if err := m.Write(offset, src); err != nil {
		return 0, err
	}
	if err := m.device.Wait(); err != nil {
		return 0, err
	}
	return len(src), nil
}
