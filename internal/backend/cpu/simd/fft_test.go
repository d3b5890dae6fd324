package simd

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"
)

// phases returns n random points on the unit circle.
func phases(t *testing.T, n int) []complex64 {
	points := guarded[complex64](t, n)
	random := rand.New(rand.NewPCG(1, uint64(n)))
	for i := range points {
		points[i] = complex64(cmplx.Rect(1, 2*math.Pi*random.Float64()))
	}
	return points
}

// dft computes output k of the n-point DFT of x[0], x[span], x[2*span] and so on, directly from the definition.
func dft(x []complex64, n, span, k int) (sum complex128) {
	for j := range n {
		sum += complex128(x[j*span]) * cmplx.Rect(1, -2*math.Pi*float64(j*k)/float64(n))
	}
	return sum
}

// withinRounding reports whether got is within eight f32 roundings of want, which is a sum of terms of magnitude 1.
func withinRounding(got complex64, want complex128, terms int) bool {
	return cmplx.Abs(complex128(got)-want) <= 8*0x1p-24*float64(terms)
}

// checkPass compares one FFT pass with dft. lanes is the vector width that the twiddle factors are laid out for, or 0 for none.
func checkPass(t *testing.T, kind string, pass Pass, radix, stride, groups, run, lanes int) {
	span := groups * stride
	dst := guarded[complex64](t, radix*span)
	src := phases(t, radix*span)
	var twiddles []complex64
	if lanes > 0 {
		twiddles = phases(t, groups*(radix-1))
	}
	pass(dst, src, twiddles, span, stride, groups, run, &src[len(src)-1], 64)
	Fence()
	for at, got := range dst {
		p := at / stride / radix
		k := at / stride % radix
		q := at % stride
		want := dft(src[p*stride+q:], radix, span, k)
		if k > 0 && lanes > 0 {
			want *= complex128(twiddles[(p/lanes*(radix-1)+k-1)*lanes+p%lanes])
		}
		if q < run && !withinRounding(got, want, radix) || q >= run && !cmplx.IsNaN(complex128(got)) {
			t.Fatalf("%s pass of radix %d, %d groups, %d of stride %d: point %d is %v, want %v", kind, radix, groups, run, stride, at, got, want)
		}
	}
}

func TestFFTPasses(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA) {
		lanes := isa.FFT.Lanes
		for _, n := range []int{lanes, 3 * lanes} {
			if isa.FFT.First != nil {
				checkPass(t, "first", isa.FFT.First, lanes, 1, n, 1, lanes)
			}
			for radix, passes := range map[int]Radix{4: isa.FFT.Radix4, 8: isa.FFT.Radix8} {
				checkPass(t, "middle", passes.Middle, radix, n, 5, n, 1)
				checkPass(t, "middle", passes.Middle, radix, 4*lanes, 1, n, 1)
				checkPass(t, "last", passes.Last, radix, 3*lanes, 1, n, 0)
				if passes.LastNonTemporal != nil {
					checkPass(t, "bypassing", passes.LastNonTemporal, radix, 3*lanes, 1, n, 0)
				}
			}
		}
	})
}

func TestShortFFT(t *testing.T) {
	for n := 2; n <= MaxShortFFT; n *= 2 {
		dst := guarded[complex64](t, 7*n)
		src := phases(t, 7*n)
		ShortFFT(dst, src, n)
		for at, got := range dst {
			if want := dft(src[at/n*n:], n, 1, at%n); !withinRounding(got, want, n) {
				t.Fatalf("n = %d: point %d is %v, want %v", n, at, got, want)
			}
		}
	}
}
