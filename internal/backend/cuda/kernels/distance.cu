// The kernels of the distance suite, which measures each level of memory: pointer chasing for latency, strided reads
// for coalescing, and reads of shared memory for bank conflicts.
#include "common.cuh"

// These mirror device.LineBytes (in words), device.StridedSpacing, device.Banks and device.SharedWords.
constexpr int kLineWords = 32;
constexpr int kSpacing = 32;
constexpr int kBanks = 32;
constexpr int kSharedWords = 2048;

// walk chases pointers through `chain`, in one block. Each word of the chain is the index of the next. Each of the
// `cursors` takes `steps` steps from its entry in `positions`. A launch starts with an empty L1, so the kernel first
// reads warm_lines cache lines, which the host sets for a chain that fits there.
KERNEL walk(uint32_t* positions, int64_t cursors, const uint32_t* chain, int warm_lines, int steps) {
  uint32_t link_bits = 0;
  for (int line = threadIdx.x; line < warm_lines; line += blockDim.x) {
    link_bits |= __ldca(chain + line * kLineWords);
  }
  // No valid link is odd. This test keeps the compiler from dropping the loads, and stops a chase that would leave the
  // chain.
  if (link_bits & 1) {
    positions[0] = link_bits;
  }
  __syncthreads();
  for (int64_t cursor = threadIdx.x; cursor < cursors; cursor += blockDim.x) {
    uint32_t link = positions[cursor];
    if (link & 1) {
      continue;
    }
#pragma unroll 16
    for (int step = 0; step < steps; step++) {
      link = __ldca(chain + link);
    }
    positions[cursor] = link;
  }
}

// walk_shared chases pointers through a copy of the chain in shared memory. The copy's links are byte offsets, so that
// a step is a single load.
KERNEL walk_shared(uint32_t* positions, int64_t cursors, const uint32_t* chain, int lines, int steps) {
  __shared__ uint32_t shared_copy[kSharedWords];
  for (int line = threadIdx.x; line < lines; line += blockDim.x) {
    shared_copy[line * kLineWords] = 4 * chain[line * kLineWords];
  }
  __syncthreads();
  for (int64_t cursor = threadIdx.x; cursor < cursors; cursor += blockDim.x) {
    uint32_t offset = 4 * positions[cursor];
#pragma unroll 16
    for (int step = 0; step < steps; step++) {
      offset = *reinterpret_cast<const uint32_t*>(reinterpret_cast<const char*>(shared_copy) + offset);
    }
    positions[cursor] = offset / 4;
  }
}

// strided_read reads `count` words in each pass, with neighbouring threads `stride` words apart. A thread keeps
// kInFlight loads in flight.
KERNEL strided_read(uint32_t* sums, const uint32_t* src, int64_t count, int64_t stride, int passes) {
  constexpr int kInFlight = 4;
  const int64_t gap = grid_thread_count() * stride;
  const int64_t end = count * stride;
  uint32_t sum = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t first = global_thread_id() * stride; first < end; first += kInFlight * gap) {
      uint32_t loaded[kInFlight] = {};
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        if (first + i * gap < end) {
          loaded[i] = __ldcg(src + first + i * gap);
        }
      }
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        sum += loaded[i];
      }
    }
    src += kSpacing;
  }
  sums[global_thread_id()] = sum;
}

// shared_read reads shared memory with `ways`-way bank conflicts, at the words of device.SharedRead.Word. pass_offset
// is always 0: stream.cu explains why.
KERNEL shared_read(uint32_t* sums, const uint32_t* src, int ways, int passes, int pass_offset) {
  __shared__ uint32_t shared_copy[kSharedWords];
  for (int i = threadIdx.x; i < kSharedWords; i += blockDim.x) {
    shared_copy[i] = src[i];
  }
  __syncthreads();
  uint32_t sum = 0;
  int first = threadIdx.x % kBanks * ways;
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll
    for (int read = 0; read < kBanks; read++) {
      sum += shared_copy[first + read * kBanks];
    }
    first += pass_offset;
  }
  sums[global_thread_id()] = sum;
}
