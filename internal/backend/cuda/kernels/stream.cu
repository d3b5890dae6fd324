// Peak memory bandwidth: read, write and copy. A "pack" is 16 bytes.
//
// Each pass over the buffer starts pass_offset packs after the last. That is always 0, but the assembler cannot know
// it, and so cannot merge the passes' accesses into one. Neither `volatile` nor checking the result would prevent that.
#include "common.cuh"

template <bool ThroughL1>
DEVICE uint4 load(const uint4* from) {
  return ThroughL1 ? __ldca(from) : __ldcg(from);
}

DEVICE uint32_t word_sum(uint4 v) { return v.x + v.y + v.z + v.w; }

constexpr int kThreads = 256;
constexpr int kReadPacks = 4;

// read sums the words of src into sums[block], and zeroes the slots beyond the grid's blocks. A thread loads kReadPacks
// packs at a time.
template <bool ThroughL1>
DEVICE void read(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes, int pass_offset) {
  constexpr int kTile = kThreads * kReadPacks;
  uint32_t sum = 0;
  for (int64_t first = int64_t(blockIdx.x) * kTile + threadIdx.x; first < packs; first += int64_t(gridDim.x) * kTile) {
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
      uint4 loaded[kReadPacks] = {};
#pragma unroll
      for (int i = 0; i < kReadPacks; i++) {
        if (first + i * kThreads < packs) {
          loaded[i] = load<ThroughL1>(src + first + i * kThreads);
        }
      }
#pragma unroll
      for (int i = 0; i < kReadPacks; i++) {
        sum += word_sum(loaded[i]);
      }
      src += pass_offset;
    }
  }
  __shared__ uint32_t warp_sums[kThreads / kWarpSize];
  sum = warp_reduce_sum(sum);
  if (threadIdx.x % kWarpSize == 0) {
    warp_sums[threadIdx.x / kWarpSize] = sum;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < kThreads / kWarpSize; warp++) {
      sum += warp_sums[warp];
    }
    sums[blockIdx.x] = sum;
  }
  for (int64_t i = gridDim.x + global_thread_id(); i < slots; i += grid_thread_count()) {
    sums[i] = 0;
  }
}

KERNEL stream_read_l1(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes, int pass_offset) {
  read<true>(sums, slots, src, packs, passes, pass_offset);
}

KERNEL stream_read(uint32_t* sums, int64_t slots, const uint4* src, int64_t packs, int passes, int pass_offset) {
  read<false>(sums, slots, src, packs, passes, pass_offset);
}

KERNEL stream_write(uint4* dst, uint32_t word, int64_t packs, int passes, int pass_offset) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t i = global_thread_id(); i < packs; i += grid_thread_count()) {
      dst[i] = {word, word, word, word};
    }
    dst += pass_offset;
  }
}

// stream_copy keeps two packs in flight per thread.
KERNEL stream_copy(uint4* dst, const uint4* src, int64_t packs, int passes, int pass_offset) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t i = int64_t(blockIdx.x) * 2 * kThreads + threadIdx.x; i < packs; i += 2 * grid_thread_count()) {
      const bool has_second = i + kThreads < packs;
      const uint4 first = load<false>(src + i);
      const uint4 second = has_second ? load<false>(src + i + kThreads) : uint4{};
      dst[i] = first;
      if (has_second) {
        dst[i + kThreads] = second;
      }
    }
    dst += pass_offset;
    src += pass_offset;
  }
}
