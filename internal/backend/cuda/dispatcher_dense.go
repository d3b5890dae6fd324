package cuda

import (
	"fmt"

	"ridgeline/internal/backend/cuda/nccl"
	"ridgeline/internal/backend/cuda/nvshmem"
	"ridgeline/internal/device"
)

// Baselines lists the dense all-to-alls that dispatch and combine are compared with. Each maps to nil, or to why it cannot run.
func (d *dispatcher) Baselines() map[string]error {
	if d.comm != nil {
		return map[string]error{device.DenseNCCL: nil, device.DenseNVSHMEM: nvshmem.Load()}
	}
	if len(d.ranks) > 1 {
		return map[string]error{
			device.DenseNCCL:    device.Unsupportedf("NCCL cannot have two ranks of one process on one card"),
			device.DenseNVSHMEM: device.Unsupportedf("NVSHMEM cannot have two ranks on one card"),
		}
	}
	err := nccl.Load()
	if err == nil {
		err = device.Unsupportedf("the job was started without NCCL")
	}
	return map[string]error{device.DenseNCCL: err, device.DenseNVSHMEM: fmt.Errorf("NVSHMEM's ranks meet through NCCL, and %w", err)}
}

// OpenDense prepares a baseline in which every two ranks exchange chunkBytes, and returns its buffers. It lasts until Leave.
func (d *dispatcher) OpenDense(baseline string, chunkBytes int64) (send, receive []device.Memory, err error) {
	err, known := d.Baselines()[baseline]
	if !known {
		return nil, nil, device.Unsupportedf("GPUs have no baseline called %q", baseline)
	}
	if err != nil {
		return nil, nil, err
	}
	allocate := d.allocUntilLeave
	bind := d.bindNCCLAllToAll
	if baseline == device.DenseNVSHMEM {
		allocate = d.allocSymmetric
		bind = d.bindNVSHMEMAllToAll
	}
	src, err := allocate(chunkBytes * int64(d.Ranks))
	if err != nil {
		return nil, nil, err
	}
	dst, err := allocate(chunkBytes * int64(d.Ranks))
	if err != nil {
		return nil, nil, err
	}
	if d.baselines == nil {
		d.baselines = map[string]func() error{}
	}
	d.baselines[baseline] = bind(dst.address, src.address, chunkBytes)
	return []device.Memory{byteMemory{src}}, []device.Memory{byteMemory{dst}}, nil
}

func (d *dispatcher) bindNCCLAllToAll(dst, src uintptr, chunkBytes int64) (queue func() error) {
	var sends, recvs []message
	for rank := range d.Ranks {
		offset := uintptr(int64(rank) * chunkBytes)
		sends = append(sends, message{peer: rank, address: src + offset, bytes: chunkBytes})
		recvs = append(recvs, message{peer: rank, address: dst + offset, bytes: chunkBytes})
	}
	return func() error { return d.exchange(d.ranks[0].stream, sends, recvs, new(device.WireCounts)) }
}

// allocUntilLeave returns memory that Leave frees.
func (d *dispatcher) allocUntilLeave(bytes int64) (*buffer, error) {
	b, err := d.alloc(device.U8, bytes)
	if err != nil {
		return nil, err
	}
	d.untilLeave.onRelease(b.Free)
	return b, nil
}
