// The products of an MoE layer on Hopper, each fused with what follows it. The weights' gradients are grouped_sm90a.cu's.
//
// Like grouped_transposed_sm90a.cu, a kernel computes W·Aᵀ, so that a tile takes as many of an expert's rows as there
// are. A block has four warpgroups. One loads, and two multiply and leave each tile in shared memory, as rows of bf16.
// The fourth applies the epilogue to that while the next tile is multiplied.
#include "hopper/fp8_accumulation.cuh"
#include "layer/product_mma.cuh"
#include "layer/tile_queue.cuh"

constexpr int kThreads = 4 * kWarpgroupSize;
constexpr int kStagedRowBytes = kTileRows * sizeof(bf16);

// A ProductKind is one of the kernels. kBackwardBF16 takes the weights transposed. FP8's are cast that way, so only the
// epilogue of SwiGLU's gradient needs a kernel of its own, in which it has more registers.
enum ProductKind { kForwardBF16, kBackwardBF16, kFP8, kSwiGLUBackwardFP8 };

// Limits are a kernel's widest tile, the most rows of it that are staged at once, and the registers of each role.
//
// In FP8 a consumer has two sets of accumulators. In bf16, staging half a tile leaves room for four of the widest
// stages. The consumers hold the other half in registers until the epilogue is ready for it.
struct Limits {
  int width, staged_rows, consumer_registers, producer_registers, epilogue_registers;
};
constexpr int kMaxFP8Width = 192;
constexpr int kMaxSwiGLUBackwardFP8Width = 160;
constexpr int kMaxStagedBF16Rows = 128;
constexpr Limits kLimits[] = {
    {kTileColumns, kMaxStagedBF16Rows, 184, 64, 80},
    {kTileColumns, kMaxStagedBF16Rows, 184, 40, 104},
    {kMaxFP8Width, kMaxFP8Width, 208, 40, 56},
    {kMaxSwiGLUBackwardFP8Width, kMaxSwiGLUBackwardFP8Width, 192, 40, 88},
};

// A ProducerWarp is a role in the warpgroup that loads. Where rows are gathered, all but kQueueWarp do that.
enum ProducerWarp { kWeightsWarp, kRowsWarp, kScalesWarp, kQueueWarp };
constexpr int kGatherThreads = kQueueWarp * kWarpSize;

// ragged_load_with_policy is ragged_load with an L2 cache policy.
DEVICE void ragged_load_with_policy(void* to, const TensorMap& map, Window window, Barrier& barrier, uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
      "[%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&barrier)), "r"(window.column), "r"(window.inner()), "r"(window.end),
      "r"(kRaggedRows), "l"(policy)
      : "memory");
}

// Storage's pipeline and boxes are one range, which holds the stages, then the staged tile, and then each stage's
// scales. layer_products.go chooses the number of stages that fits.
struct Storage {
  SharedStorage common;
  // `staged` completes when this block's tile is in shared memory, and both_staged when the other block's is too.
  // `drained` completes when every warp that reads the tile has done so.
  Barrier staged, both_staged, drained;
  TileQueue queue;
};
static_assert(sizeof(Storage) <= 227 << 10);

// A Block is one thread block of a product. run gives each warp its role: produce, consume or finish.
template <ProductKind Kind>
struct Block {
  static constexpr bool kIsFP8 = Kind == kFP8 || Kind == kSwiGLUBackwardFP8;
  static constexpr int kDepth = kIsFP8 ? kFP8TileDepth : kSwizzleBytes / sizeof(bf16);
  static constexpr int kMaxWidth = kLimits[Kind].width;
  static constexpr int kStagedRows = kLimits[Kind].staged_rows;
  static constexpr int kStagedSteps = kStagedRows / kWidthStep;
  const TensorMap& weights;
  const RowMaps& rows;
  const Product& product;
  Watchdog watchdog;
  Storage& storage;

  DEVICE bool gathers() const { return Kind == kForwardBF16 && product.token_of_row; }
  DEVICE bool is_swiglu() const { return (Kind == kForwardBF16 || Kind == kFP8) && product.epilogue.kind == kSwiGLU; }
  DEVICE bool is_swiglu_backward() const {
    return Kind == kSwiGLUBackwardFP8 || (Kind == kBackwardBF16 && product.epilogue.kind == kSwiGLUBackward);
  }
  DEVICE int k_tiles() const { return ceil_div(product.depth, kDepth); }

  // layout has the blocks share a tile's rows, unless they gather them: only TMA can multicast.
  DEVICE PipelineLayout layout() const {
    PipelineLayout result = standard_layout();
    result.stages = product.stages;
    result.b_rows = product.max_width.value;
    if (gathers()) {
      result.sharing_blocks = 1;
      result.first_sharing_block = cluster_block_rank();
    }
    return result;
  }

  DEVICE uint8_t* staged_tile() const {
    return reinterpret_cast<uint8_t*>(&storage) + product.stages * (kTileRows + product.max_width.value) * kSwizzleBytes;
  }

  // staged_offset swizzles the packs of a staged row, so that neither its writers nor its readers conflict.
  static DEVICE int staged_offset(int row, int pack) { return row * kStagedRowBytes + (pack ^ row % 8) * 16; }

  DEVICE float* stage_scales(int stage) const {
    const int width = product.max_width.value;
    return reinterpret_cast<float*>(staged_tile() + width * kStagedRowBytes) + stage * width;
  }

  DEVICE void init_barriers(int warp) const {
    static_assert(kMaxStages * kWarpSize == kThreads);
    if (!elect_one()) {
      return;
    }
    storage.common.full[warp].init(gathers() ? 1 + kGatherThreads : 2 + kIsFP8);
    storage.common.empty[warp].init(kConsumerWarps * layout().sharing_blocks);
    if (warp == 0) {
      storage.staged.init(kConsumerWarps);
      storage.both_staged.init(kClusterBlocks * kWarpgroupWarps);
      storage.drained.init((is_swiglu() ? kClusterBlocks : 1) * kWarpgroupWarps);
    } else if (warp == 1) {
      weights.prefetch();
      rows.at[0].prefetch();
    } else if (warp == 2) {
      storage.queue.init();
    }
    fence_barrier_init();
  }

  // fill calls load(stage, k_tile, full) for each of a tile's k-tiles, once a stage is free for it.
  template <typename Load>
  DEVICE void fill(Producer& producer, Load load) const {
#pragma unroll 1
    for (int k_tile = 0; k_tile < k_tiles(); k_tile++) {
      producer.wait_empty();
      const int stage = producer.state.stage;
      load(storage.common.stage(producer.layout, stage), k_tile, storage.common.full[stage]);
      producer.state.advance(producer.layout);
    }
  }

  DEVICE void load_weights(const Tile& tile, Stage stage, int k_tile, Barrier& full) const {
    full.arrive_expect_tx(kTileRows * kSwizzleBytes);
    if constexpr (Kind == kBackwardBF16) {
      const int first = tile.matrix * product.depth;
#pragma unroll
      for (int box = 0; box < kTileRows; box += kConsumerRows) {
        const Window window = {tile.column + box, first + k_tile * kDepth, first + product.depth};
        ragged_load_with_policy(stage.a + box, weights, window, full, product.weights_policy);
      }
    } else {
      const int first = tile.matrix * product.epilogue.columns;
      const Window window = {k_tile * kDepth, first + tile.column, first + product.epilogue.columns};
      ragged_load_with_policy(stage.a, weights, window, full, product.weights_policy);
    }
  }

  DEVICE void load_rows(const Tile& tile, Stage stage, int k_tile, Barrier& full) const {
    const int offset = cluster_block_rank() * tile.width() / kClusterBlocks;
    const Window window = {k_tile * kDepth, tile.first + offset, tile.end};
    full.arrive_expect_tx(tile.width() * kSwizzleBytes);
    ragged_multicast(stage.b + offset, rows.at[tile.steps() - 1], window, full, kClusterMask);
  }

  // gather loads a tile whose rows are tokens. Eight threads copy each row's part of a k-tile.
  DEVICE void gather(Producer& producer, const Tile& tile) const {
    constexpr int kRowPacks = kSwizzleBytes / 16;
    constexpr int kPassRows = kGatherThreads / kRowPacks;
    constexpr int kPasses = (kTileColumns + kPassRows - 1) / kPassRows;
    const int first_row = threadIdx.x % kWarpgroupSize / kRowPacks;
    const int pack = threadIdx.x % kRowPacks;
    // A stage's rows past the tile's end keep what they had. Their products are never stored.
    const int rows_left = tile.end - tile.first - first_row;
    uint32_t tokens[kPasses];
#pragma unroll
    for (int pass = 0; pass < kPasses; pass++) {
      tokens[pass] = pass * kPassRows < rows_left ? product.token_of_row[tile.first + first_row + pass * kPassRows] : 0;
    }
    fill(producer, [&](Stage stage, int k_tile, Barrier& full) {
      if (producer.warp == kWeightsWarp && elect_one()) {
        load_weights(tile, stage, k_tile, full);
      }
      const int column = k_tile * kDepth + pack * kLaneElements;
      const int bytes = column < product.depth ? 16 : 0;
      // If this were the same for every k-tile, the compiler would keep each row's address in two registers.
      const uint32_t token_bytes = bytes ? product.depth * sizeof(bf16) : 0;
      const char* from = reinterpret_cast<const char*>(product.tokens + (bytes ? column : 0));
      // The swizzle repeats every eight rows, and so every other pass.
      const uint32_t to[2] = {shared_address(stage.b) + swizzled_offset(first_row, pack),
                              shared_address(stage.b) + swizzled_offset(first_row + kPassRows, pack)};
#pragma unroll
      for (int pass = 0; pass < kPasses; pass++) {
        if (pass * kPassRows < rows_left) {
          const uint32_t address = to[pass % 2] + pass / 2 * 2 * kPassRows * kSwizzleBytes;
          asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address),
                       "l"(from + uint64_t(tokens[pass]) * token_bytes), "r"(bytes)
                       : "memory");
        }
      }
      asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(&full)) : "memory");
    });
  }

  // load_scales gives each stage the product of the weights' scale and each row's. It reads four k-tiles' at a time.
  // They are stored so that a consumer lane's four of each step are together.
  DEVICE void load_scales(Producer& producer, const Tile& tile) const {
    constexpr int kEach = kMaxWidth / kWarpSize;
    using Scales = Pack<float>;
    const int lane = threadIdx.x % kWarpSize;
    const int place = lane / kWidthStep * kWidthStep + lane % 8 / 2 * 4 + lane / 8 % 2 * 2 + lane % 2;
    const int blocks = count_blocks(product.epilogue.columns);
    const int weight_block = tile.matrix * blocks + min(tile.column / kBlockElements, blocks - 1);
    // The warp has few registers. So it keeps one address of each kind, and each lane only one of the weights' scales.
    const float* weight_scale = product.weight_scales + int64_t(weight_block) * product.scale_pitch + lane % Scales::kCount;
    const float* row_scales = product.row_scales + int64_t(tile.first + lane) * product.scale_pitch;
    const int rows_left = tile.end - tile.first - lane;
#pragma unroll 1
    for (int k_tiles_left = k_tiles(); k_tiles_left > 0; k_tiles_left -= Scales::kCount) {
      const float of_weights = *weight_scale;
      Scales of_rows[kEach] = {};
#pragma unroll
      for (int i = 0; i < kEach; i++) {
        if (i * kWarpSize < rows_left) {
          of_rows[i] = *reinterpret_cast<const Scales*>(row_scales + i * kWarpSize * product.scale_pitch);
        }
      }
      weight_scale += Scales::kCount;
      row_scales += Scales::kCount;
#pragma unroll
      for (int k = 0; k < Scales::kCount; k++) {
        if (k >= k_tiles_left) {
          break;
        }
        const float factor = __shfl_sync(kFullWarpMask, of_weights, k);
        producer.wait_empty();
#pragma unroll
        for (int i = 0; i < kEach; i++) {
          if (i * kWarpSize < rows_left) {
            stage_scales(producer.state.stage)[place + i * kWarpSize] = of_rows[i].at[k] * factor;
          }
        }
        __syncwarp();
        if (elect_one()) {
          storage.common.full[producer.state.stage].arrive_expect_tx(0);
        }
        producer.state.advance(producer.layout);
      }
    }
  }

  // produce loads every tile, or fills the queue of tiles, as the warp's ProducerWarp says.
  DEVICE void produce(int warp) const {
    if (warp == kQueueWarp) {
      storage.queue.fill(product, watchdog);
      return;
    }
    if (warp == kScalesWarp && !kIsFP8 && !gathers()) {
      return;
    }
    Producer producer{storage.common, layout(), watchdog, warp};
    for (uint32_t n = 0;; n++) {
      const Tile tile = storage.queue.at(n, watchdog);
      if (tile.is_empty()) {
        return;
      }
      if (gathers()) {
        gather(producer, tile);
      } else if (warp != kScalesWarp) {
        fill(producer, [&](Stage stage, int k_tile, Barrier& full) {
          if (!elect_one()) {
            return;
          }
          if (warp == kWeightsWarp) {
            load_weights(tile, stage, k_tile, full);
          } else {
            load_rows(tile, stage, k_tile, full);
          }
        });
      } else if constexpr (kIsFP8) {
        load_scales(producer, tile);
      }
    }
  }

  // multiply is Consumer::multiply for a whole tile in bf16. It calls halfway() once, while the tensor cores work.
  template <int Width, typename Halfway>
  DEVICE void multiply(Consumer& consumer, AccumulatorsOf<Width>& sums, Halfway halfway) const {
    using Mma = SplitMma<std::conditional_t<Kind == kBackwardBF16, TransposedWeightsMma, WarpgroupMma<kBF16>>>;
    constexpr int kReleaseStep = kReleaseFor<AccumulatorsOf<Width>> == kReleaseEarly ? 0 : kStepsPerKTile - 1;
    const Descriptor first_left = Mma::Left::describe(consumer.a(0));
    const Descriptor first_right = Mma::Right::describe(consumer.b(0));
    int previous = 0;
    const auto multiply_k_tile = [&](bool is_first) {
      const int offset = consumer.state.stage * consumer.layout.descriptor_step();
      consumer.wait_full();
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < kStepsPerKTile; step++) {
        const Descriptor left = first_left + offset + step * Mma::Left::kStep;
        const Descriptor right = first_right + offset + step * Mma::Right::kStep;
        Mma::step(sums, left, right, !is_first || step > 0);
        if (step == kReleaseStep) {
          wgmma_commit();
          wgmma_wait<1>();
          if (!is_first) {
            consumer.release(previous);
          }
        }
      }
      if (kReleaseStep < kStepsPerKTile - 1) {
        wgmma_commit();
      }
      previous = consumer.state.stage;
      consumer.state.advance(consumer.layout);
    };
    multiply_k_tile(true);
    int k_tile = 1;
#pragma unroll 1
    for (; k_tile < k_tiles() / 2; k_tile++) {
      multiply_k_tile(false);
    }
    halfway();
#pragma unroll 1
    for (; k_tile < k_tiles(); k_tile++) {
      multiply_k_tile(false);
    }
    wgmma_wait<0>();
    sums.compiler_fence();
    consumer.release(previous);
  }

  // multiply_scaled adds each k-tile's product, times its scales, to sums in f32.
  template <int Width>
  DEVICE void multiply_scaled(Consumer& consumer, AccumulatorsOf<Width>& sums) const {
    const Turn turn(consumer);
    const Descriptor first_left = KMajor::describe(consumer.a(0));
    const Descriptor first_right = KMajor::describe(consumer.b(0));
    const int stage_step = (kTileRows + product.max_width.value) * (kSwizzleBytes >> 4);
    sums = {};
#pragma unroll 1
    for (int k_tile = 0; k_tile < k_tiles(); k_tile++) {
      const int stage = consumer.state.stage;
      const Descriptor left = first_left + stage * stage_step;
      const Descriptor right = first_right + stage * stage_step;
      AccumulatorsOf<Width> partial;
      partial.compiler_fence();
      consumer.wait_full();
      turn.wait();
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < kStepsPerKTile; step++) {
        FP8Mma::step(partial, left + step * KMajor::kStep, right + step * KMajor::kStep, step > 0);
      }
      wgmma_commit();
      turn.pass();
      const Pack<float>* scales = reinterpret_cast<const Pack<float>*>(stage_scales(stage)) + threadIdx.x % 4;
      Pack<float> next = scales[0];
      consumer.state.advance(consumer.layout);
      wgmma_wait<0>();
      partial.compiler_fence();
#pragma unroll
      for (int step = 0; step < Width / kWidthStep; step++) {
        const Pack<float> scale = next;
        if (step + 1 < Width / kWidthStep) {
          next = scales[4 * (step + 1)];
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
          sums.at[8 * step + i] += partial.at[8 * step + i] * scale.at[i / 4 * 2 + i % 2];
        }
      }
      __syncwarp();
      consumer.release(stage);
    }
  }

  // RoundedStep is a thread's part of 16 rows of a tile, in bf16.
  using RoundedStep = Pack<uint32_t>;

  template <int Width>
  static DEVICE RoundedStep round_step(const AccumulatorsOf<Width>& sums, int step) {
    RoundedStep pairs;
#pragma unroll
    for (int i = 0; i < RoundedStep::kCount; i++) {
      pairs.at[i] = round_pair<bf16>({sums.at[8 * step + 2 * i], sums.at[8 * step + 2 * i + 1]});
    }
    return pairs;
  }

  // stage_steps waits for the staged tile to be free, and writes so many steps there, transposed. step_at returns each.
  template <int MaxSteps, typename StepAt>
  DEVICE void stage_steps(int warp, int& parity, int steps, StepAt step_at) const {
    const int lane = threadIdx.x % kWarpSize;
    const uint32_t first = shared_address(staged_tile()) + staged_offset(lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2);
    parity ^= 1;
    storage.drained.wait(parity, watchdog);
#pragma unroll
    for (int step = 0; step < MaxSteps; step++) {
      if (step < steps) {
        const RoundedStep pairs = step_at(step);
        const uint32_t address = first + step * kWidthStep * kStagedRowBytes;
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                     "r"(pairs.at[0]), "r"(pairs.at[1]), "r"(pairs.at[2]), "r"(pairs.at[3])
                     : "memory");
      }
    }
    __syncwarp();
    if (elect_one()) {
      storage.staged.arrive_expect_tx(0);
    }
    // The compiler keeps the pipeline's state in uniform registers only where it knows that the warp is converged.
    __syncwarp();
  }

  // consume multiplies every tile, and stages it for the epilogue.
  DEVICE void consume(int warp) const {
    constexpr int kMaxHeldSteps = (kTileColumns - kMaxStagedBF16Rows) / kWidthStep;
    Consumer consumer{storage.common, layout(), watchdog, warp};
    if (kIsFP8) {
      start_turns(consumer);
    }
    int parity = 0;
    // `held` is the part of the last tile that did not fit in the staged tile.
    RoundedStep held[kMaxHeldSteps] = {};
    int held_steps = 0;
    const auto stage_held = [&] {
      if (!kIsFP8 && held_steps > 0) {
        stage_steps<kMaxHeldSteps>(warp, parity, held_steps, [&](int step) { return held[step]; });
        held_steps = 0;
      }
    };
    for (uint32_t n = 0;; n++) {
      // The shuffle tells the compiler that the width is warp-uniform.
      const int tile_width = __shfl_sync(kFullWarpMask, storage.queue.at(n, watchdog).width(), 0);
      if (tile_width == 0) {
        break;
      }
      if (threadIdx.x == 0) {
        storage.queue.note_started();
      }
      with_width<kWidthStep, kMaxWidth>(tile_width, [&](auto width) {
        constexpr int kSteps = decltype(width)::value / kWidthStep;
        AccumulatorsOf<decltype(width)::value> sums;
        if constexpr (kIsFP8) {
          multiply_scaled(consumer, sums);
        } else {
          multiply(consumer, sums, stage_held);
        }
        constexpr int kFirstSteps = kSteps < kStagedSteps ? kSteps : kStagedSteps;
        stage_steps<kFirstSteps>(warp, parity, kFirstSteps, [&](int step) { return round_step(sums, step); });
        held_steps = kSteps - kFirstSteps;
#pragma unroll
        for (int step = 0; step < kMaxHeldSteps; step++) {
          held[step] = kFirstSteps + step < kSteps ? round_step(sums, kFirstSteps + step) : RoundedStep{};
        }
      });
    }
    stage_held();
  }

  DEVICE Words load_staged(int row, int block) const {
    return load_from_block(shared_address(staged_tile()) + staged_offset(row, threadIdx.x % kBlockLanes), block);
  }

  // finish_swiglu reads both blocks' tiles, so the cluster's eight warps share out the rows.
  DEVICE void finish_swiglu(const Tile& tile, int warp, int parity) const {
    const int lane = threadIdx.x % kWarpSize;
    const int share = tile.width() / (kClusterBlocks * kWarpgroupWarps);
    const int first = tile.first + (cluster_block_rank() * kWarpgroupWarps + warp) * share;
    const EpilogueWarp<kIsFP8> epilogue(product.epilogue, first, min(first + share, tile.end), tile.column);
    storage.staged.wait(parity, watchdog);
    fence_cluster();
    if (lane < kClusterBlocks) {
      storage.both_staged.arrive_remote(lane);
    }
    storage.both_staged.wait<kClusterScope>(parity, watchdog);
    epilogue.swiglu([&](int row, int half) { return load_staged(row - tile.first, half); });
    __syncwarp();
    if (lane < kClusterBlocks) {
      storage.drained.arrive_remote(lane);
    }
  }

  // finish_own_tile applies an epilogue that reads only this block's tile.
  DEVICE void finish_own_tile(const Tile& tile, int warp, int parity) const {
    const int share = tile.width() / kWarpgroupWarps;
    const int first = tile.first + warp * share;
    const EpilogueWarp<kIsFP8> epilogue(product.epilogue, first, min(first + share, tile.end), tile.column);
    const auto staged_row = [&](int row) {
      return *reinterpret_cast<const Words*>(staged_tile() + staged_offset(row - tile.first, threadIdx.x % kBlockLanes));
    };
    if (is_swiglu_backward()) {
      epilogue.prefetch_saved();
      storage.staged.wait(parity, watchdog);
      epilogue.swiglu_backward(staged_row);
    } else {
      storage.staged.wait(parity, watchdog);
      epilogue.weigh(staged_row);
    }
    __syncwarp();
    if (elect_one()) {
      storage.drained.arrive_expect_tx(0);
    }
  }

  // finish applies the epilogue to each tile, in as many parts as it is staged in.
  DEVICE void finish(int warp) const {
    int parity = 0;
    for (uint32_t n = 0;; n++) {
      const Tile tile = storage.queue.at(n, watchdog);
      if (tile.is_empty()) {
        return;
      }
#pragma unroll 1
      for (int first = tile.first; first < tile.end; first += kStagedRows) {
        const Tile part = {tile.matrix, first, min(first + kStagedRows, tile.end), tile.column};
        if (is_swiglu()) {
          finish_swiglu(part, warp, parity);
        } else {
          finish_own_tile(part, warp, parity);
        }
        parity ^= 1;
      }
    }
  }

  DEVICE void run() const {
    // The shuffle tells the compiler that the value is warp-uniform.
    const int warp = __shfl_sync(kFullWarpMask, threadIdx.x / kWarpSize, 0);
    init_barriers(warp);
    cluster_sync();
    const int producer_warp = warp - kConsumerWarps;
    // The weights' loads need only the offsets. Those are older than the previous kernel, unless this one gathers.
    const bool starts_early = !gathers() && (producer_warp == kWeightsWarp || producer_warp == kQueueWarp);
    if (!starts_early) {
      wait_for_previous_kernel();
    }
    // Each role ends at a barrier, since a block must not exit while the other still reaches into its shared memory.
    if (warp < kConsumerWarps) {
      acquire_registers<kLimits[Kind].consumer_registers>();
      consume(warp);
      cluster_sync();
    } else if (warp < kConsumerWarps + kWarpgroupWarps) {
      release_registers<kLimits[Kind].producer_registers>();
      produce(producer_warp);
      cluster_sync();
    } else {
      release_registers<kLimits[Kind].epilogue_registers>();
      finish(producer_warp - kWarpgroupWarps);
      cluster_sync();
    }
  }
};

#define PRODUCT_KERNEL(name, kind)                                                                          \
  KERNEL __launch_bounds__(kThreads, 1) __cluster_dims__(kClusterBlocks, 1, 1)                              \
      name(const __grid_constant__ TensorMap weights, const __grid_constant__ RowMaps rows,                 \
           const __grid_constant__ Product product, Watchdog watchdog) {                                    \
    Block<kind>{weights, rows, product, watchdog, reinterpret_cast<Storage&>(hoisted_shared_storage())}.run(); \
  }
PRODUCT_KERNEL(layer_forward_bf16, kForwardBF16)
PRODUCT_KERNEL(layer_backward_bf16, kBackwardBF16)
PRODUCT_KERNEL(layer_fp8, kFP8)
PRODUCT_KERNEL(layer_swiglu_backward_fp8, kSwiGLUBackwardFP8)
