// How a compute ceiling proves its work.
//
// Operands are small random integers, because zeros and ones would draw less power than real data. The random parts
// of each two steps cancel exactly, and leave a count of the steps in the accumulator.
#pragma once

#include "common.cuh"

// small_integer is in [-127, 127], so that bf16 holds it and sums of its products stay exact in f32.
DEVICE int small_integer(uint32_t seed) {
  seed *= 0x9e3779b1u;
  seed = (seed ^ seed >> 15) * 0x85ebca6bu;
  return int((seed >> 16) % 255) - 127;
}

// write_tally stores this thread's count, and zeros in the slots that the grid has no thread for.
DEVICE void write_tally(double* tally, int64_t slots, double multiply_adds) {
  for (int64_t i = grid_thread(); i < slots; i += grid_threads()) tally[i] = i == grid_thread() ? multiply_adds : 0;
}
