package cuda

import (
	"fmt"
	"slices"

	"ridgeline/internal/device"
)

// A parcel is one message to or from a rank.
type parcel struct {
	rank    int
	address uintptr
	bytes   int64
}

// trade queues the messages as one NCCL group, and counts those that it sends.
func (s *shuttle) trade(stream uintptr, out, in []parcel, count *device.WireCounts) error {
	bytes := uintptr(slices.Index(device.DTypes, device.U8))
	for _, p := range out {
		count.Messages, count.Bytes = count.Messages+1, count.Bytes+p.bytes
	}
	return s.team.together(func(r *rank) (err error) {
		for i, p := range slices.Concat(out, in) {
			function := "ncclSend"
			if i >= len(out) {
				function = "ncclRecv"
			}
			if err = nccl.call(function, p.address, uintptr(p.bytes), bytes, uintptr(p.rank), r.world, stream); err != nil {
				break
			}
		}
		return err
	})
}

func (s *shuttle) Baselines() map[string]error {
	if s.team != nil {
		return map[string]error{device.DenseNCCL: nil, device.DenseNVSHMEM: nvshmem.load()}
	} else if len(s.seats) > 1 {
		return map[string]error{
			device.DenseNCCL:    device.Unsupportedf("NCCL cannot have two ranks of one process on one card"),
			device.DenseNVSHMEM: device.Unsupportedf("NVSHMEM cannot have two ranks on one card"),
		}
	}
	err := nccl.load()
	if err == nil {
		err = device.Unsupportedf("the job was started without NCCL")
	}
	return map[string]error{device.DenseNCCL: err, device.DenseNVSHMEM: fmt.Errorf("NVSHMEM's ranks meet through NCCL, and %w", err)}
}

func (s *shuttle) OpenDense(baseline string, chunkBytes int64) (send, receive []device.Memory, err error) {
	if err, known := s.Baselines()[baseline]; !known {
		return nil, nil, device.Unsupportedf("GPUs have no baseline called %q", baseline)
	} else if err != nil {
		return nil, nil, err
	}
	allocate := s.allocateFreed
	if baseline == device.DenseNVSHMEM {
		allocate = s.allocateSymmetric
	}
	var sides [2]*buffer
	for i := range sides {
		if sides[i], err = allocate(chunkBytes * int64(s.Ranks)); err != nil {
			return nil, nil, err
		}
	}
	if s.baselines == nil {
		s.baselines = map[string]func() error{}
	}
	from, to, stream := sides[0].address, sides[1].address, s.seats[0].stream
	if baseline == device.DenseNVSHMEM {
		const world = 0 // NVSHMEM_TEAM_WORLD
		s.baselines[baseline] = func() error {
			return s.call(nvshmem, "nvshmemx_alltoallmem_on_stream", world, to, from, uintptr(chunkBytes), stream)
		}
	} else {
		var out, in []parcel
		for rank := range s.Ranks {
			offset := uintptr(int64(rank) * chunkBytes)
			out, in = append(out, parcel{rank, from + offset, chunkBytes}), append(in, parcel{rank, to + offset, chunkBytes})
		}
		s.baselines[baseline] = func() error { return s.trade(stream, out, in, new(device.WireCounts)) }
	}
	return []device.Memory{bytewise{sides[0]}}, []device.Memory{bytewise{sides[1]}}, nil
}

// allocateFreed returns memory that Leave frees.
func (s *shuttle) allocateFreed(bytes int64) (*buffer, error) {
	b, err := s.alloc(device.U8, bytes)
	if err == nil {
		s.joined.releases = append(s.joined.releases, b.Free)
	}
	return b, err
}
