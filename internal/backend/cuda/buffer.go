package cuda

import (
	"fmt"
	"math"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// poisonByte fills an output buffer before a kernel runs, to expose elements that are not written. In every float type it forms a NaN.
const poisonByte = 0xff

// A buffer is a device.Buffer in the GPU's memory.
type buffer struct {
	device  *Device
	address uintptr
	dtype   device.DType
	length  int64
}

// Alloc allocates n elements of plain device memory. It never uses managed memory, whose exhaustion can hang a GPU.
func (d *Device) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
	// The caller is setting up a new problem, which may need the memory that Flush's buffer holds.
	d.freeFlushBuffer()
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
	var err error
	b.address, err = d.context.MemAlloc(max(b.bytes(), 1))
	if driver.HasResult(err, driver.ErrorOutOfMemory) {
		err = fmt.Errorf("the GPU has no room for %d more bytes; something else may be using it", b.bytes())
	}
	return b, err
}

// upload returns a new buffer that holds the values.
func (d *Device) upload(values []int32) (*buffer, error) {
	b, err := d.alloc(device.I32, int64(len(values)))
	if err != nil {
		return nil, err
	}
	if err := b.Write(0, device.Bytes(values)); err != nil {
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

// checkedAddress returns the address of element offset, or an error if data would not fit there.
func (b *buffer) checkedAddress(offset int64, data []byte) (uintptr, error) {
	start := offset * b.dtype.Size()
	if offset < 0 || offset > b.length || start+int64(len(data)) > b.bytes() {
		return 0, fmt.Errorf("%d bytes at element %d are outside a buffer of %d elements", len(data), offset, b.length)
	}
	return b.address + uintptr(start), nil
}

func (b *buffer) Read(offset int64, dst []byte) error {
	src, err := b.checkedAddress(offset, dst)
	if err != nil || len(dst) == 0 {
		return err
	}
	return b.device.context.MemcpyDtoH(dst, src)
}

func (b *buffer) Write(offset int64, src []byte) error {
	dst, err := b.checkedAddress(offset, src)
	if err != nil || len(src) == 0 {
		return err
	}
	return b.device.context.MemcpyHtoD(dst, src)
}

// precisionCodes are the values of Precision in harness.cu.
var precisionCodes = map[device.DType]int{device.F64: 0, device.F32: 1, device.BF16: 2, device.F16: 3, device.E4M3: 4}

func (b *buffer) Fill(source device.Normal) error {
	d := b.device
	fill := builder{Device: d}
	fill.launch("harness", "fill_"+string(b.dtype), gridFor(d.residentThreads()),
		b, b.length, d.quantiles, source.Key, precisionCodes[source.Precision])
	return fill.run()
}

func (b *buffer) Poison() error {
	return b.device.context.MemsetD8(b.address, poisonByte, max(b.bytes(), 1))
}

func (b *buffer) Free() {
	if b.address != 0 {
		_ = b.device.context.MemFree(b.address) // it fails only in a context that is already lost
		b.address = 0
	}
}

// readStrided fills dst with elements first, first + stride and so on, of an array on the GPU whose elements are size bytes.
func (d *Device) readStrided(dst []byte, array uintptr, first, stride, size int64) error {
	if len(dst) == 0 {
		return nil
	}
	if stride == 1 {
		return d.context.MemcpyDtoH(dst, array+uintptr(first*size))
	}
	// The elements are a column of a matrix whose rows are stride long.
	return d.context.Memcpy2DUnaligned(&driver.Memcpy2D{
		Src: driver.Memcpy2DSide{
			XBytes:     first % stride * size,
			Y:          first / stride,
			MemoryType: driver.MemoryTypeDevice,
			Device:     array,
			PitchBytes: stride * size,
		},
		Dst:        driver.Memcpy2DSide{MemoryType: driver.MemoryTypeHost, Host: &dst[0], PitchBytes: size},
		WidthBytes: size,
		Height:     int64(len(dst)) / size,
	})
}

// rawBytes returns the memory of a slice of structs that a kernel reads or writes.
func rawBytes[T any](s []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element)))
}
