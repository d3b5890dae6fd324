package cpu

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

func onThreeThreads(t *testing.T, test func(r *fixture)) {
	eachThreadCount(t, simd.Available()[0], device.Tuned, []int{3}, test)
}

func TestFillFlushAndPoison(t *testing.T) {
	onThreeThreads(t, func(r *fixture) {
		for _, dtype := range []device.DType{device.F32, device.F64, device.BF16} {
			for _, n := range []int{0, 1, 5003} {
				b := r.output(dtype, n)
				source := device.NewNormal(3, 4, dtype)
				r.must(b.Fill(source))
				r.must(r.Flush([]device.Buffer{b}))
				r.must(r.sweepCaches())
				raw := make([]byte, len(b.bytes))
				got := make([]float64, n)
				r.must(b.Read(0, raw))
				dtype.Decode(got, raw)
				for i, x := range got {
					if x != source.At(int64(i)) {
						r.Fatalf("%s: element %d of %d is %v", dtype, i, n, x)
					}
				}
				r.must(b.Poison())
				if bytes.Count(b.bytes, []byte{0xff}) != len(raw) || !bytes.Equal(b.margins()[1], sentinels) {
					r.Errorf("%s: Poison did not set just the %d elements", dtype, n)
				}
			}
		}
		expectError(r.T, r.output(device.I32, 1).Fill(device.Normal{}), "i32")
	})
}

func TestConcurrentWrites(t *testing.T) {
	const writers, each = 16, 1500
	onThreeThreads(t, func(r *fixture) {
		b := r.output(device.I32, writers*each)
		got := make([]int32, writers*each)
		var all sync.WaitGroup
		for w := range writers {
			all.Go(func() {
				if err := b.Write(int64(w*each), device.Bytes(slices.Repeat([]int32{int32(w - 99)}, each))); err != nil {
					r.Error(err)
				}
			})
		}
		all.Wait()
		r.must(b.Read(0, device.Bytes(got)))
		for i, x := range got {
			if x != int32(i/each-99) {
				r.Fatalf("element %d is %d", i, x)
			}
		}
	})
}

func TestBufferBounds(t *testing.T) {
	onThreeThreads(t, func(r *fixture) {
		b := r.output(device.F32, 4)
		for _, offset := range []int64{-1, 3, 5, math.MaxInt64} {
			expectError(r.T, b.Read(offset, make([]byte, 8)), "outside")
			expectError(r.T, b.Write(offset, make([]byte, 8)), "outside")
		}
		b.Free()
		b.Free()
		expectError(r.T, b.Read(0, make([]byte, 4)), "outside")
		for _, n := range []int64{-1, 1 << 53, math.MaxInt64} {
			_, err := r.Alloc(device.F64, n)
			expectError(r.T, err, "cannot allocate")
		}
	})
}

// Only the first and last pages of the 8 GiB buffer are touched, so the test needs little memory.
func TestIndicesPast32Bits(t *testing.T) {
	const far = 1<<31 + 5
	onThreeThreads(t, func(r *fixture) {
		allocated, err := r.Alloc(device.F32, far+2)
		if err != nil {
			r.Skip(err)
		}
		defer allocated.Free()
		a := view[float32](allocated.(*buffer).bytes)
		a[0], a[1], a[far], a[far+1] = 1, 2, 3, 4
		got := make([]float32, 2)
		r.must(allocated.Read(far, device.Bytes(got)))
		if !slices.Equal(got, []float32{3, 4}) {
			r.Errorf("read %v", got)
		}
		for _, isa := range simd.Available() {
			isa.F32.Dots(got, a, []float32{10, 1}, far)
			if !slices.Equal(got, []float32{12, 34}) {
				r.Errorf("%s: rows %d apart gave %v", isa.Name, far, got)
			}
		}
	})
}
