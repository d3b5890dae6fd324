package cuda

import (
	"encoding/hex"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"ridgeline/internal/device"
)

// sharedGrain is the driver's block. A smaller allocation would share one, and so a handle, with its neighbours.
const sharedGrain = 2 << 20

// An ipcHandle lets another process of the node map an allocation.
type ipcHandle struct{ words [8]uint64 }

func (s *shuttle) Prepare(l device.Layer) (keys []string, err error) {
	s.freeLayer()
	if s.plan, err = planLayer(l, s.wire != nil); err != nil {
		return nil, err
	}
	for _, own := range s.seats {
		if own.memory, err = s.alloc(device.U8, ceilDiv(s.plan.Bytes, sharedGrain)*sharedGrain); err != nil {
			return nil, err
		}
		words := s.plan.state.Offset
		if err := s.call(driver, "cuMemsetD8_v2", own.memory.address+uintptr(words), 0, uintptr(s.plan.Bytes-words)); err != nil {
			return nil, err
		}
		var handle ipcHandle
		if s.apart() {
			if err := s.call(driver, "cuIpcGetMemHandle", uintptr(unsafe.Pointer(&handle)), own.memory.address); err != nil {
				return nil, err
			}
		}
		keys = append(keys, hex.EncodeToString(device.Bytes(handle.words[:])))
	}
	return keys, s.call(driver, "cuCtxSynchronize")
}

// apart says that some near rank is in another process.
func (s *shuttle) apart() bool {
	for rank, near := range s.near {
		if near && s.seatOf(rank) == nil {
			return true
		}
	}
	return false
}

func (s *shuttle) Join(keys []string) (err error) {
	memories := make([]uint64, len(keys))
	for rank, key := range keys {
		if own := s.seatOf(rank); own != nil {
			memories[rank] = uint64(own.memory.address)
		} else if s.near[rank] {
			if memories[rank], err = s.mapPeer(key); err != nil {
				return fmt.Errorf("it cannot map the memory of rank %d (%w); ranks that see only their own GPU, or are in separate containers, need --transport nccl", rank, err)
			}
		}
	}
	for i, own := range s.seats {
		own.layer, own.launches = new(s.plan.argument(own.rank, own.memory.address)), map[launchKey]*binding{}
		own.layer.patienceNS, own.layer.anyFar, own.layer.apart = s.Timeout.Nanoseconds(), int32(bit(slices.Contains(s.near, false))), int32(bit(s.apart()))
		if _, err := s.Memory(i).WriteAt(device.Bytes(memories), s.plan.memories.Offset); err != nil {
			return err
		}
	}
	return s.loadKernels()
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// mapPeer is apart from library.call, which cannot pass a struct by value.
func (s *shuttle) mapPeer(key string) (address uint64, err error) {
	const function, enablePeerAccess = "cuIpcOpenMemHandle_v2", 1 // CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
	var handle ipcHandle
	bytes, err := hex.DecodeString(key)
	if err != nil {
		return 0, err
	}
	copy(device.Bytes(handle.words[:]), bytes)
	symbol, err := purego.Dlsym(driver.handle, function)
	if err == nil {
		err = driver.call("cuCtxSetCurrent", s.context)
	}
	if err != nil {
		return 0, err
	}
	var open func(*uint64, ipcHandle, uint32) int32
	purego.RegisterFunc(&open, symbol)
	if err := driver.failure(function, open(&address, handle, enablePeerAccess)); err != nil {
		return 0, err
	}
	s.joined.releases = append(s.joined.releases, func() { _ = s.call(driver, "cuIpcCloseMemHandle", uintptr(address)) })
	return address, nil
}

func (s *shuttle) Leave() error {
	s.joined.release()
	s.baselines = nil
	return s.call(driver, "cuCtxSynchronize")
}

func (s *shuttle) freeLayer() {
	for _, own := range s.seats {
		if own.memory != nil {
			own.memory.Free()
		}
	}
	if s.wire != nil {
		s.wire.freeBoxes()
	}
}

func (s *shuttle) Memory(seat int) device.Memory { return bytewise{s.seats[seat].memory} }

// bytewise is a buffer of bytes that other streams, and other processes, work on.
type bytewise struct{ *buffer }

func (b bytewise) ReadAt(dst []byte, offset int64) (int, error) {
	if err := b.Read(offset, dst); err != nil {
		return 0, err
	}
	return len(dst), nil
}

// WriteAt waits, since a copy from pageable memory may return before it has arrived.
func (b bytewise) WriteAt(src []byte, offset int64) (int, error) {
	err := b.Write(offset, src)
	if err == nil {
		err = b.device.call(driver, "cuStreamSynchronize", 0)
	}
	if err != nil {
		return 0, err
	}
	return len(src), nil
}
