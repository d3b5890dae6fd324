// Copies one row to several destinations, with a whole block, so that it is read only once.
#pragma once

#include "arguments.cuh"

// A Destination is where a row and its scales go. One with a null row is skipped.
struct Destination {
  uint4* row;
  float* scales;
};

// broadcast_row copies a row and its scales to destination_of(i), for each i < count. count is at most kThreads, and
// there is at most one scale per eight packs, rounded up. The destinations are computed while the first loads are in
// flight.
template <typename DestinationOf>
DEVICE void broadcast_row(const void* row, int packs, const float* scales, int scale_count, int count,
                          DestinationOf destination_of) {
  constexpr int kInFlight = 4;
  __shared__ Destination destinations[kThreads];
  for (int pass = 0; pass * kInFlight * kThreads < packs; ++pass) {
    const int first = pass * kInFlight * kThreads + threadIdx.x;
    const int scale_index = pass * kThreads + threadIdx.x;
    uint4 loaded[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * kThreads < packs) {
        loaded[i] = static_cast<const uint4*>(row)[first + i * kThreads];
      }
    }
    const float scale = scale_index < scale_count ? scales[scale_index] : 0.f;
    if (pass == 0) {
      if (int(threadIdx.x) < count) {
        destinations[threadIdx.x] = destination_of(int(threadIdx.x));
      }
      __syncthreads();
    }
    for (int which = 0; which < count; ++which) {
      const Destination to = destinations[which];
      if (!to.row) {
        continue;
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i * kThreads < packs) {
          to.row[first + i * kThreads] = loaded[i];
        }
      }
      if (scale_index < scale_count) {
        to.scales[scale_index] = scale;
      }
    }
  }
  __syncthreads();
}
