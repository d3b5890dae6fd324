package cuda

import (
	"cmp"
	"fmt"
	"os"
	"unsafe"

	"ridgeline/internal/device"
)

// NVSHMEMVariable names a library to load in place of the loader's choice.
const NVSHMEMVariable = "RIDGELINE_NVSHMEM"

var nvshmem = &library{
	title:  "NVSHMEM",
	files:  []string{cmp.Or(os.Getenv(NVSHMEMVariable), "libnvshmem_host.so.3")},
	remedy: "install it, or set " + NVSHMEMVariable + " to a copy, such as the one in PyTorch's nvidia/nvshmem/lib",
}

// These are the first versions of NVSHMEM's structs, which every 3.x takes. Each starts with its version over its size.
type (
	nvshmemID struct {
		version  int32
		internal [124]byte
	}
	nvshmemAttributes struct {
		version     int32
		mpi         uintptr
		argsVersion int32
		_           int32
		idVersion   int32
		id          *nvshmemID
		rank, ranks int32
		_           [96]byte
	}
)

// startNVSHMEM needs every rank. The library ends the process on most failures.
func (s *shuttle) startNVSHMEM() error {
	const first, withUniqueID, argsBytes, idArgsBytes = 1 << 16, 1 << 3, 128, 24
	id := &nvshmemID{version: first + int32(unsafe.Sizeof(nvshmemID{}))}
	own := s.seats[0]
	if own.rank == 0 {
		if err := s.call(nvshmem, "nvshmemx_get_uniqueid", uintptr(unsafe.Pointer(id))); err != nil {
			return err
		}
	}
	if err := s.announce(unsafe.Slice((*byte)(unsafe.Pointer(id)), unsafe.Sizeof(*id))); err != nil {
		return err
	}
	attributes := &nvshmemAttributes{
		version: first + int32(unsafe.Sizeof(nvshmemAttributes{})), argsVersion: first + argsBytes, idVersion: first + idArgsBytes,
		id: id, rank: int32(own.rank), ranks: int32(s.Ranks),
	}
	return s.call(nvshmem, "nvshmemx_hostlib_init_attr", withUniqueID, uintptr(unsafe.Pointer(attributes)))
}

// announce gives every rank the bytes of rank 0.
func (s *shuttle) announce(data []byte) error {
	b, err := s.alloc(device.U8, int64(len(data)))
	if err != nil {
		return err
	}
	defer b.Free()
	own := s.seats[0]
	var out, in []parcel
	for rank := 1; rank < s.Ranks && own.rank == 0; rank++ {
		out = append(out, parcel{rank, b.address, b.length})
	}
	if own.rank > 0 {
		in = []parcel{{0, b.address, b.length}}
	}
	if _, err := (bytewise{b}).WriteAt(data, 0); err != nil {
		return err
	}
	if err := s.trade(own.stream, out, in, new(device.WireCounts)); err != nil {
		return err
	}
	if err := s.await(own.stream); err != nil {
		return err
	}
	return b.Read(0, data)
}

// allocateSymmetric returns memory of NVSHMEM's heap, which Leave frees.
func (s *shuttle) allocateSymmetric(bytes int64) (*buffer, error) {
	if !s.nvshmemUp {
		if err := s.startNVSHMEM(); err != nil {
			return nil, err
		}
		s.nvshmemUp = true
	}
	address, err := nvshmem.value("nvshmem_malloc", uintptr(bytes))
	if err != nil || address == 0 {
		return nil, cmp.Or(err, fmt.Errorf("NVSHMEM's heap has no room for %d bytes", bytes))
	}
	s.joined.releases = append(s.joined.releases, func() { _, _ = nvshmem.value("nvshmem_free", address) })
	return &buffer{device: s.Device, address: address, dtype: device.U8, length: bytes}, nil
}
