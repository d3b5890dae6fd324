// FP8 sums whose scales change with every slab.
#pragma once

#include "mainloop.cuh"

constexpr int kHalf = kTileColumns / 2;

// A source of column scales fetches a slab's from those of all its columns, or zeros. take then gives them, as a function
// from (half, j) to those of a lane's two columns in stretch j. Columns past the edge get any, since they are never stored.

// TileScales are alike for each half of the columns.
struct TileScales {
  float2 halves;

  DEVICE explicit TileScales(const Consumer&) {}

  DEVICE void fetch(const float* all, int column, int columns, bool zeros) {
    halves = zeros ? float2{} : float2{__ldg(all + min(column, columns - 1)), __ldg(all + min(column + kHalf, columns - 1))};
  }

  DEVICE auto take() const {
    return [both = halves](int half, int) { return half ? float2{both.y, both.y} : float2{both.x, both.x}; };
  }
};

// StagedColumnScales differ by column, and are too many for registers. They pass through the warp's idle boxes, in turn.
struct StagedColumnScales {
  uint32_t boxes, turn = 0;

  DEVICE explicit StagedColumnScales(const Consumer& consumer) : boxes(shared_address(consumer.shared.boxes[consumer.warp])) {
    if (threadIdx.x % kWarp == 0) tma_await_sources<0>();
    __syncwarp();
  }

  DEVICE void fetch(const float* all, int column, int columns, bool zeros) {
    turn ^= kTileColumns * sizeof(float);
#pragma unroll
    for (int at = threadIdx.x % kWarp * 4, half = 0; half < 2; half++, at += kHalf) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(boxes + turn + 4 * at), "l"(all + min(column + at, columns - 4)), "r"(zeros ? 0 : 16)
                   : "memory");
    }
  }

  DEVICE auto take() const {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
    return [mine = boxes + turn + threadIdx.x % 4 * 8](int half, int j) {
      float2 pair;
      asm volatile("ld.volatile.shared.v2.f32 {%0, %1}, [%2];" : "=f"(pair.x), "=f"(pair.y) : "r"(mine + 4 * (half * kHalf + 8 * j)));
      return pair;
    };
  }
};

// add_scaled_slab multiplies one slab, half of the tile's columns at a time, and adds it to the sums under that slab's own scales.
template <typename ColumnScales>
DEVICE void add_scaled_slab(Consumer& consumer, Sums& sums, float2 rows, ColumnScales scale) {
  const uint64_t left = AlongDepth::describe(consumer.a()), right = AlongDepth::describe(consumer.b());
  consumer.await_slab();
#pragma unroll
  for (int half = 0; half < 2; half++) {
    SumsOf<kHalf> part;
    part.settle();
    wgmma_begin();
#pragma unroll
    for (int step = 0; step < kSlabSteps; step++) {
      FP8Multiplier::step(part, left + step * AlongDepth::kStep, right + (half * kHalf * kSwizzleBytes >> 4) + step * AlongDepth::kStep, step > 0);
    }
    wgmma_commit();
    wgmma_await<0>();
    part.settle();
    if (half == 1) consumer.release(consumer.at.stage);
#pragma unroll
    for (int j = 0; j < kHalf / 8; j++) {
      const float2 columns = scale(half, j);
      float* to = sums.at + half * kHalf / 2 + 4 * j;
      to[0] += part.at[4 * j] * (rows.x * columns.x), to[1] += part.at[4 * j + 1] * (rows.x * columns.y);
      to[2] += part.at[4 * j + 2] * (rows.y * columns.x), to[3] += part.at[4 * j + 3] * (rows.y * columns.y);
    }
    sums.settle();
  }
  consumer.at.advance();
}
