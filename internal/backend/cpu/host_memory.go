package cpu

import "fmt"

// hostMemory implements device.Memory on a slice.
type hostMemory []byte

func (b hostMemory) ReadAt(dst []byte, offset int64) (int, error) {
	src, err := b.part(offset, len(dst))
	return copy(dst, src), err
}

func (b hostMemory) WriteAt(src []byte, offset int64) (int, error) {
	dst, err := b.part(offset, len(src))
	return copy(dst, src), err
}

func (b hostMemory) part(offset int64, bytes int) ([]byte, error) {
	if offset < 0 || offset > int64(len(b)-bytes) {
		return nil, fmt.Errorf("%d bytes at %d are outside memory of %d bytes", bytes, offset, len(b))
	}
	return b[offset:][:bytes], nil
}
