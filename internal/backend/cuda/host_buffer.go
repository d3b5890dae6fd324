package cuda

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// A hostBuffer's buffer has the address at which the GPU sees it, or 0 if it is pageable.
type hostBuffer struct {
	buffer
	memory  []byte
	release func()
}

// AllocHost has a thread near the GPU touch the pages, which needs no privilege.
func (d *Device) AllocHost(dtype device.DType, n int64, pinned bool) (device.Buffer, error) {
	b := &hostBuffer{buffer: buffer{device: d, dtype: dtype, length: n}}
	// Pinned pages cannot be taken back, so the kernel would kill a process to find them.
	if memory, known := inventory.ReadMemory("/"); n < 0 || known && n > memory.Free/2/dtype.Size() {
		return nil, fmt.Errorf("the host is short of memory: it has %.3g GB free, and a transfer needs %.3g GB", float64(memory.Free)/1e9, float64(b.bytes())/1e9)
	}
	defer d.moveNear()()
	allocate := b.mapPageable
	if pinned {
		allocate = b.pin
	}
	if err := allocate(max(int(b.bytes()), 1)); err != nil {
		b.Free()
		return nil, fmt.Errorf("the host cannot give %d bytes for a transfer: %w", b.bytes(), err)
	}
	clear(b.memory)
	return b, nil
}

func (b *hostBuffer) pin(bytes int) error {
	const deviceMap = 2 // CU_MEMHOSTALLOC_DEVICEMAP
	d, start := b.device, (*byte)(nil)
	if err := d.call(driver, "cuMemHostAlloc", uintptr(unsafe.Pointer(&start)), uintptr(bytes), deviceMap); err != nil {
		return err
	}
	b.memory, b.release = unsafe.Slice(start, bytes), func() { _ = d.call(driver, "cuMemFreeHost", uintptr(unsafe.Pointer(start))) }
	return d.call(driver, "cuMemHostGetDevicePointer_v2", uintptr(unsafe.Pointer(&b.address)), uintptr(unsafe.Pointer(start)), 0)
}

func (b *hostBuffer) mapPageable(bytes int) error {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		b.memory, b.release = memory, func() { _ = unix.Munmap(memory) }
	}
	return err
}

func (b *hostBuffer) NearNode() (int, bool) {
	slot := b.device.slot()
	return slot.NUMA, slot.NUMA >= 0 && inventory.LiesOn(b.memory, slot.NUMA) == nil
}

func (b *hostBuffer) Read(offset int64, dst []byte) error {
	_, err := b.span(offset, dst)
	if err = cmp.Or(err, b.device.Wait()); err == nil {
		copy(dst, b.memory[offset*b.dtype.Size():])
	}
	return err
}

func (b *hostBuffer) Write(offset int64, src []byte) error {
	_, err := b.span(offset, src)
	if err = cmp.Or(err, b.device.Wait()); err == nil {
		copy(b.memory[offset*b.dtype.Size():], src)
	}
	return err
}

// Fill is the host's work, so that a faulty link cannot spoil a source before it is copied.
func (b *hostBuffer) Fill(source device.Normal) error {
	const chunk = 1 << 12
	if err := b.device.Wait(); err != nil {
		return err
	}
	var all sync.WaitGroup
	parts := min(int64(runtime.GOMAXPROCS(0)), ceilDiv(b.length, chunk))
	for part := range parts {
		all.Go(func() {
			values := make([]float64, chunk)
			for first := part * chunk; first < b.length; first += parts * chunk {
				count := min(chunk, b.length-first)
				source.Values(values[:count], first)
				b.dtype.Encode(b.memory[first*b.dtype.Size():][:count*b.dtype.Size()], values[:count])
			}
		})
	}
	all.Wait()
	return nil
}

func (b *hostBuffer) Poison() error {
	if err := b.device.Wait(); err != nil {
		return err
	}
	b.memory[0] = 0xff
	for done := 1; done < len(b.memory); {
		done += copy(b.memory[done:], b.memory[:done])
	}
	return nil
}

func (b *hostBuffer) Free() {
	if b.release != nil {
		_ = b.device.Wait() // a copy may still be using it
		b.release()
		b.release, b.memory, b.address = nil, nil, 0
	}
}
