package cuda

import (
	"fmt"
	"math"
	"unsafe"

	"ridgeline/internal/device"
)

type buffer struct {
	device  *Device
	address uintptr
	dtype   device.DType
	length  int64
}

// Alloc takes plain device memory, never managed memory, whose exhaustion can hang a card.
func (d *Device) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
	// New operands are a new problem, which may need the room more than a flush.
	d.dropSweep()
	b, err := d.alloc(dtype, n)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (d *Device) alloc(dtype device.DType, n int64) (*buffer, error) {
	if n < 0 || n > math.MaxInt64/8 {
		return nil, fmt.Errorf("cannot allocate %d elements", n)
	}
	b := &buffer{device: d, dtype: dtype, length: n}
	err := d.call(driver, "cuMemAlloc_v2", uintptr(unsafe.Pointer(&b.address)), uintptr(max(b.bytes(), 1)))
	if hasStatus(err, statusOutOfMemory) {
		err = fmt.Errorf("the GPU has no room for %d more bytes; something else may be using it", b.bytes())
	}
	return b, err
}

func (d *Device) upload(words []int32) (*buffer, error) {
	b, err := d.alloc(device.I32, int64(len(words)))
	if err != nil {
		return nil, err
	}
	if err := b.Write(0, device.Bytes(words)); err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// An operand is memory that kernels can reach: a buffer, or a hostBuffer that is pinned.
type operand interface{ deviceAddress() uintptr }

func (b *buffer) deviceAddress() uintptr { return b.address }

func addressOf(b device.Buffer) uintptr { return b.(operand).deviceAddress() }

func (b *buffer) DType() device.DType { return b.dtype }
func (b *buffer) Len() int64          { return b.length }
func (b *buffer) bytes() int64        { return b.length * b.dtype.Size() }

func (b *buffer) span(offset int64, data []byte) (uintptr, error) {
	start := offset * b.dtype.Size()
	if offset < 0 || offset > b.length || start+int64(len(data)) > b.bytes() {
		return 0, fmt.Errorf("%d bytes at element %d are outside a buffer of %d elements", len(data), offset, b.length)
	}
	return b.address + uintptr(start), nil
}

func (b *buffer) Read(offset int64, dst []byte) error {
	from, err := b.span(offset, dst)
	if err != nil || len(dst) == 0 {
		return err
	}
	return b.device.call(driver, "cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(&dst[0])), from, uintptr(len(dst)))
}

func (b *buffer) Write(offset int64, src []byte) error {
	to, err := b.span(offset, src)
	if err != nil || len(src) == 0 {
		return err
	}
	return b.device.call(driver, "cuMemcpyHtoD_v2", to, uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)))
}

func (b *buffer) Fill(source device.Normal) error {
	d := b.device
	fill := binding{Device: d}
	fill.launch("harness", "fill_"+string(b.dtype), oneEach(d.residentThreads()),
		b, b.length, d.quantiles, source.Key, source.Precision.Size())
	return fill.run()
}

func (b *buffer) Poison() error {
	return b.device.call(driver, "cuMemsetD8_v2", b.address, 0xff, uintptr(max(b.bytes(), 1)))
}

func (b *buffer) Free() {
	if b.address != 0 {
		_ = b.device.call(driver, "cuMemFree_v2", b.address) // it fails only in a context that is already lost
		b.address = 0
	}
}
