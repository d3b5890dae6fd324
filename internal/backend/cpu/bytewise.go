package cpu

import "fmt"

// bytewise is host memory as an device.Bytewise.
type bytewise []byte

func (b bytewise) ReadAt(dst []byte, offset int64) (int, error) {
	src, err := b.part(offset, len(dst))
	return copy(dst, src), err
}

func (b bytewise) WriteAt(src []byte, offset int64) (int, error) {
	dst, err := b.part(offset, len(src))
	return copy(dst, src), err
}

func (b bytewise) part(offset int64, bytes int) ([]byte, error) {
	if offset < 0 || offset > int64(len(b)-bytes) {
		return nil, fmt.Errorf("%d bytes at %d are outside memory of %d bytes", bytes, offset, len(b))
	}
	return b[offset:][:bytes], nil
}
