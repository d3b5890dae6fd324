// The probes of distance: a dependent walk, strided reads, and reads of shared memory.
#include "common.cuh"

// These are op.LineBytes in words, op.StridedSpacing, op.Banks and op.SharedWords.
constexpr int kLineWords = 32, kSpacing = 32, kBanks = 32, kSharedWords = 2048;

// One block walks. A launch starts with an empty L1, so it first reads the lines of a chain that could stay there.
KERNEL walk(uint32_t* at, int64_t walkers, const uint32_t* chain, int warm_lines, int steps) {
  uint32_t seen = 0;
  for (int line = threadIdx.x; line < warm_lines; line += blockDim.x) seen |= __ldca(chain + line * kLineWords);
  // No link is odd. The test keeps the loads, and stops a walk that would leave the chain.
  if (seen & 1) at[0] = seen;
  __syncthreads();
  for (int64_t walker = threadIdx.x; walker < walkers; walker += blockDim.x) {
    uint32_t link = at[walker];
    if (link & 1) continue;
#pragma unroll 16
    for (int step = 0; step < steps; step++) link = __ldca(chain + link);
    at[walker] = link;
  }
}

// The copy's links are offsets in bytes, so that a step is a load and nothing else.
KERNEL walk_shared(uint32_t* at, int64_t walkers, const uint32_t* chain, int lines, int steps) {
  __shared__ uint32_t copy[kSharedWords];
  for (int line = threadIdx.x; line < lines; line += blockDim.x) copy[line * kLineWords] = 4 * chain[line * kLineWords];
  __syncthreads();
  for (int64_t walker = threadIdx.x; walker < walkers; walker += blockDim.x) {
    uint32_t offset = 4 * at[walker];
#pragma unroll 16
    for (int step = 0; step < steps; step++) offset = *reinterpret_cast<const uint32_t*>(reinterpret_cast<const char*>(copy) + offset);
    at[walker] = offset / 4;
  }
}

// Neighbouring threads read words that are `stride` apart, `count` of them in each pass. A thread keeps kInFlight loads going.
KERNEL strided_read(uint32_t* sums, const uint32_t* src, int64_t count, int64_t stride, int passes) {
  constexpr int kInFlight = 4;
  const int64_t gap = grid_threads() * stride, end = count * stride;
  uint32_t sum = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++, src += kSpacing) {
#pragma unroll 1
    for (int64_t first = grid_thread() * stride; first < end; first += kInFlight * gap) {
      uint32_t held[kInFlight] = {};
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        if (first + i * gap < end) held[i] = __ldcg(src + first + i * gap);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; i++) sum += held[i];
    }
  }
  sums[grid_thread()] = sum;
}

// The reads are op.SharedRead.Word's. For `drift`, see stream.cu.
KERNEL shared_read(uint32_t* sums, const uint32_t* src, int ways, int passes, int drift) {
  __shared__ uint32_t copy[kSharedWords];
  for (int i = threadIdx.x; i < kSharedWords; i += blockDim.x) copy[i] = src[i];
  __syncthreads();
  uint32_t sum = 0;
  int first = threadIdx.x % kBanks * ways;
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++, first += drift) {
#pragma unroll
    for (int read = 0; read < kBanks; read++) sum += copy[first + read * kBanks];
  }
  sums[grid_thread()] = sum;
}
