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

constexpr int kTileBoxes = kTileColumns / kBoxColumns;

// store_box has one lane call send(row, column, buffer), with the box's place in the tile. A warp waits for no other.
template <typename Values, typename Send>
DEVICE void store_box(const Consumer& consumer, int box, Values values, Send send) {
  const int lane = threadIdx.x % kWarp;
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

template <typename Values, typename Send>
DEVICE void store_tile(const Consumer& consumer, Values values, Send send) {
#pragma unroll
  for (int box = 0; box < kTileBoxes; box++) store_box(consumer, box, values, send);
}

// consume_overlapped keeps a rounded tile in 64 spare registers, and stores it while the next is multiplied.
template <typename Multiplier, typename Product>
DEVICE void consume_overlapped(Consumer& consumer, Product& product) {
  uint2 held[kTileColumns / 8] = {};
  const auto values = [&](int j) { return held[j]; };
  typename Product::Tile tile, last = {}, following;
  bool holding = false;
  for (bool more = product.next(tile); more; tile = following) {
    Sums sums;
    consumer.multiply<Multiplier, kTileBoxes + 1>(sums, tile.slabs, false, [&](int chore) {
      if (chore == kTileBoxes) {
        more = product.next(following);
      } else if (holding) {
        store_box(consumer, chore, values, product.sender(last));
      }
    });
#pragma unroll
    for (int j = 0; j < kTileColumns / 8; j++) held[j] = Rounded{sums}(j);
    last = tile, holding = true;
  }
  if (holding) store_tile(consumer, values, product.sender(last));
}
