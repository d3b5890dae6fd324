// Bandwidth ceilings. Every access is volatile assembly, so that the compiler cannot merge the passes.
#include "common.cuh"

template <bool ThroughL1>
DEVICE uint4 load(const uint4* from) {
  uint4 v;
  if constexpr (ThroughL1) {
    asm volatile("ld.global.ca.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from)
                 : "memory");
  } else {
    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from)
                 : "memory");
  }
  return v;
}

DEVICE void store(uint4* to, uint4 v) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory");
}

DEVICE uint32_t word_sum(uint4 v) { return v.x + v.y + v.z + v.w; }

// A block reads tiles of kReadPacks packs to a thread, and adds up their words. The slots that have no block get zeros.
constexpr int kThreads = 256, kReadPacks = 4;

template <bool ThroughL1>
DEVICE void read(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes) {
  constexpr int kTile = kThreads * kReadPacks;
  uint32_t sum = 0;
  for (int64_t first = int64_t(blockIdx.x) * kTile + threadIdx.x; first < packs; first += int64_t(gridDim.x) * kTile) {
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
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

KERNEL stream_read_l1(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes) {
  read<true>(sums, slots, src, packs, passes);
}

KERNEL stream_read(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes) {
  read<false>(sums, slots, src, packs, passes);
}

KERNEL stream_write(uint4* dst, uint32_t word, int64_t packs, int passes) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t i = grid_thread(); i < packs; i += grid_threads()) store(dst + i, {word, word, word, word});
  }
}

KERNEL stream_copy(uint4* dst, const uint4* src, int64_t packs, int passes) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t i = grid_thread(); i < packs; i += grid_threads()) store(dst + i, load<false>(src + i));
  }
}
