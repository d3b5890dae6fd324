// Adds up the partial products of Hopper's GEMM, always in the same order, and stores them in C.
#include <cuda_fp16.h>

#include "hopper/barrier.cuh"
#include "hopper/partial_products.cuh"

// kBatch is how many splits' loads are in flight before the first sum.
constexpr int kBatch = 12;

// join has a warp for each fragment of a row along x, and a block for each row of fragments along y. If `transposed` is
// set, the partial products are those of Cᵀ.
template <typename Output>
DEVICE void join(Output* c, const PartialProducts& partials, int splits, bool transposed) {
  const TileCoord fragment = {int(blockIdx.y), int(global_thread_id() / kWarpSize)};
  wait_for_previous_kernel();
  if (fragment.column >= partials.fragments_across()) {
    return;
  }
  float total[4] = {};
#pragma unroll 1
  for (int first = 0; first < splits; first += kBatch) {
    float4 loaded[kBatch] = {};
#pragma unroll
    for (int i = 0; i < kBatch; i++) {
      if (first + i < splits) {
        loaded[i] = __ldcg(partials.lane_sums(first + i, fragment));
      }
    }
#pragma unroll
    for (int i = 0; i < kBatch; i++) {
      total[0] += loaded[i].x;
      total[1] += loaded[i].y;
      total[2] += loaded[i].z;
      total[3] += loaded[i].w;
    }
  }
  // AccumulatorsOf in hopper/wgmma.cuh says where a lane's four sums lie.
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int row = fragment.row * kFragmentRows + lane / 4 + 8 * (i / 2);
    const int column = fragment.column * kFragmentColumns + 2 * (lane % 4) + i % 2;
    if (row < partials.rows && column < partials.columns) {
      c[transposed ? column * partials.rows + row : row * partials.columns + column] = Output(total[i]);
    }
  }
}

#define JOIN(name, Output)                                                                                \
  KERNEL gemm_join_##name(Output* c, float4* sums, int rows, int columns, int splits, int transposed) {   \
    join(c, {sums, rows, columns}, splits, transposed);                                                   \
  }
JOIN(f32, float)
JOIN(bf16, bf16)
JOIN(f16, __half)
