// Bandwidth ceilings.
//
// Each pass starts `drift` packs on from the last. That is always 0, but the assembler cannot know it, and so cannot do
// one pass's accesses for all of them. Neither `volatile` nor the result's check would stop that.
#include "common.cuh"

template <bool ThroughL1>
DEVICE uint4 load(const uint4* from) {
  return ThroughL1 ? __ldca(from) : __ldcg(from);
}

DEVICE uint32_t word_sum(uint4 v) { return v.x + v.y + v.z + v.w; }

// A block reads tiles of kReadPacks packs to a thread, and adds up their words. The slots that have no block get zeros.
constexpr int kThreads = 256, kReadPacks = 4;

template <bool ThroughL1>
DEVICE void read(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes, int drift) {
  constexpr int kTile = kThreads * kReadPacks;
  uint32_t sum = 0;
  for (int64_t first = int64_t(blockIdx.x) * kTile + threadIdx.x; first < packs; first += int64_t(gridDim.x) * kTile) {
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++, src += drift) {
      uint4 held[kReadPacks] = {};
#pragma unroll
      for (int i = 0; i < kReadPacks; i++) {
        if (first + i * kThreads < packs) held[i] = load<ThroughL1>(src + first + i * kThreads);
      }
#pragma unroll
      for (int i = 0; i < kReadPacks; i++) sum += word_sum(held[i]);
    }
  }
  __shared__ uint32_t warp_sums[kThreads / kWarp];
  sum = lane_sum(sum);
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < kThreads / kWarp; warp++) sum += warp_sums[warp];
    sums[blockIdx.x] = sum;
  }
  for (int64_t i = gridDim.x + grid_thread(); i < slots; i += grid_threads()) sums[i] = 0;
}

KERNEL stream_read_l1(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes, int drift) {
  read<true>(sums, slots, src, packs, passes, drift);
}

KERNEL stream_read(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes, int drift) {
  read<false>(sums, slots, src, packs, passes, drift);
}

KERNEL stream_write(uint4* dst, uint32_t word, int64_t packs, int passes, int drift) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++, dst += drift) {
#pragma unroll 1
    for (int64_t i = grid_thread(); i < packs; i += grid_threads()) dst[i] = {word, word, word, word};
  }
}

// A thread keeps two packs in flight.
KERNEL stream_copy(uint4* dst, const uint4* src, int64_t packs, int passes, int drift) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++, dst += drift, src += drift) {
#pragma unroll 1
    for (int64_t i = int64_t(blockIdx.x) * 2 * kThreads + threadIdx.x; i < packs; i += 2 * grid_threads()) {
      const bool both = i + kThreads < packs;
      const uint4 first = load<false>(src + i), second = both ? load<false>(src + i + kThreads) : uint4{};
      dst[i] = first;
      if (both) dst[i + kThreads] = second;
    }
  }
}
