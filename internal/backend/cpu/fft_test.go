package cpu

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"ridgeline/internal/device"
)

type fftCase struct{ in, want []float64 }

// fftCases caches the reference results by length and batch, since every implementation is tested against the same ones.
var fftCases = map[[2]int]fftCase{}

func referenceFFT(n, batch int) fftCase {
	c, ok := fftCases[[2]int{n, batch}]
	if !ok {
		c = fftCase{normals(device.F32, 1, 2*n*batch), make([]float64, 2*n*batch)}
		in := view[complex128](device.Bytes(c.in))
		want := view[complex128](device.Bytes(c.want))
		transform := fourier.NewCmplxFFT(n)
		for at := 0; at < len(in); at += n {
			transform.Coefficients(want[at:at+n], in[at:at+n])
		}
		fftCases[[2]int{n, batch}] = c
	}
	return c
}

func (r *fixture) checkFFT(n, batch int) {
	c := referenceFFT(n, batch)
	out := r.output(device.F32, len(c.in))
	values, k := r.solve(device.FFT{N: int64(n), Batch: int64(batch), Out: out, In: r.input(device.F32, c.in)}, out)
	got := view[complex128](device.Bytes(values))
	want := view[complex128](device.Bytes(c.want))

	// A good transform's RMS error is below u·√log₂n of the output's RMS (Gentleman and Sande, 1966).
	// The errors are near normal, so none is six times that.
	bound := device.F32.Roundoff() * math.Sqrt(math.Log2(float64(n))*2*float64(n))
	squares := 0.0
	for i := range want {
		miss := cmplx.Abs(got[i] - want[i])
		squares += miss * miss
		if !(miss <= 6*bound) {
			r.Fatalf("%s, %d × %d: point %d is %v, want %v", k.Variant, batch, n, i, got[i], want[i])
		}
	}
	if rms := math.Sqrt(squares / float64(len(want))); len(want) >= 256 && rms > bound {
		r.Errorf("%s, %d × %d: RMS error is %g, want at most %g", k.Variant, batch, n, rms, bound)
	}
}

func TestFFT(t *testing.T) {
	eachImpl(t, "fft", func(r *fixture) {
		r.checkFFT(8, 0)
		r.checkFFT(2, 1)
		if r.impl == device.Vendor { // FFTW is slow to plan, so it gets few sizes
			r.checkFFT(64, 1031)
			r.checkFFT(1<<15, 1)
			return
		}
		for n := 2; n <= 1<<14; n *= 2 {
			r.checkFFT(n, max(3, 2048/n+3))
		}
		r.checkFFT(minSharedFFT, r.threads+1)
		if r.threads == 2 {
			r.checkFFT(1024, 257) // past the cache, ending in radix 4
			r.checkFFT(512, 513)  // and in radix 8, on one vector width or the other
			r.checkFFT(256, 1025)
		}
	})
}

func TestLongestFFT(t *testing.T) {
	eachTuned(t, func(r *fixture) {
		if r.threads == 2 {
			r.checkFFT(device.MaxFFT, 1)
		} else {
			r.checkFFT(1<<16, 1)
		}
	})
}
