package roofline

import (
	"fmt"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/dsp/fourier"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// pointBytes is a complex f32.
const pointBytes = 8

func fftShapes(s scope) []Shape {
	// The float64 reference takes far longer than the timing, so `run` has half the batch.
	shapes, bytes := s.sizes(1024), s.workingSet()/2
	if s.Breadth == suite.Full {
		shapes, bytes = s.sizes(1024, 4096, device.MaxFFT), s.workingSet()
	}
	for i := range shapes {
		shapes[i].Batch = max(1, bytes/(2*pointBytes)/shapes[i].Size)
	}
	return shapes
}

type fft struct {
	Case
	posed device.FFT
}

func newFFT(c Case) problem { return &fft{Case: c} }

func (f *fft) params() record.Params { return record.Params{"batch": f.Batch} }

func (f *fft) cost() (cost, error) {
	if f.Size < 2 || f.Size > device.MaxFFT || bits.OnesCount64(uint64(f.Size)) != 1 {
		return cost{}, unsuitable{fmt.Errorf("an FFT's size must be a power of two from 2 to %d, not %d", device.MaxFFT, f.Size)}
	}
	points := float64(f.Size) * float64(f.Batch)
	array := points * pointBytes
	return cost{flops: 5 * points * math.Log2(float64(f.Size)), input: array, output: array, scratch: array, outputType: device.F32}, nil
}

func (f *fft) load(w *suite.Workspace) {
	f.posed = device.FFT{N: f.Size, Batch: f.Batch, In: w.Filled(device.F32, 2*f.Size*f.Batch, f.input(0))}
}

func (f *fft) writingTo(output device.Buffer) device.Problem {
	p := f.posed
	p.Out = output
	return p
}

func (f *fft) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	n, stages := int(f.Size), int64(bits.TrailingZeros64(uint64(f.Size)))
	return verify.Buffers(outputs, max(2*f.Size, verify.Chunk), func() verify.Reference {
		plan, points := fourier.NewCmplxFFT(n), make([]complex128, n)
		return func(want, tolerance []float64, offset int64) error {
			f.input(0).Values(want, offset)
			for ; len(want) > 0; want, tolerance = want[2*n:], tolerance[2*n:] {
				var squares float64
				for i := range points {
					points[i] = complex(want[2*i], want[2*i+1])
					squares += want[2*i]*want[2*i] + want[2*i+1]*want[2*i+1]
				}
				// Each output is a sum of all the inputs, turned, in a tree with a level for each stage.
				allowed := verify.SumTolerance(device.F32, stages, math.Sqrt(squares))
				for i, z := range plan.Coefficients(points, points) {
					want[2*i], want[2*i+1], tolerance[2*i], tolerance[2*i+1] = real(z), imag(z), allowed, allowed
				}
			}
			return nil
		}
	})
}
