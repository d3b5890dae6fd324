// C = A·Bᵀ on Hopper, for a family of tiles: 64 or 128 rows by any multiple of 16 columns up to 256, and a few tall ones
// of 256 rows. The host chooses a tile, and how blocks share the work, for each shape. Rows of A and B must be aligned
// to 16 bytes.
#pragma once

#include "dense_plan.cuh"
#include "edge_maps.cuh"
#include "fp8_accumulation.cuh"
#include "partial_products.cuh"
#include "split_k.cuh"

// A tall tile is two of kTileRows, one above the other. It loads the least for each product, but leaves no registers
// to overlap its stores. Narrower ones would be no better than a transposed standard tile.
constexpr int kMinTallColumns = 144;
constexpr int kMaxTallColumns = 192;

template <int Columns>
struct TallAccumulators {
  AccumulatorsOf<Columns> upper, lower;

  DEVICE void compiler_fence() {
    upper.compiler_fence();
    lower.compiler_fence();
  }
};

template <typename Mma>
struct TallMma : Mma {
  template <int Columns>
  static DEVICE void step(TallAccumulators<Columns>& d, Descriptor a, Descriptor b, bool accumulate) {
    constexpr int kLowerRows = kTileRows * kSwizzleBytes >> 4;
    Mma::step(d.upper, a, b, accumulate);
    Mma::step(d.lower, a + kLowerRows, b, accumulate);
  }
};

// DenseGemm is the Gemm of mainloop.cuh for one dense product. TMA pads the depth, and clips the stores.
template <Element Type, typename Output>
struct DenseGemm {
  static constexpr int kDepth = kSwizzleBytes / (Type == kTF32 ? 4 : Type == kE4M3 ? 1 : 2);
  static constexpr KOrder kOrder = kAlternating;
  using Mma = WarpgroupMma<Type>;
  struct Tile {
    int row, column, k_tiles;
  };

  const TensorMap& c;
  const EdgeMaps &a, &b;
  const DensePlan& plan;
  // output is C, or the scratch of kPartialProducts.
  Output* output;
  // scale_a and scale_b multiply an FP8 product.
  const float *scale_a, *scale_b;
  int index = cluster_id();

  DEVICE void prefetch_tensor_maps() const {
    b.prefetch();
    a.prefetch();
    if (Type != kTF32 && !plan.has_one_tile()) {
      c.prefetch();
    }
  }

  DEVICE bool next(Tile& tile) {
    if (index >= plan.order.tiles) {
      return false;
    }
    const TileCoord place = plan.order.place(index);
    tile.row = plan.a.first_row(place.row, plan.b);
    tile.column = plan.b.first_row(place.column, plan.a);
    tile.k_tiles = plan.split_k_tiles + (plan.split() < plan.longer_splits);
    index += cluster_count();
    return true;
  }

  DEVICE int width(const Tile&) const { return plan.b.tile_rows; }

  // loader has warp 0 load A, and warp 1 B. Of a shared operand, it loads this block's slice for all.
  DEVICE auto loader(const Tile& tile, int warp) const {
    const OperandPlan operand = warp == 0 ? plan.a : plan.b;
    const int slice_offset = operand.slice() * operand.slice_rows();
    const int first_row = warp == 0 ? tile.row : tile.column;
    const int row = first_row + slice_offset;
    const TensorMap* map = (warp == 0 ? a : b).for_box(operand.slice_rows(), operand.rows - row);
    const int bytes = loaded_bytes(operand.stage_rows, operand.rows - first_row);
    const int stage_row = (warp == 0 ? 0 : plan.a.stage_rows) + slice_offset;
    const int first_k_tile = plan.split() * plan.split_k_tiles + min(plan.split(), plan.longer_splits);
    const uint16_t sharers = operand.sharers();
    return [=](Stage stage, int k_tile, Barrier& full) {
      const int column = (first_k_tile + k_tile) * kDepth;
      full.arrive_expect_tx(bytes);
      if (!map) {
        return;
      }
      if (operand.slices_log2 > 0) {
        tma_multicast(stage.a + stage_row, *map, column, row, full, sharers);
      } else {
        tma_load(stage.a + stage_row, *map, column, row, full);
      }
    };
  }

  template <typename Values>
  DEVICE void store_box(Consumer& consumer, const Tile& tile, int box, Values values) const {
    if (box * kBoxColumns >= width(tile)) {
      return;
    }
    const int column = tile.column + box_start(box, width(tile));
    if (plan.transposed) {
      store_transposed_box(consumer, box, values,
                           [&](int row, const void* buffer) { tma_store(c, tile.row + row, column, buffer); });
    } else {
      store_warp_box(consumer, box, values,
                     [&](int row, const void* buffer) { tma_store(c, column, tile.row + row, buffer); });
    }
  }

  // store_floats stores a tile straight from the registers: four lanes fill a 32-byte sector. The tile must not be
  // transposed, and the output's columns must be even.
  template <int Columns>
  DEVICE void store_floats(const Consumer& consumer, const Tile& tile, const AccumulatorsOf<Columns>& acc) const {
    const int lane = threadIdx.x % kWarpSize;
    const int column = tile.column + 2 * (lane % 4);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = tile.row + consumer.warp * kBoxRows + lane / 4 + 8 * half;
      const int columns_left = row < plan.a.rows ? plan.b.rows - column : 0;
      float* to = output + int64_t(row) * plan.b.rows + column;
#pragma unroll
      for (int j = 0; j < Columns / 8; j++) {
        if (8 * j < columns_left) {
          *reinterpret_cast<float2*>(to + 8 * j) = {acc.at[4 * j + 2 * half], acc.at[4 * j + 2 * half + 1]};
        }
      }
    }
  }

  // multiply leaves a tile's finished sums in acc.
  template <int Columns>
  DEVICE void multiply(Consumer& consumer, AccumulatorsOf<Columns>& acc, int k_tiles, float scale) const {
    if constexpr (Type == kE4M3 && Columns <= kMaxSeparateColumns) {
      multiply_separate(consumer, acc, k_tiles);
#pragma unroll
      for (int i = 0; i < Columns / 2; i++) {
        acc.at[i] *= scale;
      }
    } else if constexpr (Type == kE4M3) {
      // Promoting after every second k-tile adds under 0.5% to the error of the result.
      constexpr int kInterval = 2;
      PackedSums<Columns> promoted;
      multiply_packed(consumer, acc, promoted, k_tiles, kInterval);
#pragma unroll
      for (int i = 0; i < Columns / 4; i++) {
        const float2 total = promoted.total(acc, i);
        acc.at[2 * i] = total.x * scale;
        acc.at[2 * i + 1] = total.y * scale;
      }
    } else {
      consumer.multiply<Mma, 0>(acc, k_tiles, false, [](int) {});
    }
  }

  DEVICE void consume_one_tile(Consumer& consumer, float scale) {
    Tile tile;
    next(tile);
    const bool transposed = plan.transposed;
    const PartialTile partial{transposed ? plan.a.tile_rows : width(tile), transposed};
    with_width(width(tile), [&](auto columns) {
      AccumulatorsOf<decltype(columns)::value> acc;
      multiply(consumer, acc, tile.k_tiles, scale);
      if (plan.epilogue == kPartialSums) {
        partial.write(consumer, acc);
      } else {
        const PartialProducts products{reinterpret_cast<float4*>(output), plan.a.rows, plan.b.rows};
        products.write(plan.split(), tile.row + consumer.warp * kFragmentRows, tile.column, acc.at);
      }
    });
    if (plan.epilogue == kPartialProducts) {
      return;
    }
    // A later tile of a group may lie wholly outside the output.
    const int rows = max(min(plan.a.tile_rows, plan.a.rows - tile.row), 0);
    const int columns = max(min(width(tile), plan.b.rows - tile.column), 0);
    SplitSum<Output> sum;
    sum.partial = partial;
    sum.pitch = transposed ? plan.a.rows : plan.b.rows;
    sum.first = output + (transposed ? int64_t(tile.column) * sum.pitch + tile.row
                                     : int64_t(tile.row) * sum.pitch + tile.column);
    sum.rows = transposed ? columns : rows;
    sum.columns = transposed ? rows : columns;
    sum.split = plan.split();
    sum.splits = plan.splits;
    sum.run(consumer);
  }

  template <int Columns>
  DEVICE void store(Consumer& consumer, const Tile& tile, const AccumulatorsOf<Columns>& acc) const {
    if constexpr (Type == kTF32) {
      store_floats(consumer, tile, acc);
    } else {
      constexpr int kBoxes = (Columns + kBoxColumns - 1) / kBoxColumns;
      store_tile<kBoxes>(consumer, *this, tile, RoundedTile<Output, Columns>{acc});
    }
  }

  DEVICE void consume_in_turn(Consumer& consumer, float scale) {
    with_width<kBoxColumns>(plan.b.tile_rows, [&](auto columns) {
      Tile tile;
      while (next(tile)) {
        AccumulatorsOf<decltype(columns)::value> acc;
        multiply(consumer, acc, tile.k_tiles, scale);
        store(consumer, tile, acc);
      }
    });
  }

  DEVICE void consume_tall(Consumer& consumer) {
    with_width<kMinTallColumns, kMaxTallColumns>(plan.b.tile_rows, [&](auto columns) {
      Tile tile;
      while (next(tile)) {
        TallAccumulators<decltype(columns)::value> acc;
        consumer.multiply<TallMma<Mma>, 0>(acc, tile.k_tiles, false, [](int) {});
        store(consumer, tile, acc.upper);
        tile.row += kTileRows;
        store(consumer, tile, acc.lower);
      }
    });
  }

  // consume leaves out what the host never plans. FP8 has no registers for a tall tile, and only types of 16 bits have
  // enough to overlap their stores.
  DEVICE void consume(Consumer& consumer) {
    const float scale = Type == kE4M3 ? *scale_a * *scale_b : 1;
    if (Type == kE4M3 && plan.b.tile_rows <= kMaxSeparateColumns) {
      start_turns(consumer);
    }
    if (plan.has_one_tile()) {
      consume_one_tile(consumer, scale);
      return;
    }
    if constexpr (Type != kE4M3) {
      if (plan.a.tile_rows > kTileRows) {
        consume_tall(consumer);
        return;
      }
    }
    if constexpr (Type == kBF16 || Type == kF16) {
      if (plan.epilogue == kOverlapped) {
        consume_overlapped<Mma, Output, kBoxColumns>(consumer, *this);
        return;
      }
    }
    consume_in_turn(consumer, scale);
  }
};

#define DENSE_GEMM_KERNEL(name, Type, Output)                                                             \
  KERNEL __launch_bounds__(kBlockThreads, 1)                                                              \
      name(const __grid_constant__ DensePlan plan, Output* output, const float* scale_a,                  \
           const float* scale_b, Watchdog watchdog, const __grid_constant__ TensorMap c,                  \
           const __grid_constant__ EdgeMaps a, const __grid_constant__ EdgeMaps b) {                      \
    if (threadIdx.x == kBlockThreads - kWarpSize) {                                                       \
      init_split_barriers(plan.consumer_warps, plan.splits);                                              \
    }                                                                                                     \
    run_gemms(plan.layout(), watchdog, DenseGemm<Type, Output>{c, a, b, plan, output, scale_a, scale_b}); \
  }
