// The epilogue: rounds a tile to bf16 and hands it to TMA, which stores it while the next tile starts.
#pragma once

#include "mainloop.cuh"

// RoundedTile reads accumulators as bf16. Element j is a lane's two columns among columns [8j, 8j + 8): x for its upper
// row, and y for its lower.
struct RoundedTile {
  const Accumulators& acc;

  DEVICE uint2 operator()(int j) const {
    return {pair({acc.at[4 * j], acc.at[4 * j + 1]}), pair({acc.at[4 * j + 2], acc.at[4 * j + 3]})};
  }

  static DEVICE uint32_t pair(float2 values) {
    const __nv_bfloat162 rounded = __float22bfloat162_rn(values);
    return reinterpret_cast<const uint32_t&>(rounded);
  }
};

constexpr int kTileBoxes = kTileColumns / kBoxColumns;

// store_box writes one box of a warp's rows to shared memory. One lane then calls store(row, column, buffer), with the
// box's position in the tile. Warps do not wait for each other.
template <typename Values, typename Store>
DEVICE void store_box(const Consumer& consumer, int box, Values values, Store store) {
  const int lane = threadIdx.x % kWarpSize;
  uint8_t* buffer = consumer.shared.boxes[consumer.warp][box % 2];
  if (lane == 0) {
    tma_store_wait<1>();
  }
  __syncwarp();
#pragma unroll
  for (int pack = 0; pack < 8; pack += 2) {
    const uint2 left = values(box * 8 + pack);
    const uint2 right = values(box * 8 + pack + 1);
    const uint32_t address = shared_address(buffer + swizzled_offset(lane % 16, pack + lane / 16));
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(left.x),
                 "r"(left.y), "r"(right.x), "r"(right.y)
                 : "memory");
  }
  fence_async_proxy();
  __syncwarp();
  if (lane == 0) {
    store(consumer.warp * kBoxRows, box * kBoxColumns, buffer);
  }
}

template <typename Values, typename Store>
DEVICE void store_tile(const Consumer& consumer, Values values, Store store) {
#pragma unroll
  for (int box = 0; box < kTileBoxes; box++) {
    store_box(consumer, box, values, store);
  }
}

// consume_overlapped computes all of a GEMM's tiles. It keeps each rounded tile in 64 spare registers, and stores it
// while the next is multiplied.
template <typename Mma, typename Gemm>
DEVICE void consume_overlapped(Consumer& consumer, Gemm& gemm) {
  uint2 pending[kTileColumns / 8] = {};
  const auto values = [&](int j) { return pending[j]; };
  typename Gemm::Tile tile;
  typename Gemm::Tile pending_tile = {};
  typename Gemm::Tile next_tile;
  bool has_pending = false;
  bool more = gemm.next(tile);
  while (more) {
    Accumulators acc;
    // The side tasks store the previous tile, one box each. The last one finds the next tile.
    consumer.multiply<Mma, kTileBoxes + 1>(acc, tile.k_tiles, false, [&](int task) {
      if (task == kTileBoxes) {
        more = gemm.next(next_tile);
      } else if (has_pending) {
        store_box(consumer, task, values, gemm.box_storer(pending_tile));
      }
    });
#pragma unroll
    for (int j = 0; j < kTileColumns / 8; j++) {
      pending[j] = RoundedTile{acc}(j);
    }
    pending_tile = tile;
    has_pending = true;
    tile = next_tile;
  }
  if (has_pending) {
    store_tile(consumer, values, gemm.box_storer(pending_tile));
  }
}
