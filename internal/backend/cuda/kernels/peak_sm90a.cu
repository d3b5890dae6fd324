// Hopper's peak tensor throughput, which mma.sync cannot reach. wgmma cannot take B from registers, so the tiles are in
// shared memory.
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "hopper/wgmma.cuh"
#include "fma_count.cuh"

// peak_wgmma multiplies one k-tile, a slice of A and B that is 128 bytes deep along K, in each iteration. T is how an
// element of Type is stored. fma_count.cuh explains how the result counts the work.
template <Element Type, typename T>
DEVICE void peak_wgmma(double* fma_counts, int64_t slots, int iterations) {
  constexpr int kARows = 64;
  constexpr int kRows = kARows + 256;
  constexpr int kDepth = kSwizzleBytes / sizeof(T);
  constexpr int kStepDepth = kDepth / kStepsPerKTile;
  constexpr int kPerPack = Pack<T>::kCount;
  __shared__ uint8_t unaligned[kRows * kSwizzleBytes + 1024];
  uint8_t* tiles = unaligned + (-shared_address(unaligned) & 1023);
  for (int i = threadIdx.x; i < kRows * kDepth; i += blockDim.x) {
    const int row = i / kDepth;
    const int depth = i % kDepth;
    // An odd step repeats the step before with B negated, so the two cancel. Only the first term, 1·1, remains, and
    // counts the step.
    const int sign = row >= kARows && depth / kStepDepth % 2 ? -1 : 1;
    const int value = depth % kStepDepth == 0 ? 1 : sign * small_integer<T>(i & ~kStepDepth);
    reinterpret_cast<T*>(tiles + swizzled_offset(row, depth / kPerPack))[depth % kPerPack] = T(float(value));
  }
  fence_async_proxy();
  __syncthreads();

  const Descriptor a = KMajor::describe(tiles);
  const Descriptor b = KMajor::describe(tiles + kARows * kSwizzleBytes);
  double steps = 0;
#pragma unroll 1
  for (int left = iterations; left > 0; left -= kRoundIterations<T>) {
    Accumulators acc;
#pragma unroll 1
    for (int i = 0; i < min(left, kRoundIterations<T>); i++) {
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < kStepsPerKTile; step++) {
        WarpgroupMma<Type>::step(acc, a + step * KMajor::kStep, b + step * KMajor::kStep, i > 0 || step > 0);
      }
      wgmma_commit();
      wgmma_wait<1>();
    }
    wgmma_wait<0>();
    acc.compiler_fence();
#pragma unroll
    for (int i = 0; i < 128; i++) {
      steps += acc.at[i];
    }
  }
  write_fma_count(fma_counts, slots, steps * kStepDepth);
}

#define PEAK_WGMMA(name, Type, T)                                                                                    \
  KERNEL __launch_bounds__(2 * kWarpgroupSize, 1) peak_wgmma_##name(double* counts, int64_t slots, int iterations) { \
    peak_wgmma<Type, T>(counts, slots, iterations);                                                                  \
  }
PEAK_WGMMA(tf32, kTF32, float)
PEAK_WGMMA(bf16, kBF16, bf16)
PEAK_WGMMA(f16, kF16, __half)
PEAK_WGMMA(fp8, kE4M3, __nv_fp8_e4m3)
