// Hopper's bf16 ceiling, which mma.sync cannot reach. wgmma takes no B from registers, so the tiles sit in shared memory.
#include "hopper/wgmma.cuh"
#include "tally.cuh"

KERNEL __launch_bounds__(2 * kWarpgroup, 1) peak_wgmma_bf16(double* tally, int64_t slots, int iterations) {
  constexpr int kARows = 64, kRows = kARows + 256, kDepth = 64;
  __shared__ uint8_t unaligned[kRows * kSwizzleBytes + 1024];
  uint8_t* tiles = unaligned + (-shared_address(unaligned) & 1023);
  for (int i = threadIdx.x; i < kRows * kDepth; i += blockDim.x) {
    const int row = i / kDepth, depth = i % kDepth;
    // Odd steps repeat the step before with B negated, but for the first term, which counts.
    const int sign = row >= kARows && depth / 16 % 2 ? -1 : 1;
    const int value = depth % 16 == 0 ? 1 : sign * small_integer(i & ~16);
    reinterpret_cast<bf16*>(tiles + swizzled_offset(row, depth / 8))[depth % 8] = bf16(float(value));
  }
  publish_shared();
  __syncthreads();

  const uint64_t a = AlongDepth::describe(tiles), b = AlongDepth::describe(tiles + kARows * kSwizzleBytes);
  Sums sums;
#pragma unroll 1
  for (int i = 0; i < iterations; i++) {
    wgmma_begin();
#pragma unroll
    for (int step = 0; step < kDepth / 16; step++) {
      BF16Multiplier<AlongDepth, AlongDepth>::step(sums, a + step * AlongDepth::kStep, b + step * AlongDepth::kStep, i > 0 || step > 0);
    }
    wgmma_commit();
    wgmma_await<1>();
  }
  wgmma_await<0>();
  sums.settle();
  double steps = 0;
#pragma unroll
  for (int i = 0; i < 128; i++) steps += sums.at[i];
  write_tally(tally, slots, steps * 16);
}
