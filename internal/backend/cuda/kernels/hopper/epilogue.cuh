// An Epilogue that rounds a tile to bf16 and hands it to the copy engine, which stores it while the next tile starts.
#pragma once

#include "mainloop.cuh"

// Each warp sends its 16 rows in boxes of 64 columns, through two buffers of its own, and so waits for no other warp.
struct BoxEpilogue {
  static constexpr int kBoxRows = 16, kBoxColumns = kSwizzleBytes / sizeof(bf16);

  struct alignas(1024) Staging {
    uint8_t boxes[kConsumerWarps][2][kBoxRows * kSwizzleBytes];
  };

  const TensorMap& c;
  Staging* staging;

  static DEVICE uint32_t round_pair(const float* pair) {
    const __nv_bfloat162 rounded = __floats2bfloat162_rn(pair[0], pair[1]);
    return reinterpret_cast<const uint32_t&>(rounded);
  }

  DEVICE void store(const Sums& sums, const Tile& tile, int warp) const {
    const int lane = threadIdx.x % kWarp;
#pragma unroll
    for (int box = 0; box < kTileColumns / kBoxColumns; box++) {
      uint8_t* buffer = staging->boxes[warp][box % 2];
      if (lane == 0) tma_await_sources<1>();
      __syncwarp();
#pragma unroll
      for (int pack = 0; pack < 8; pack += 2) {
        const float* from = sums.at + 4 * (box * 8 + pack);
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         shared_address(buffer + swizzled_offset(lane % 16, pack + lane / 16))),
                     "r"(round_pair(from)), "r"(round_pair(from + 2)), "r"(round_pair(from + 4)), "r"(round_pair(from + 6))
                     : "memory");
      }
      publish_shared();
      __syncwarp();
      if (lane == 0) tma_store(c, tile.c_column + box * kBoxColumns, tile.a_row + warp * kBoxRows, buffer);
    }
  }

  DEVICE void finish() const {
    if (threadIdx.x % kWarp == 0) tma_await_sources<0>();
    __syncwarp();
  }
};
