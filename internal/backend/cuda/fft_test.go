package cuda

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"pgregory.net/rapid"

	"ridgeline/internal/device"
	"ridgeline/internal/verify"
)

func TestStridedAccessesConflict(t *testing.T) {
	for elementBytes, want := range map[int]int{4: 32, 8: 16, 16: 8} {
		if got := conflictWays(blockThreads, elementBytes, func(thread int) int { return 32 * thread }); got != want {
			t.Errorf("a stride of 32 elements of %d bytes is a %d-way conflict, want %d", elementBytes, got, want)
		}
	}
}

func TestFFTHasNoBankConflictsFrom256Points(t *testing.T) {
	for n := 256; n <= device.MaxFFT; n *= 2 {
		var ways int
		switch {
		case n <= maxWholeFFT:
			ways = wholeFFTConflicts(n)
		case n <= maxBlockFFT:
			ways = blockFFTConflicts(n)
		default:
			plan := h100.planTwoPassFFT(int64(n), 1)
			ways = twoPassFFTConflicts(int(plan.first), int(plan.second))
		}
		if ways != 1 {
			t.Errorf("n = %d has %d-way conflicts", n, ways)
		}
	}
}

// The lag is the number of tiles by which the second pass trails the first. With less than one transform, a block could
// wait for a block that has not started. With more than the batch, tiles would be skipped.
func TestTwoPassFFTLagsByAtLeastATransform(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gpu := properties{sms: rapid.Int64Range(1, 200).Draw(t, "sms"), l2Bytes: rapid.Int64Range(1<<20, 128<<20).Draw(t, "l2")}
		n := int64(1) << rapid.IntRange(15, 20).Draw(t, "log2 n")
		plan := gpu.planTwoPassFFT(n, rapid.Int64Range(1, 5000).Draw(t, "batch"))
		if plan.lag < n/fftTilePoints || plan.lag > plan.tiles {
			t.Errorf("%+v", plan)
		}
	})
}

func TestTwoPassFFTStaysInL2OnlyWhereItFits(t *testing.T) {
	t4 := properties{sms: 40, l2Bytes: 4 << 20}
	if t4.planTwoPassFFT(1<<20, 64).inL2 {
		t.Error("8 MiB transforms stay in a 4 MiB cache")
	}
	if !h100.planTwoPassFFT(1<<16, 1024).inL2 {
		t.Error("512 KiB transforms do not stay in a 50 MiB cache")
	}
}

// fftError returns the RMS error of a batch of transforms, relative to the RMS of the correct result.
func fftError(p device.FFT, source device.Normal) float64 {
	plan := fourier.NewCmplxFFT(int(p.N))
	input := make([]float64, 2*p.N*p.Batch)
	source.Values(input, 0)
	got := make([]float64, len(input))
	must(0, verify.Values(p.Out)(got, 0))
	points := make([]complex128, p.N)
	var errorSquares, squares float64
	for start := 0; start < len(input); start += 2 * len(points) {
		for i := range points {
			points[i] = complex(input[start+2*i], input[start+2*i+1])
		}
		for i, want := range plan.Coefficients(points, points) {
			miss := complex(got[start+2*i], got[start+2*i+1]) - want
			errorSquares += real(miss)*real(miss) + imag(miss)*imag(miss)
			squares += real(want)*real(want) + imag(want)*imag(want)
		}
	}
	return math.Sqrt(errorSquares / squares)
}

func TestGPUFFTIsAccurateAndRepeats(t *testing.T) {
	d := openGPU(t)
	// A plan for few SMs makes a short batch reach every phase, and makes the second pass wait for the first.
	d.sms = 2
	source := device.NewNormal(7, 0, device.F32)
	for n := int64(2); n <= device.MaxFFT; n *= 2 {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			batch := max(3, 100_000/n|1)
			if testing.Short() && n == device.MaxFFT {
				batch = 1
			}
			length := 2 * n * batch
			p := device.FFT{N: n, Batch: batch, In: filledBuffer(t, d, device.F32, length, source), Out: guardedBuffer(t, d, device.F32, length)}
			kernel := solve(t, d, p, device.Tuned)
			got := fftError(p, source)
			allowed := 1.1 * device.F32.Roundoff() * math.Sqrt(math.Log2(float64(n)))
			t.Logf("%s: error %.3g, allowed %.3g", kernel.Variant, got, allowed)
			if !(got <= allowed) {
				t.Errorf("the error is %.3g, over %.3g", got, allowed)
			}

			first := make([]byte, length*device.F32.Size())
			must(0, p.Out.Read(0, first))
			must(0, p.Out.Poison())
			must(0, kernel.Launch())
			second := make([]byte, len(first))
			must(0, p.Out.Read(0, second))
			if !bytes.Equal(first, second) {
				t.Error("a second launch gave other bits")
			}
		})
	}
}
