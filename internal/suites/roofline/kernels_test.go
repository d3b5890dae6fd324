package roofline

import (
	"math"
	"slices"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
)

// awkwardSizes has requests whose sizes are at and around the edges of vectors, tiles and blocks.
var awkwardSizes = []Request{
	{Kernels: []string{"triad"}, Sizes: []int64{1, 2, 3, 5, 255, 1021, 1024, 1025, 8192, 100_003}},
	{Kernels: []string{"gemv"}, Sizes: []int64{1, 2, 3, 4, 31, 64, 127, 257, 520, 1024, 1031},
		Shapes: [][2]int64{{1, 100_003}, {100_003, 1}, {3, 262_144}, {5000, 128}, {7, 4100}, {1001, 12}}},
	{Kernels: []string{"gemm"}, Sizes: []int64{1, 2, 7, 8, 24, 64, 127, 128, 136, 257, 520}},
	{Kernels: []string{"spmv"}, Sizes: []int64{1, 2, 26, 27, 28, 257, 4099, 50_021}},
	{Kernels: []string{"spmv"}, Matrix: ragged(0, 0, 0), MatrixName: "empty"},
	{Kernels: []string{"spmv"}, Matrix: ragged(0, 1, 0, 2048, 2047, 2049, 0, 0, 9000, 33, 1500, 3, 2, 70, 70, 70, 0), MatrixName: "ragged"},
	{Kernels: []string{"spmv"}, Matrix: ragged(append(make([]int, 700), 40, 1, 900)...), MatrixName: "hollow"},
}

// ragged returns a sparse matrix with rows of the given lengths.
func ragged(lengths ...int) *device.CSR {
	m := &device.CSR{Rows: int64(len(lengths)), Cols: 10_007, RowStart: []int32{0}}
	for row, length := range lengths {
		for k := range length {
			m.Columns = append(m.Columns, int32(row+k))
			m.Values = append(m.Values, math.Sin(float64(len(m.Values)+1)))
		}
		m.RowStart = append(m.RowStart, int32(len(m.Values)))
	}
	return m
}

func testEveryKernel(t *testing.T, d device.Device, impls []device.Impl) {
	for _, r := range awkwardSizes {
		r.Impls = impls
		_, cases := casesOf(t, r, targetOf(d))
		for _, c := range cases {
			expectRight(t, d, c)
		}
	}
	for n := int64(2); n <= device.MaxFFT; n *= 2 {
		_, cases := casesOf(t, Request{Kernels: []string{"fft"}, Impls: impls, Sizes: []int64{n}}, targetOf(d))
		// An odd batch leaves the last block part empty.
		cases[0].Batch = 20_000/n | 1
		expectRight(t, d, cases[0])
	}
}

func testEveryCeiling(t *testing.T, d device.Device) {
	ceilings, _ := casesOf(t, Request{Preset: suite.Quick}, targetOf(d))
	if len(ceilings) < 5 {
		t.Errorf("only %d ceilings", len(ceilings))
	}
	if d.Info().Class == device.ClassGPU {
		ofEveryType, _ := casesOf(t, Request{Kernels: []string{"gemm"}}, targetOf(d))
		ceilings = append(ceilings, slices.DeleteFunc(ofEveryType, func(c Case) bool { return c.Ceiling.Regime != results.Burst })...)
	}
	for _, c := range ceilings {
		expectRight(t, d, c)
	}
}

func TestCPUKernelsAtAwkwardSizes(t *testing.T) {
	testEveryKernel(t, openCPU(t), []device.Impl{device.Baseline, device.Tuned})
}

func TestCPUCeilings(t *testing.T) { testEveryCeiling(t, openCPU(t)) }

func TestGPUKernelsAtAwkwardSizes(t *testing.T) {
	testEveryKernel(t, openGPU(t), []device.Impl{device.Baseline, device.Tuned})
}

func TestGPUVendorAtAwkwardSizes(t *testing.T) {
	d := openGPU(t)
	for _, kernel := range KernelNames() {
		cudatest.SkipWithout(t, d.Supports(kernel, device.F32, device.Vendor))
	}
	testEveryKernel(t, d, []device.Impl{device.Vendor})
}

func TestGPUCeilings(t *testing.T) { testEveryCeiling(t, openGPU(t)) }

// The size is large enough that each block of a persistent kernel computes several tiles.
func TestGPUGEMMOverManyTiles(t *testing.T) {
	d := openGPU(t)
	_, cases := casesOf(t, Request{Kernels: []string{"gemm"}, Impls: []device.Impl{device.Tuned}, Sizes: []int64{3400}}, targetOf(d))
	for _, c := range cases {
		expectRight(t, d, c)
	}
}
