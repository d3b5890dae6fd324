// FP8 sums whose scales are the same all along the depth: keeping them accurate, and scaling them at the end.
#pragma once

#include "epilogue.cuh"

// Carries let the tensor cores go on adding to a tile's 128 registers, where a second set would not fit. Every so often, the
// top 16 bits of each running total move into 64 more. The accumulator keeps the exact remainder, and so is small again.
struct Carries {
  uint32_t pairs[64] = {};

  // The odd one's value is the whole word. What the even one adds to its mantissa is taken off the remainder.
  static DEVICE float even(uint32_t pair) { return __uint_as_float(pair << 16); }
  static DEVICE float odd(uint32_t pair) { return __uint_as_float(pair); }

  DEVICE float2 total(const Sums& sums, int i) const { return {sums.at[2 * i] + even(pairs[i]), sums.at[2 * i + 1] + odd(pairs[i])}; }

  DEVICE void take_from(Sums& sums) {
#pragma unroll
    for (int i = 0; i < 64; i++) {
      const float2 whole = total(sums, i);
      pairs[i] = __byte_perm(__float_as_uint(whole.x), __float_as_uint(whole.y), 0x7632);
      // This is even() spelt another way, or the compiler would keep it for next time, in registers that there is no room for.
      sums.at[2 * i] = whole.x - __uint_as_float(__float_as_uint(whole.x) & 0xffff0000), sums.at[2 * i + 1] = whole.y - odd(pairs[i]);
    }
    sums.settle();
  }

  // rounded is as Rounded gives.
  DEVICE uint2 rounded(const Sums& sums, int j) const { return {Rounded::pair(total(sums, 2 * j)), Rounded::pair(total(sums, 2 * j + 1))}; }
};

// multiply_carrying carries every stride slabs. The warpgroups do so at different times, so that one has the tensor cores meanwhile.
DEVICE void multiply_carrying(Consumer& consumer, Sums& sums, Carries& carries, int slabs, int stride) {
  int run = slabs <= stride || consumer.warp < 4 ? stride : stride / 2;
#pragma unroll 1
  for (int done = 0;; run = stride) {
    consumer.multiply<FP8Multiplier, 0>(sums, min(run, slabs - done), done > 0, [](int) {});
    if (done += run; done >= slabs) return;
    carries.take_from(sums);
  }
}

// VectorScales are powers of two, one for each row and each column, so they can be applied exactly after rounding.
// A warp fetches them before its main loop, and holds the columns' among its lanes.
struct VectorScales {
  uint32_t rows[2], columns[4];

  // Indices past an edge are brought back, since those sums are never stored. The columns are even in number.
  DEVICE VectorScales(const uint16_t* of_rows, int row, int row_end, const uint16_t* of_columns, int column, int column_end) {
    const int lane = threadIdx.x % kWarp;
#pragma unroll
    for (int i = 0; i < 2; i++) rows[i] = __ldg(of_rows + min(row + lane / 4 + 8 * i, row_end - 1));
#pragma unroll
    for (int i = 0; i < 4; i++) {
      columns[i] = __ldg(reinterpret_cast<const uint32_t*>(of_columns + min(column + 2 * (lane + i * kWarp), column_end - 2)));
    }
  }

  static DEVICE uint32_t times(uint32_t a, uint32_t b) {
    uint32_t product;
    asm("mul.rn.bf16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
    return product;
  }

  DEVICE uint2 apply(uint2 rounded, int j) const {
    const uint32_t column = __shfl_sync(kAllLanes, columns[j / 8], j % 8 * 4 + threadIdx.x % 4);
    return {times(times(rounded.x, rows[0] * 0x10001), column), times(times(rounded.y, rows[1] * 0x10001), column)};
  }
};
