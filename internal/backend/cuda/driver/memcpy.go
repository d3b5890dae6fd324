package driver

import "unsafe"

// MemcpyHtoD copies src, which must not be empty, to the device.
func (c *Context) MemcpyHtoD(dst uintptr, src []byte) error {
	return c.Call(library, "cuMemcpyHtoD_v2", dst, uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)))
}

// MemcpyDtoH fills dst, which must not be empty, from the device.
func (c *Context) MemcpyDtoH(dst []byte, src uintptr) error {
	return c.Call(library, "cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(&dst[0])), src, uintptr(len(dst)))
}

// MemcpyHtoDAsync queues a copy to the device. The copy outlasts the call, so src must not be Go memory.
func (c *Context) MemcpyHtoDAsync(dst uintptr, src unsafe.Pointer, bytes int64, stream Stream) error {
	return c.Call(library, "cuMemcpyHtoDAsync_v2", dst, uintptr(src), uintptr(bytes), uintptr(stream))
}

// MemcpyDtoHAsync queues a copy from the device. The copy outlasts the call, so dst must not be Go memory.
func (c *Context) MemcpyDtoHAsync(dst unsafe.Pointer, src uintptr, bytes int64, stream Stream) error {
	return c.Call(library, "cuMemcpyDtoHAsync_v2", uintptr(dst), src, uintptr(bytes), uintptr(stream))
}

// MemcpyDtoDAsync queues a copy within the device.
func (c *Context) MemcpyDtoDAsync(dst, src uintptr, bytes int64, stream Stream) error {
	return c.Call(library, "cuMemcpyDtoDAsync_v2", dst, src, uintptr(bytes), uintptr(stream))
}

// MemcpyPeerAsync queues a copy from src, which is in c, to dst in another context.
func (c *Context) MemcpyPeerAsync(dst uintptr, dstContext *Context, src uintptr, bytes int64, stream Stream) error {
	return c.Call(library, "cuMemcpyPeerAsync", dst, dstContext.handle, src, c.handle, uintptr(bytes), uintptr(stream))
}

// A MemoryType is a CUmemorytype.
type MemoryType int32

const (
	MemoryTypeHost   MemoryType = 1
	MemoryTypeDevice MemoryType = 2
)

// A Memcpy2D is a CUDA_MEMCPY2D: a copy of Height rows, each of WidthBytes.
type Memcpy2D struct {
	Src, Dst           Memcpy2DSide
	WidthBytes, Height int64
}

// A Memcpy2DSide is the source's or the destination's half of a Memcpy2D.
type Memcpy2DSide struct {
	XBytes, Y  int64
	MemoryType MemoryType
	Host       *byte
	Device     uintptr
	_          uintptr // a CUarray
	PitchBytes int64
}

// Memcpy2DUnaligned makes a strided copy with any pitches, and waits for it.
func (c *Context) Memcpy2DUnaligned(params *Memcpy2D) error {
	return c.Call(library, "cuMemcpy2DUnaligned_v2", uintptr(unsafe.Pointer(params)))
}
