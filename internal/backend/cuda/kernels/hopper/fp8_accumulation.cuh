// FP8 accumulation where the scales are constant along K: keeping the sums accurate, and scaling them at the end.
#pragma once

#include "epilogue.cuh"

// The tensor cores sum FP8 products with few bits, so their sums are promoted to f32 every k-tile or few. Up to
// kMaxSeparateColumns, they go to a second set of registers.
constexpr int kMaxSeparateColumns = 192;

// PackedSums is for tiles so wide that a second set would not fit. The top 16 bits of each running total move into half
// as many registers. The accumulator keeps the exact remainder, and so is small again.
template <int Columns>
struct PackedSums {
  uint32_t pairs[Columns / 4] = {};

  // even and odd unpack a pair. odd takes the whole word, and promote subtracts from the remainder what the even half
  // adds to its mantissa.
  static DEVICE float even(uint32_t pair) { return __uint_as_float(pair << 16); }
  static DEVICE float odd(uint32_t pair) { return __uint_as_float(pair); }

  // total returns the whole of accumulators 2i and 2i + 1.
  DEVICE float2 total(const AccumulatorsOf<Columns>& acc, int i) const {
    return {acc.at[2 * i] + even(pairs[i]), acc.at[2 * i + 1] + odd(pairs[i])};
  }

  DEVICE void promote(AccumulatorsOf<Columns>& acc) {
#pragma unroll
    for (int i = 0; i < Columns / 4; i++) {
      const float2 sum = total(acc, i);
      pairs[i] = __byte_perm(__float_as_uint(sum.x), __float_as_uint(sum.y), 0x7632);
      // The mask computes even(pairs[i]) in another way. Otherwise the compiler would keep that value for the next
      // call, in registers that there is no room for.
      acc.at[2 * i] = sum.x - __uint_as_float(__float_as_uint(sum.x) & 0xffff0000);
      acc.at[2 * i + 1] = sum.y - odd(pairs[i]);
    }
    acc.compiler_fence();
  }
};

// multiply_packed multiplies a tile, and promotes every `interval` k-tiles. The two warpgroups are staggered by half
// an interval, so that one uses the tensor cores while the other promotes.
template <int Columns>
DEVICE void multiply_packed(Consumer& consumer, AccumulatorsOf<Columns>& acc, PackedSums<Columns>& promoted,
                            int k_tiles, int interval) {
  int batch = k_tiles <= interval || consumer.warpgroup() == 0 ? interval : (interval + 1) / 2;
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

// A Turn makes the two consumer warpgroups take turns at the tensor cores, so that one multiplies while the other
// promotes. Left alone, they would interleave their instructions, end together, and promote together.
struct Turn {
  // kFirstBarrier follows the named barriers of the epilogues.
  static constexpr int kFirstBarrier = 4;
  int warpgroup;
  bool is_shared;

  DEVICE explicit Turn(const Consumer& consumer)
      : warpgroup(consumer.warpgroup()), is_shared(consumer.layout.consumer_warps == kConsumerWarps) {}

  DEVICE void wait() const {
    if (is_shared) {
      sync_warps(kFirstBarrier + warpgroup, kConsumerWarps);
    }
  }

  DEVICE void pass() const {
    if (is_shared) {
      arrive_warps(kFirstBarrier + 1 - warpgroup, kConsumerWarps);
    }
  }
};

// start_turns gives the first warpgroup its first turn. Each consumer warp calls it once, before multiply_separate.
DEVICE void start_turns(const Consumer& consumer) {
  if (consumer.warpgroup() == 1) {
    Turn(consumer).pass();
  }
}

// add_k_tiles multiplies the next Count k-tiles, each into accumulators of its own, and adds those to sums.
template <int Count, int Columns>
DEVICE void add_k_tiles(Consumer& consumer, const Turn& turn, Descriptor first_left, Descriptor first_right,
                        AccumulatorsOf<Columns>& sums) {
  AccumulatorsOf<Columns> acc[Count];
  int stages[Count];
#pragma unroll
  for (int i = 0; i < Count; i++) {
    acc[i].compiler_fence();
  }
#pragma unroll
  for (int i = 0; i < Count; i++) {
    stages[i] = consumer.state.stage;
    consumer.wait_full();
    if (i == 0) {
      turn.wait();
    }
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < kStepsPerKTile; step++) {
      const int offset = stages[i] * consumer.layout.descriptor_step() + step * KMajor::kStep;
      FP8Mma::step(acc[i], first_left + offset, first_right + offset, step > 0);
    }
    wgmma_commit();
    if (i == Count - 1) {
      turn.pass();
    }
    consumer.state.advance(consumer.layout);
  }
  wgmma_wait<0>();
#pragma unroll
  for (int i = 0; i < Count; i++) {
    acc[i].compiler_fence();
    consumer.release(stages[i]);
  }
#pragma unroll
  for (int i = 0; i < Count; i++) {
#pragma unroll
    for (int j = 0; j < Columns / 2; j++) {
      sums.at[j] += acc[i].at[j];
    }
  }
}

// kMaxPairedColumns is the widest tile that multiplies two k-tiles before it promotes them. In so narrow a tile, the wait
// for the tensor cores' results takes longer than the products.
constexpr int kMaxPairedColumns = 80;

// multiply_separate multiplies a tile into sums. It promotes the sums of every k-tile, which gives the error of cuBLAS.
template <int Columns>
DEVICE void multiply_separate(Consumer& consumer, AccumulatorsOf<Columns>& sums, int k_tiles) {
  constexpr int kBatch = Columns <= kMaxPairedColumns ? 2 : 1;
  const Turn turn(consumer);
  const Descriptor first_left = KMajor::describe(consumer.a(0));
  const Descriptor first_right = KMajor::describe(consumer.b(0));
  sums = {};
  if (k_tiles % kBatch != 0) {
    add_k_tiles<1>(consumer, turn, first_left, first_right, sums);
  }
#pragma unroll 1
  for (int batch = 0; batch < k_tiles / kBatch; batch++) {
    add_k_tiles<kBatch>(consumer, turn, first_left, first_right, sums);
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
