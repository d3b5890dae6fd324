package cuda

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// A hostBuffer is a device.Buffer in the host's memory, outside Go's heap.
// Its address is where the GPU sees it if it is pinned, and 0 if it is pageable.
type hostBuffer struct {
	buffer
	memory  []byte
	release func()
}

// AllocHost allocates n elements of host memory on the GPU's NUMA node.
// It places them by touching the pages from a thread on that node, which needs no privilege.
func (d *Device) AllocHost(dtype device.DType, n int64, pinned bool) (device.Buffer, error) {
	b := &hostBuffer{buffer: buffer{device: d, dtype: dtype, length: n}}
	// Take at most half of the free memory. Pinned pages cannot be reclaimed, so a shortage would get a process killed.
	memory, known := inventory.ReadMemory("/")
	tooLarge := known && n > memory.Free/2/dtype.Size()
	if n < 0 || tooLarge {
		return nil, fmt.Errorf("the host is short of memory: it has %.3g GB free, and a transfer needs %.3g GB",
			float64(memory.Free)/1e9, float64(b.bytes())/1e9)
	}
	restore := d.bindToLocalCPUs()
	defer restore()
	allocate := b.allocPageable
	if pinned {
		allocate = b.allocPinned
	}
	if err := allocate(max(b.bytes(), 1)); err != nil {
		b.Free()
		return nil, fmt.Errorf("the host cannot give %d bytes for a transfer: %w", b.bytes(), err)
	}
	clear(b.memory)
	return b, nil
}

func (b *hostBuffer) allocPinned(bytes int64) error {
	context := b.device.context
	start, err := context.MemHostAlloc(bytes, driver.MemHostAllocDeviceMap)
	if err != nil {
		return err
	}
	b.memory = unsafe.Slice((*byte)(start), bytes)
	b.release = func() { _ = context.MemFreeHost(start) }
	b.address, err = context.MemHostGetDevicePointer(start)
	return err
}

func (b *hostBuffer) allocPageable(bytes int64) error {
	memory, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	b.memory = memory
	b.release = func() { _ = unix.Munmap(memory) }
	return nil
}

// NearNode returns the GPU's NUMA node, and whether the buffer lies on it.
func (b *hostBuffer) NearNode() (int, bool) {
	node := b.device.pciSlot().NUMA
	return node, node >= 0 && inventory.CheckNUMANode(b.memory, node) == nil
}

func (b *hostBuffer) Read(offset int64, dst []byte) error {
	_, outOfRange := b.checkedAddress(offset, dst)
	if err := cmp.Or(outOfRange, b.device.Wait()); err != nil {
		return err
	}
	copy(dst, b.memory[offset*b.dtype.Size():])
	return nil
}

func (b *hostBuffer) Write(offset int64, src []byte) error {
	_, outOfRange := b.checkedAddress(offset, src)
	if err := cmp.Or(outOfRange, b.device.Wait()); err != nil {
		return err
	}
	copy(b.memory[offset*b.dtype.Size():], src)
	return nil
}

// Fill generates the values on the host, so that a faulty link cannot corrupt a source before it is copied.
func (b *hostBuffer) Fill(source device.Normal) error {
	const chunk = 1 << 12
	if err := b.device.Wait(); err != nil {
		return err
	}
	size := b.dtype.Size()
	workers := min(int64(runtime.GOMAXPROCS(0)), ceilDiv(b.length, chunk))
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			values := make([]float64, chunk)
			for first := worker * chunk; first < b.length; first += workers * chunk {
				count := min(chunk, b.length-first)
				source.Values(values[:count], first)
				b.dtype.Encode(b.memory[first*size:][:count*size], values[:count])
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
	// Each copy doubles what has been filled.
	b.memory[0] = poisonByte
	for done := 1; done < len(b.memory); {
		done += copy(b.memory[done:], b.memory[:done])
	}
	return nil
}

func (b *hostBuffer) Free() {
	if b.release == nil {
		return
	}
	_ = b.device.Wait() // a copy may still be using it
	b.release()
	b.release = nil
	b.memory = nil
	b.address = 0
}
