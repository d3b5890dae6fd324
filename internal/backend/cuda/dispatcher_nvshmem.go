package cuda

import (
	"ridgeline/internal/backend/cuda/nvshmem"
	"ridgeline/internal/device"
)

func (d *dispatcher) bindNVSHMEMAllToAll(dst, src uintptr, chunkBytes int64) (queue func() error) {
	return func() error { return nvshmem.AllToAll(d.context, dst, src, chunkBytes, d.ranks[0].stream) }
}

// allocSymmetric returns memory of NVSHMEM's heap, which Leave frees. It starts NVSHMEM on first use. Every rank must call it.
func (d *dispatcher) allocSymmetric(bytes int64) (*buffer, error) {
	if !d.nvshmemStarted {
		if err := d.startNVSHMEM(); err != nil {
			return nil, err
		}
		d.nvshmemStarted = true
	}
	address, err := nvshmem.Malloc(bytes)
	if err != nil {
		return nil, err
	}
	d.untilLeave.onRelease(func() { nvshmem.Free(address) })
	return &buffer{device: d.Device, address: address, dtype: device.U8, length: bytes}, nil
}

// startNVSHMEM shares rank 0's unique id over NCCL, and joins with it.
func (d *dispatcher) startNVSHMEM() error {
	rank := d.ranks[0].id
	id := nvshmem.NewUniqueID()
	if rank == 0 {
		if err := id.Generate(d.context); err != nil {
			return err
		}
	}
	if err := d.broadcast(id.Bytes()); err != nil {
		return err
	}
	return nvshmem.Init(d.context, id, rank, d.Ranks)
}

// broadcast overwrites every rank's data with rank 0's.
func (d *dispatcher) broadcast(data []byte) error {
	b, err := d.alloc(device.U8, int64(len(data)))
	if err != nil {
		return err
	}
	defer b.Free()
	r := d.ranks[0]
	var sends, recvs []message
	if r.id == 0 {
		for peer := 1; peer < d.Ranks; peer++ {
			sends = append(sends, message{peer: peer, address: b.address, bytes: b.length})
		}
	} else {
		recvs = []message{{peer: 0, address: b.address, bytes: b.length}}
	}
	if _, err := (byteMemory{b}).WriteAt(data, 0); err != nil {
		return err
	}
	if err := d.exchange(r.stream, sends, recvs, new(device.WireCounts)); err != nil {
		return err
	}
	if err := d.waitForStream(r.stream); err != nil {
		return err
	}
	return b.Read(0, data)
}
