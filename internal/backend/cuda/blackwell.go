package cuda

import (
	"fmt"
	"math"

	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/device"
)

// BlackwellVariable is the environment variable that, when set to 1, makes an older GPU run the code meant for Blackwell. It is for tests.
const BlackwellVariable = "RIDGELINE_CUDA_AS_BLACKWELL"

// needsVendor reports whether the GPU's tensor cores are measured through cuBLASLt, since we have no kernels that use Blackwell's
// instructions.
func (gpu properties) needsVendor() bool { return gpu.capability >= 100 || gpu.asBlackwell }

// loadNeededCublas loads cuBLASLt for a GPU that needsVendor. Its error explains why this GPU needs the library.
func (gpu properties) loadNeededCublas() error {
	if err := cublas.Load(); err != nil {
		return fmt.Errorf("this cannot be answered for the %s without cuBLASLt, which runs its tensor cores: %w", gpu.model, err)
	}
	return nil
}

// checkArchitecture returns an error if the GPU's architecture rules out an implementation of a problem, or needs a missing library for it.
func (gpu properties) checkArchitecture(problem string, impl device.Impl) error {
	switch problem {
	case groupedName(device.FP8Rowwise), groupedName(device.FP8Block):
		if impl == device.Tuned && !gpu.hopper() {
			return errNeedsHopper(problem)
		}
		if impl == device.Vendor && gpu.capability != 90 {
			return device.Unsupportedf("cuBLASLt has the scales of %s only on Hopper", problem)
		}
	case groupedName(device.MXFP8):
		if impl == device.Tuned && gpu.needsVendor() {
			return gpu.loadNeededCublas()
		}
	case groupedName(device.RecipeBF16), device.GEMM{}.Name():
		if impl == device.Vendor && gpu.needsVendor() {
			return gpu.loadNeededCublas()
		}
	}
	return nil
}

// peakGEMM returns the shape of the GEMM that measures the tensor cores' peak rate.
// M is a multiple of the number of SMs, so that no wave of tiles leaves an SM idle.
// K is so large that summing the result, to verify it, takes only about 2% of the time.
func (gpu properties) peakGEMM(dtype device.DType) device.GEMM {
	const rowsPerSM, columns, rowBytes = 128, 2048, 32 << 10
	return device.GEMM{DType: dtype, M: rowsPerSM * gpu.sms, N: columns, K: rowBytes / dtype.OperandType().Size()}
}

// peakVendor measures the tensor cores' peak rate with cuBLASLt's fastest GEMM.
func peakVendor(b *builder, p device.Peak) device.Kernel {
	b.check(b.loadNeededCublas())
	gemm := b.withCountingOperands(b.peakGEMM(p.DType))
	if b.err != nil {
		return device.Kernel{}
	}
	k := gemmVendor(b, gemm)
	b.check(gemm.C.Poison())
	b.launchCountProduct(p.Counts, gemm.C)
	k.FLOPs = 2 * float64(gemm.M*gemm.N*gemm.K)
	// A GEMM also spends time on loading its operands, so the true peak may be a little higher.
	k.Labels = []string{device.LabelLowerBound}
	return k
}

// withCountingOperands allocates a GEMM's buffers. It fills A and B so that the result shows how many multiply-adds were done. K must
// be a multiple of 16.
func (b *builder) withCountingOperands(p device.GEMM) device.GEMM {
	if b.err != nil {
		return p
	}
	fill := b.part()
	operand := func(rows int64, sign int) device.Buffer {
		matrix := fill.scratch(p.DType.OperandType(), rows*p.K)
		fill.launch("peak_cublas", typedName("fill_operand", matrix), gridFor(b.residentThreads()), matrix, matrix.length, sign)
		return matrix
	}
	p.A = operand(p.M, 1)
	p.B = operand(p.N, -1)
	p.C = fill.scratch(p.DType.OutputType(), p.M*p.N)
	if p.DType == device.FP8 {
		p.ScaleA = fill.scratchFrom([]int32{int32(math.Float32bits(1))})
		p.ScaleB = p.ScaleA
	}
	b.check(fill.run())
	return p
}

// launchCountProduct adds the launch that sums the product of withCountingOperands' matrices into counts of multiply-adds.
func (b *builder) launchCountProduct(counts, product device.Buffer) {
	packs := product.Len() * product.DType().Size() / packBytes
	b.launch("peak_cublas", typedName("count_product", product), gridFor(b.residentThreads()), counts, product, packs)
}
