// The epilogue: rounds a tile to 16 bits and hands it to TMA, which stores it while the next tile starts.
#pragma once

#include <cuda_fp16.h>

#include "tile_widths.cuh"

// round_pair rounds two sums to bf16 or half.
template <typename Output>
DEVICE uint32_t round_pair(float2 values) {
  if constexpr (std::is_same_v<Output, half>) {
    const __half2 rounded = __float22half2_rn(values);
    return reinterpret_cast<const uint32_t&>(rounded);
  } else {
    const __nv_bfloat162 rounded = __float22bfloat162_rn(values);
    return reinterpret_cast<const uint32_t&>(rounded);
  }
}

// A tile is stored in boxes of kBoxColumns. A pack is 8 of those columns.
constexpr int kTileBoxes = kTileColumns / kBoxColumns;
constexpr int kBoxPacks = kBoxColumns / 8;

// box_start returns the first column of a box, in a tile of that width. The last box ends where the tile does, and so
// may overlap the one before.
DEVICE constexpr int box_start(int box, int width) {
  const int last = width > kBoxColumns ? width - kBoxColumns : 0;
  return box * kBoxColumns < last ? box * kBoxColumns : last;
}

// RoundedTile reads accumulators as Output. Element j is a lane's two columns in pack j % kBoxPacks of box j /
// kBoxPacks: x for its upper row, and y for its lower.
template <typename Output, int Columns>
struct RoundedTile {
  const AccumulatorsOf<Columns>& acc;

  DEVICE uint2 operator()(int j) const {
    const int pack = box_start(j / kBoxPacks, Columns) / 8 + j % kBoxPacks;
    if (pack >= Columns / 8) {
      return {};
    }
    const float* sums = acc.at + 4 * pack;
    return {round_pair<Output>({sums[0], sums[1]}), round_pair<Output>({sums[2], sums[3]})};
  }
};

// store_warp_box writes one box of a warp's 16 rows to shared memory. One lane then calls store(row, buffer), with the
// box's first row in the tile. Warps do not wait for each other.
template <typename Values, typename Store>
DEVICE void store_warp_box(Consumer& consumer, int box, Values values, Store store) {
  const int lane = threadIdx.x % kWarpSize;
  uint8_t* buffer = consumer.shared.boxes[consumer.warp][consumer.box_buffer];
  consumer.box_buffer ^= 1;
  if (lane == 0) {
    tma_store_wait<1>();
  }
  __syncwarp();
#pragma unroll
  for (int pack = 0; pack < kBoxPacks; pack += 2) {
    const uint2 left = values(box * kBoxPacks + pack);
    const uint2 right = values(box * kBoxPacks + pack + 1);
    const uint32_t address = shared_address(buffer + swizzled_offset(lane % 16, pack + lane / 16));
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(left.x),
                 "r"(left.y), "r"(right.x), "r"(right.y)
                 : "memory");
  }
  fence_async_proxy();
  __syncwarp();
  if (lane == 0) {
    store(consumer.warp * kBoxRows, buffer);
  }
}

// store_transposed_box is store_warp_box for a tile that is the output's transpose. A warp's 16 rows would make rows of
// only 32 bytes there, so the warpgroup fills one box of 64 × 64 together.
template <typename Values, typename Store>
DEVICE void store_transposed_box(Consumer& consumer, int box, Values values, Store store) {
  const int lane = threadIdx.x % kWarpSize;
  const int barrier = 1 + consumer.warpgroup();
  const bool leader = threadIdx.x % kWarpgroupSize == 0;
  uint8_t* buffers = consumer.shared.boxes[consumer.warpgroup() * kWarpgroupWarps][0];
  uint8_t* buffer = buffers + consumer.box_buffer * kBoxColumns * kSwizzleBytes;
  consumer.box_buffer ^= 1;
  if (leader) {
    tma_store_wait<1>();
  }
  sync_warps(barrier, kWarpgroupWarps);
  const int box_pack = 2 * (consumer.warp % kWarpgroupWarps) + lane / 8 % 2;
#pragma unroll
  for (int pack = 0; pack < kBoxPacks; pack += 2) {
    const uint2 left = values(box * kBoxPacks + pack);
    const uint2 right = values(box * kBoxPacks + pack + 1);
    const int box_row = 8 * (pack + lane / 16) + lane % 8;
    const uint32_t address = shared_address(buffer + swizzled_offset(box_row, box_pack));
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(left.x),
                 "r"(left.y), "r"(right.x), "r"(right.y)
                 : "memory");
  }
  fence_async_proxy();
  sync_warps(barrier, kWarpgroupWarps);
  if (leader) {
    store(consumer.first_row(), buffer);
  }
}

// store_tile stores all of a tile. The Gemm's store_box does nothing for a box past the tile's width.
template <int Boxes = kTileBoxes, typename Gemm, typename Values>
DEVICE void store_tile(Consumer& consumer, const Gemm& gemm, const typename Gemm::Tile& tile, Values values) {
#pragma unroll
  for (int box = 0; box < Boxes; box++) {
    gemm.store_box(consumer, tile, box, values);
  }
}

// consume_overlapped computes all of a GEMM's tiles. It keeps each rounded tile in 64 spare registers, and stores it
// while the next is multiplied. Tiles are at least MinColumns wide, and the Gemm's width(tile) says how wide.
template <typename Mma, typename Output, int MinColumns, typename Gemm>
DEVICE void consume_overlapped(Consumer& consumer, Gemm& gemm) {
  uint2 pending[kTileBoxes * kBoxPacks] = {};
  const auto values = [&](int j) { return pending[j]; };
  typename Gemm::Tile tile;
  typename Gemm::Tile pending_tile = {};
  typename Gemm::Tile next_tile;
  bool has_pending = false;
  bool more = gemm.next(tile);
  while (more) {
    with_width<MinColumns>(gemm.width(tile), [&](auto width) {
      constexpr int kColumns = decltype(width)::value;
      AccumulatorsOf<kColumns> acc;
      // The side tasks store the previous tile, one box each. The last one finds the next tile.
      consumer.multiply<Mma, kTileBoxes + 1>(acc, tile.k_tiles, false, [&](int task) {
        if (task == kTileBoxes) {
          more = gemm.next(next_tile);
        } else if (has_pending) {
          gemm.store_box(consumer, pending_tile, task, values);
        }
      });
#pragma unroll
      for (int j = 0; j < kTileBoxes * kBoxPacks; j++) {
        if (j / kBoxPacks * kBoxColumns < kColumns) {
          pending[j] = RoundedTile<Output, kColumns>{acc}(j);
        }
      }
    });
    pending_tile = tile;
    has_pending = true;
    tile = next_tile;
  }
  if (has_pending) {
    store_tile(consumer, gemm, pending_tile, values);
  }
}
