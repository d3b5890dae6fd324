// The three grouped products on Hopper, in bf16 and in FP8, one launch each, and both bf16 gradients in one. The tensor maps are ragged ones.
#include <type_traits>

#include "hopper/fp8_sums.cuh"
#include "hopper/grouped_tiles.cuh"
#include "hopper/slab_scales.cuh"

template <bool SplitsDepth, typename Left, typename Right, typename Dealer = InTurn>
struct BF16Product : GroupedFeed<SplitsDepth, 64, Left, Right, Dealer> {
  static constexpr SlabOrder kOrder = SplitsDepth || std::is_same_v<Dealer, WhenFree> ? kInStep : kAlternating;

  DEVICE void consume(Consumer& consumer) { consume_overlapped<BF16Multiplier<Left, Right>>(consumer, *this); }
};

// A VectorScaledProduct has a bf16 scale for each row of the output, and one for each column in each group.
template <bool SplitsDepth, typename Left, typename Right>
struct VectorScaledProduct : GroupedFeed<SplitsDepth, kSlabCodes, Left, Right> {
  static constexpr SlabOrder kOrder = SplitsDepth ? kInStep : kAlternating;
  const uint16_t *left_scales, *right_scales;
  int carry_stride;

  DEVICE void consume(Consumer& consumer) {
    for (GroupedTile tile; this->next(tile);) compute(consumer, tile);
  }

  DEVICE void compute(Consumer& consumer, const GroupedTile& tile) const {
    const Window out = this->output_rows(tile);
    const int columns = this->shape.columns, first = min(tile.group, this->shape.groups - 1) * columns;
    const VectorScales scales(left_scales, out.row + consumer.warp * kBoxRows, out.end, right_scales, first + tile.column, first + columns);
    Sums sums;
    Carries carries;
    multiply_carrying(consumer, sums, carries, tile.slabs, carry_stride);
    // No cast has written a blank tile's scales.
    const uint32_t kept = tile.blank ? 0 : ~0u;
    store_tile(consumer, [&](int j) {
      const uint2 scaled = scales.apply(carries.rounded(sums, j), j);
      return uint2{scaled.x & kept, scaled.y & kept};
    }, this->sender(tile));
  }
};

// A SlabScaledProduct has an f32 scale for each vector in each slab, as [slab][vector]. An expert's are alike for 128 vectors.
template <bool SplitsDepth, typename Left, typename Right>
struct SlabScaledProduct : GroupedFeed<SplitsDepth, kSlabCodes, Left, Right> {
  static constexpr SlabOrder kOrder = kAscending;
  const float *left_scales, *right_scales;

  DEVICE void consume(Consumer& consumer) {
    for (GroupedTile tile; this->next(tile);) compute(consumer, tile);
  }

  DEVICE void compute(Consumer& consumer, const GroupedTile& tile) const {
    const GroupedShape& s = this->shape;
    const int lane = threadIdx.x % kWarp, start = Slabs<SplitsDepth>::start(tile, {s.columns, s.depth});
    const int row = tile.row + consumer.warp * kBoxRows + lane / 4, rows = SplitsDepth ? s.rows : tile.last - tile.first;
    // Indices past an edge are brought back, since those sums are never stored.
    const int base = SplitsDepth ? start * s.rows : tile.first, upper = base + min(row, rows - 1), lower = base + min(row + 8, rows - 1);
    const auto of_rows = [&](int slab) {
      return tile.blank ? float2{} : float2{__ldg(left_scales + slab * s.rows + upper), __ldg(left_scales + slab * s.rows + lower)};
    };
    std::conditional_t<SplitsDepth, StagedColumnScales, TileScales> columns(consumer);
    const auto fetch = [&](int slab) {
      columns.fetch(right_scales + (start + slab) * s.columns, tile.column, s.columns, tile.blank);
      return of_rows(slab);
    };
    Sums sums = {};
    // Each slab's scales are fetched during the one before.
    float2 next_rows = fetch(0);
    for (int slab = 0; slab < tile.slabs; slab++) {
      const float2 row_scales = next_rows;
      const auto column_scales = columns.take();
      if (slab + 1 < tile.slabs) next_rows = fetch(slab + 1);
      add_scaled_slab(consumer, sums, row_scales, column_scales);
    }
    store_tile(consumer, Rounded{sums}, this->sender(tile));
  }
};

#define HOPPER_KERNEL KERNEL __launch_bounds__(kBlockThreads, 1) __cluster_dims__(kClusterBlocks, 1, 1)
#define MAPS(c, a, b) const __grid_constant__ TensorMap c, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b

// The weight gradient has few tiles, of unequal depths, and alone it leaves up to a sixth of the card idle. The input gradient's fill that in.
HOPPER_KERNEL grouped_bf16_backward(MAPS(dw, dy_across, a), MAPS(da, dy, w), const int* offsets, int groups, int m, int n, int k, Watchdog watchdog) {
  const GroupedShape weights{offsets, groups, n, k, m}, inputs{offsets, groups, m, k, n};
  int* busy = block_shared().busy;
  if (threadIdx.x < clusters()) busy[threadIdx.x] = slabs_in_turn(weights, 64, threadIdx.x);
  __syncthreads();
  run_products(watchdog, BF16Product<true, GroupColumns, GroupColumns>{{dw, dy_across, a, weights}},
               BF16Product<false, GroupRows<64>, ExpertColumns, WhenFree>{{da, dy, w, inputs, {busy, tiles_over(n, 64)}}});
}

#define GROUPED_KERNEL(name, ...) \
  HOPPER_KERNEL name(MAPS(c, a, b), const int* offsets, int groups, int rows, int columns, int depth, Watchdog watchdog, __VA_ARGS__)
#define FEED {c, a, b, {offsets, groups, rows, columns, depth}}

// Where a cast has a word to say that MXFP8 cannot be folded, it decides which of two kernels does the product.
#define BF16_KERNEL(name, ...)                                 \
  GROUPED_KERNEL(grouped_bf16_##name, const int* unfoldable) { \
    if (unfoldable && !*unfoldable) return;                    \
    run_products(watchdog, BF16Product<__VA_ARGS__>{FEED});    \
  }
BF16_KERNEL(forward, false, GroupRows<64>, ExpertRows<64>)
BF16_KERNEL(input_gradient, false, GroupRows<64>, ExpertColumns)
BF16_KERNEL(weight_gradient, true, GroupColumns, GroupColumns)

#define FP8_KERNELS(name, ...)                                                                                             \
  GROUPED_KERNEL(grouped_vector_scaled_##name, const uint16_t* left, const uint16_t* right, const int* unfoldable, int carry_stride) { \
    if (unfoldable && *unfoldable) return;                                                                                 \
    run_products(watchdog, VectorScaledProduct<__VA_ARGS__>{FEED, left, right, carry_stride});                             \
  }                                                                                                                        \
  GROUPED_KERNEL(grouped_slab_scaled_##name, const float* left, const float* right) {                                      \
    run_products(watchdog, SlabScaledProduct<__VA_ARGS__>{FEED, left, right});                                             \
  }
FP8_KERNELS(forward, false, GroupRows<kSlabCodes>, ExpertRows<kSlabCodes>)
FP8_KERNELS(input_gradient, false, GroupRows<kSlabCodes>, Slabs<false>)
FP8_KERNELS(weight_gradient, true, Slabs<true>, Slabs<true>)
