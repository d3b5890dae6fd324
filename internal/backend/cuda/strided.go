package cuda

import "unsafe"

// A copySide is the source's or the destination's half of a CUDA_MEMCPY2D.
type copySide struct {
	xBytes, y     int64
	memoryType    int32
	host          *byte
	device, array uintptr
	pitchBytes    int64
}

// readStrided fills dst with elements first, first + stride and so on of an array whose elements are size bytes.
func (d *Device) readStrided(dst []byte, array uintptr, first, stride, size int64) error {
	const onHost, onDevice = 1, 2 // of CUmemorytype
	if len(dst) == 0 {
		return nil
	}
	if stride == 1 {
		return d.call(driver, "cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(&dst[0])), array+uintptr(first*size), uintptr(len(dst)))
	}
	column := struct {
		from, to           copySide
		widthBytes, height int64
	}{
		copySide{xBytes: first % stride * size, y: first / stride, memoryType: onDevice, device: array, pitchBytes: stride * size},
		copySide{memoryType: onHost, host: &dst[0], pitchBytes: size},
		size, int64(len(dst)) / size,
	}
	return d.call(driver, "cuMemcpy2DUnaligned_v2", uintptr(unsafe.Pointer(&column)))
}
