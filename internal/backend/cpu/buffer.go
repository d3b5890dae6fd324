package cpu

import (
	"fmt"
	"sync"

	"ridgeline/internal/device"
)

// A buffer is a device.Buffer in host memory. Linux puts a page on the NUMA node of the thread that first touches it. So each thread
// first touches the share of the buffer that it will use in a kernel.
type buffer struct {
	*mapping
	device  *cpuDevice
	dtype   device.DType
	length  int64
	touched sync.Once
}

func (d *cpuDevice) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
	if n < 0 || n > maxMapping/dtype.Size() {
		return nil, fmt.Errorf("cannot allocate %d elements of %s", n, dtype)
	}
	m, err := newMapping(int(n * dtype.Size()))
	if err != nil {
		return nil, err
	}
	return &buffer{mapping: m, device: d, dtype: dtype, length: n}, nil
}

func (b *buffer) DType() device.DType { return b.dtype }
func (b *buffer) Len() int64          { return b.length }
func (b *buffer) Free()               { b.free() }

func (b *buffer) Read(offset int64, dst []byte) error {
	src, err := b.window(offset, len(dst))
	copy(dst, src)
	return err
}

func (b *buffer) Write(offset int64, src []byte) error {
	dst, err := b.window(offset, len(src))
	if err != nil {
		return err
	}
	b.firstTouch()
	copy(dst, src)
	return nil
}

// window returns the given number of bytes from an element's offset on, or an error if they are out of bounds.
func (b *buffer) window(offset int64, bytes int) ([]byte, error) {
	size := b.dtype.Size()
	if offset < 0 || offset > b.length || int64(bytes) > int64(len(b.bytes))-offset*size {
		return nil, fmt.Errorf("%d bytes at element %d are outside a buffer of %d bytes", bytes, offset, len(b.bytes))
	}
	return b.bytes[offset*size:][:bytes], nil
}

// firstTouch has the pool touch the pages, once. They would otherwise all land on the NUMA node of one writer.
func (b *buffer) firstTouch() {
	b.touched.Do(func() {
		// A closed device has no threads to place pages for, so its error does not matter.
		b.runOnShares(func(lo, hi int) {
			for i := lo; i < hi; i += smallPage {
				b.bytes[i] = 0
			}
		})
	})
}

// runOnShares calls work on every thread, with that thread's range of bytes.
func (b *buffer) runOnShares(work func(lo, hi int)) error {
	return b.device.pool.Run(b.device.split(len(b.bytes), cacheLine, work))
}

// overwrite is runOnShares for work that sets every byte, and so makes firstTouch unnecessary.
func (b *buffer) overwrite(work func(lo, hi int)) error {
	b.touched.Do(func() {}) // later calls of firstTouch now do nothing
	return b.runOnShares(work)
}

func (b *buffer) Fill(source device.Normal) error {
	if b.dtype == device.I32 {
		return fmt.Errorf("cannot fill a buffer of %s with normal values", b.dtype)
	}
	size := int(b.dtype.Size())
	return b.overwrite(func(lo, hi int) {
		var chunk [512]float64
		for ; lo < hi; lo += len(chunk) * size {
			values := chunk[:min(len(chunk), (hi-lo)/size)]
			source.Values(values, int64(lo/size))
			b.dtype.Encode(b.bytes[lo:lo+len(values)*size], values)
		}
	})
}

// Poison sets every bit, which makes a NaN of every floating-point type.
func (b *buffer) Poison() error {
	return b.overwrite(func(lo, hi int) {
		share := b.bytes[lo:hi]
		share[0] = 0xff
		for done := 1; done < len(share); {
			done += copy(share[done:], share[:min(done, smallPage)])
		}
	})
}
