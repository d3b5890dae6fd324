// How a peak-throughput kernel proves that it did its work.
//
// Operands are small random integers, because zeros and ones would draw less power than real data. The random
// parts of each pair of steps cancel exactly, and leave a count of the steps in the accumulator.
#pragma once

#include "common.cuh"

// small_integer hashes a seed to an integer that T holds, and whose products add up exactly: at most 7 in size for FP8,
// and otherwise 127.
template <typename T>
DEVICE int small_integer(uint32_t seed) {
  constexpr int kLargest = sizeof(T) == 1 ? 7 : 127;
  seed *= 0x9e3779b1u;
  seed = (seed ^ (seed >> 15)) * 0x85ebca6bu;
  return int((seed >> 16) % (2 * kLargest + 1)) - kLargest;
}

// kRoundIterations is how many iterations an accumulator counts before it is read and reset. FP8's tensor cores keep
// only about 14 bits of a sum.
template <typename T>
constexpr int kRoundIterations = sizeof(T) == 1 ? 512 : 1 << 30;

// write_fma_count stores this thread's count of multiply-adds, and zeroes the slots beyond the grid's threads.
DEVICE void write_fma_count(double* fma_counts, int64_t slots, double multiply_adds) {
  for (int64_t i = global_thread_id(); i < slots; i += grid_thread_count()) {
    fma_counts[i] = i == global_thread_id() ? multiply_adds : 0;
  }
}
