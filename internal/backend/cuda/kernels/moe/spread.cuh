// Copying one row to several places, by a whole block, so that it is read once.
#pragma once

#include "layer.cuh"

// A Target with no row is left out.
struct Target {
  uint4* row;
  float* scales;
};

// spread copies a row and its scales to the targets that choose(i) gives, for i under count, which is at most kThreads.
// It chooses while its first loads are in flight. There is at most one scale for every eight packs, rounded up.
template <typename Choose>
DEVICE void spread(const void* row, int packs, const float* scales, int scale_count, int count, Choose choose) {
  constexpr int kAhead = 4;
  __shared__ Target targets[kThreads];
  for (int pass = 0; pass * kAhead * kThreads < packs; ++pass) {
    const int first = pass * kAhead * kThreads + threadIdx.x, scale_index = pass * kThreads + threadIdx.x;
    uint4 held[kAhead] = {};
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      if (first + i * kThreads < packs) held[i] = static_cast<const uint4*>(row)[first + i * kThreads];
    }
    const float scale = scale_index < scale_count ? scales[scale_index] : 0.f;
    if (pass == 0) {
      if (int(threadIdx.x) < count) targets[threadIdx.x] = choose(int(threadIdx.x));
      __syncthreads();
    }
    for (int which = 0; which < count; ++which) {
      const Target to = targets[which];
      if (!to.row) continue;
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        if (first + i * kThreads < packs) to.row[first + i * kThreads] = held[i];
      }
      if (scale_index < scale_count) to.scales[scale_index] = scale;
    }
  }
  __syncthreads();
}
