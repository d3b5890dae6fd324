// FP8 accumulation where the scales are constant along K: keeping the sums accurate, and scaling them at the end.
#pragma once

#include "epilogue.cuh"

// PromotedSums makes up for the low precision of FP8 accumulation, where a second set of 128 f32 registers would not
// fit. Periodically, the top 16 bits of each running total move into these 64 registers. The accumulator keeps the
// exact remainder, and so is small again.
struct PromotedSums {
  uint32_t pairs[64] = {};

  // even and odd unpack a pair. odd takes the whole word, and promote subtracts from the remainder what the even half
  // adds to its mantissa.
  static DEVICE float even(uint32_t pair) { return __uint_as_float(pair << 16); }
  static DEVICE float odd(uint32_t pair) { return __uint_as_float(pair); }

  DEVICE float2 total(const Accumulators& acc, int i) const {
    return {acc.at[2 * i] + even(pairs[i]), acc.at[2 * i + 1] + odd(pairs[i])};
  }

  DEVICE void promote(Accumulators& acc) {
#pragma unroll
    for (int i = 0; i < 64; i++) {
      const float2 sum = total(acc, i);
      pairs[i] = __byte_perm(__float_as_uint(sum.x), __float_as_uint(sum.y), 0x7632);
      // The mask computes even(pairs[i]) in another way. Otherwise the compiler would keep that value for the next
      // call, in registers that there is no room for.
      acc.at[2 * i] = sum.x - __uint_as_float(__float_as_uint(sum.x) & 0xffff0000);
      acc.at[2 * i + 1] = sum.y - odd(pairs[i]);
    }
    acc.compiler_fence();
  }

  // rounded returns element j of the totals, in RoundedTile's layout.
  DEVICE uint2 rounded(const Accumulators& acc, int j) const {
    return {RoundedTile::pair(total(acc, 2 * j)), RoundedTile::pair(total(acc, 2 * j + 1))};
  }
};

// multiply_promoting multiplies a tile, and promotes every `interval` k-tiles. The two warpgroups are staggered by half
// an interval, so that one uses the tensor cores while the other promotes.
DEVICE void multiply_promoting(Consumer& consumer, Accumulators& acc, PromotedSums& promoted, int k_tiles,
                               int interval) {
  int batch = k_tiles <= interval || consumer.warp < 4 ? interval : interval / 2;
  int done = 0;
#pragma unroll 1
  while (true) {
    consumer.multiply<FP8Mma, 0>(acc, min(batch, k_tiles - done), done > 0, [](int) {});
    done += batch;
    if (done >= k_tiles) {
      return;
    }
    promoted.promote(acc);
    batch = interval;
  }
}

// VectorScales has one bf16 scale per row and one per column. They are powers of two, so they apply exactly after
// rounding. A warp loads them before its main loop, with the columns' scales spread over its lanes.
struct VectorScales {
  uint32_t rows[2];
  uint32_t columns[4];

  // Indices past an edge are clamped, since those outputs are never stored. The number of columns must be even.
  DEVICE VectorScales(const uint16_t* row_scales, int row, int row_end, const uint16_t* column_scales, int column,
                      int column_end) {
    const int lane = threadIdx.x % kWarpSize;
#pragma unroll
    for (int i = 0; i < 2; i++) {
      rows[i] = __ldg(row_scales + min(row + lane / 4 + 8 * i, row_end - 1));
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int index = min(column + 2 * (lane + i * kWarpSize), column_end - 2);
      columns[i] = __ldg(reinterpret_cast<const uint32_t*>(column_scales + index));
    }
  }

  static DEVICE uint32_t multiply_bf16x2(uint32_t a, uint32_t b) {
    uint32_t product;
    asm("mul.rn.bf16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
    return product;
  }

  DEVICE uint2 apply(uint2 rounded, int j) const {
    const uint32_t column = __shfl_sync(kFullWarpMask, columns[j / 8], j % 8 * 4 + threadIdx.x % 4);
    // Multiplying by 0x10001 copies a row's scale to both halves of a pair.
    const uint32_t upper = multiply_bf16x2(multiply_bf16x2(rounded.x, rows[0] * 0x10001), column);
    const uint32_t lower = multiply_bf16x2(multiply_bf16x2(rounded.y, rows[1] * 0x10001), column);
    return {upper, lower};
  }
};
