// Rounds a tile to bf16 and hands it to the copy engine, which stores it while the next tile starts.
#pragma once

#include "mainloop.cuh"

// Rounded gives a lane's two columns of stretch j of 8, in its upper row and then in its lower.
struct Rounded {
  const Sums& sums;

  DEVICE uint2 operator()(int j) const {
    return {pair({sums.at[4 * j], sums.at[4 * j + 1]}), pair({sums.at[4 * j + 2], sums.at[4 * j + 3]})};
  }

  static DEVICE uint32_t pair(float2 two) {
    const __nv_bfloat162 rounded = __float22bfloat162_rn(two);
    return reinterpret_cast<const uint32_t&>(rounded);
  }
};

// store_tile has one lane call send(row, column, box) for each box, with its place in the tile. A warp waits for no other.
template <typename Values, typename Send>
DEVICE void store_tile(const Consumer& consumer, Values values, Send send) {
  const int lane = threadIdx.x % kWarp;
#pragma unroll
  for (int box = 0; box < kTileColumns / kBoxColumns; box++) {
    uint8_t* buffer = consumer.shared.boxes[consumer.warp][box % 2];
    if (lane == 0) tma_await_sources<1>();
    __syncwarp();
#pragma unroll
    for (int pack = 0; pack < 8; pack += 2) {
      const uint2 left = values(box * 8 + pack), right = values(box * 8 + pack + 1);
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       shared_address(buffer + swizzled_offset(lane % 16, pack + lane / 16))),
                   "r"(left.x), "r"(left.y), "r"(right.x), "r"(right.y)
                   : "memory");
    }
    publish_shared();
    __syncwarp();
    if (lane == 0) send(consumer.warp * kBoxRows, box * kBoxColumns, buffer);
  }
}
