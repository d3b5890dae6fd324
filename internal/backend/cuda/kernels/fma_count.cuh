// How a peak-throughput kernel proves that it did its work.
//
// WarpFragments are small random integers, because zeros and ones would draw less power than real data. The random
// parts of each pair of steps cancel exactly, and leave a count of the steps in the accumulator.
#pragma once

#include "common.cuh"

// small_integer hashes a seed to [-127, 127], so that bf16 holds it and sums of its products stay exact in f32.
DEVICE int small_integer(uint32_t seed) {
  seed *= 0x9e3779b1u;
  seed = (seed ^ (seed >> 15)) * 0x85ebca6bu;
  return int((seed >> 16) % 255) - 127;
}

// write_fma_count stores this thread's count of multiply-adds, and zeroes the slots beyond the grid's threads.
DEVICE void write_fma_count(double* fma_counts, int64_t slots, double multiply_adds) {
  for (int64_t i = global_thread_id(); i < slots; i += grid_thread_count()) {
    fma_counts[i] = i == global_thread_id() ? multiply_adds : 0;
  }
}
