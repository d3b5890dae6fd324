package cuda

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"ridgeline/internal/device"
)

// An exactProduct is a GEMM of small integers. Their sums are exact, so a single wrong term shows.
type exactProduct struct {
	device.GEMM
	sums []float64
	// want is the sums, rounded to the output's type.
	want []byte
}

func newExactProduct(t *testing.T, d *Device, s gemmShape) exactProduct {
	random := rand.New(rand.NewPCG(1, 2))
	upload := func(dtype device.DType, values []float64) device.Buffer {
		encoded := make([]byte, int64(len(values))*dtype.Size())
		dtype.Encode(encoded, values)
		b := guardedBuffer(t, d, dtype, int64(len(values)))
		must(0, b.Write(0, encoded))
		return b
	}
	integers := func(count int64) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = float64(random.IntN(5) - 2)
		}
		return values
	}
	a := integers(s.m * s.k)
	b := integers(s.n * s.k)
	p := device.GEMM{
		DType: s.dtype, M: s.m, N: s.n, K: s.k,
		A: upload(s.dtype.OperandType(), a),
		B: upload(s.dtype.OperandType(), b),
		C: guardedBuffer(t, d, s.dtype.OutputType(), s.m*s.n),
	}
	scale := 1.0
	if s.dtype == device.FP8 {
		p.ScaleA = upload(device.F32, []float64{0.25})
		p.ScaleB = upload(device.F32, []float64{3})
		scale = 0.75
	}
	sums := make([]float64, s.m*s.n)
	for i := range s.m * s.n {
		column := b[i%s.n*s.k:]
		for depth, x := range a[i/s.n*s.k:][:s.k] {
			sums[i] += x * column[depth]
		}
		sums[i] *= scale
	}
	want := make([]byte, s.m*s.n*p.C.DType().Size())
	p.C.DType().Encode(want, sums)
	return exactProduct{GEMM: p, sums: sums, want: want}
}

// check runs one plan, and describes the first element that is wrong.
func (p exactProduct) check(d *Device, plan wgmmaPlan, occupancy clusterOccupancy) error {
	b := &builder{Device: d}
	defer b.release()
	b.launchWGMMA(p.GEMM, plan, occupancy)
	must(0, p.C.Poison())
	if err := b.run(); err != nil {
		return err
	}
	got := make([]byte, len(p.want))
	if err := p.C.Read(0, got); err != nil {
		return err
	}
	if bytes.Equal(got, p.want) {
		return nil
	}
	dtype := p.C.DType()
	values := make([]float64, len(p.sums))
	dtype.Decode(values, got)
	for i, sum := range p.sums {
		// PackedSums leaves a fraction in the tensor cores' short accumulators, and so is not exact.
		// What it loses is under half of the least term, 0.75.
		packed := p.DType == device.FP8 && math.Abs(values[i]-sum) < dtype.Roundoff()*math.Abs(sum)+0.3
		if values[i] != dtype.Round(sum) && !packed {
			return fmt.Errorf("row %d, column %d: got %v, want %v", int64(i)/p.N, int64(i)%p.N, values[i], sum)
		}
	}
	return nil
}

func TestGPUEveryWGMMAPlan(t *testing.T) {
	d := openGPU(t)
	if !d.hopper() {
		t.Skip("needs the Hopper kernels")
	}
	shapes := [][3]int64{{24, 264, 3600}, {300, 520, 1040}, {257, 1001, 77}, {1, 8, 16}, {130, 7, 1101}}
	// One plan in so many is run: of those that split the depth, and of the others.
	splitStride := 19
	wholeStride := 3
	if testing.Short() {
		shapes = [][3]int64{{20, 72, 1040}, {136, 280, 144}, {67, 35, 301}}
		splitStride = 229
		wholeStride = 67
	}
	for _, dtype := range wgmmaTypes {
		occupancy := must(d.wgmmaOccupancy(dtype))
		wholeGPU := occupancy
		// With few clusters, each persistent block computes many tiles.
		occupancy[1] = 3
		occupancy[2] = 2
		occupancy[4] = min(occupancy[4], 2)
		occupancy[8] = min(occupancy[8], 1)
		for _, sides := range shapes {
			t.Run(fmt.Sprint(dtype, sides), func(t *testing.T) {
				s := gemmShape{dtype: dtype, m: sides[0], n: sides[1], k: sides[2]}
				p := newExactProduct(t, d, s)
				random := rand.New(rand.NewPCG(uint64(s.k), uint64(dtype.Size())))
				failures := 0
				for _, plan := range wgmmaPlans(s, wholeGPU) {
					stride := wholeStride
					if plan.splits > 1 {
						stride = splitStride
					}
					if random.IntN(stride) != 0 {
						continue
					}
					if err := p.check(d, plan, occupancy); err != nil {
						t.Errorf("%+v: %v", plan, err)
						failures++
					}
					if failures == 4 {
						return
					}
				}
			})
		}
	}
}
