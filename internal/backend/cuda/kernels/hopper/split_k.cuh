// The epilogue for a tile whose depth is split among the blocks of a cluster.
//
// Each block writes its f32 sums over the pipeline's memory, laid out as in the output. Each then adds up a share of
// the tile from all of those blocks, in a fixed order, and stores it. It needs no TMA, so it also serves narrow tiles
// and outputs whose rows are not aligned. A block that uses it computes only one tile.
#pragma once

#include "epilogue.cuh"

constexpr int kMaxSplits = 8;

// init_split_barriers must be called by one thread, before run_gemms.
DEVICE void init_split_barriers(int consumer_warps, int splits) {
  shared_storage().partials_written.init(splits * consumer_warps);
  shared_storage().partials_read.init(splits * consumer_warps);
  fence_barrier_init();
}

// A PartialTile is one block's sums, in shared memory.
struct PartialTile {
  // columns counts those of the output.
  int columns;
  bool transposed;

  // pitch is the floats from one row to the next. Its padding keeps write() free of bank conflicts.
  DEVICE int pitch() const { return columns + (transposed ? 4 : 8); }

  template <int Columns>
  DEVICE void write(Consumer& consumer, const AccumulatorsOf<Columns>& acc) const {
    constexpr int kAllConsumersBarrier = 3;
    // The other warpgroup may still be reading the pipeline.
    sync_warps(kAllConsumersBarrier, consumer.layout.consumer_warps);
    const int lane = threadIdx.x % kWarpSize;
    const int row = consumer.warp * kBoxRows + lane / 4;
    const int column = 2 * (lane % 4);
    float* sums = reinterpret_cast<float*>(consumer.shared.pipeline);
    if (transposed) {
      float* to = sums + column * pitch() + row;
#pragma unroll
      for (int i = 0; i < Columns / 2; i++) {
        to[(8 * (i / 4) + i % 2) * pitch() + 8 * (i / 2 % 2)] = acc.at[i];
      }
      return;
    }
    float* to = sums + row * pitch() + column;
#pragma unroll
    for (int i = 0; i < Columns / 2; i += 2) {
      *reinterpret_cast<float2*>(to + 8 * (i / 2 % 2) * pitch() + 8 * (i / 4)) = {acc.at[i], acc.at[i + 1]};
    }
  }
};

// load_from_block reads Count floats from the shared memory of a block of the cluster.
template <int Count>
DEVICE Pack<float, Count> load_from_block(uint32_t address, int block) {
  uint32_t remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(block));
  Pack<float, Count> pack;
  if constexpr (Count == 4) {
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(pack.at[0]), "=f"(pack.at[1]), "=f"(pack.at[2]), "=f"(pack.at[3])
                 : "r"(remote));
  } else {
    asm volatile("ld.shared::cluster.f32 %0, [%1];" : "=f"(pack.at[0]) : "r"(remote));
  }
  return pack;
}

// A SplitSum adds up the PartialTiles of one tile.
template <typename Output>
struct SplitSum {
  PartialTile partial;
  // first is the tile's first element in the output, whose rows are `pitch` elements apart.
  Output* first;
  int pitch;
  // rows and columns are those of the tile that lie inside the output.
  int rows, columns;
  // This block has part `split` of the depth. The cluster's blocks are ordered by split, and then within their group.
  int split, splits;

  DEVICE int block_of(const PipelineLayout& layout, int other_split) const {
    return cluster_block_rank() + (other_split - split) * layout.sharing_blocks;
  }

  // arrive counts this warp at a barrier of each block that has a part of the tile.
  DEVICE void arrive(const PipelineLayout& layout, Barrier& barrier) const {
    const int lane = threadIdx.x % kWarpSize;
    __syncwarp();
    if (lane < splits) {
      barrier.arrive_remote(block_of(layout, lane));
    }
  }

  // add_and_store handles this thread's packs of Count columns. It loads Batch of them from every block before it uses
  // any, to hide the latency of remote shared memory.
  template <int Count, int MaxSplits, int Batch>
  DEVICE void add_and_store(const Consumer& consumer) const {
    const unsigned row_packs = columns / Count;
    const unsigned packs = rows * row_packs;
    const unsigned block_threads = consumer.layout.consumer_warps * kWarpSize;
    const unsigned stride = splits * block_threads;
    // Neighbouring warps are in different blocks, so that all blocks have a share of a small tile.
    const unsigned thread = (consumer.warp * splits + split) * kWarpSize + threadIdx.x % kWarpSize;
    const uint32_t sums = shared_address(consumer.shared.pipeline);
#pragma unroll 1
    for (unsigned start = thread; start < packs; start += Batch * stride) {
      Pack<float, Count> parts[Batch][MaxSplits] = {};
      int64_t offsets[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        const unsigned pack = start + i * stride;
        const int row = pack / row_packs;
        const int column = pack % row_packs * Count;
        offsets[i] = int64_t(row) * pitch + column;
        const uint32_t address = sums + (row * partial.pitch() + column) * sizeof(float);
#pragma unroll
        for (int part = 0; part < MaxSplits; part++) {
          if (pack < packs && part < splits) {
            parts[i][part] = load_from_block<Count>(address, block_of(consumer.layout, part));
          }
        }
      }
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        Pack<Output, Count> rounded;
#pragma unroll
        for (int element = 0; element < Count; element++) {
          float sum = parts[i][0].at[element];
#pragma unroll
          for (int part = 1; part < MaxSplits; part++) {
            sum += parts[i][part].at[element];
          }
          rounded.at[element] = Output(sum);
        }
        if (start + i * stride < packs) {
          *reinterpret_cast<Pack<Output, Count>*>(first + offsets[i]) = rounded;
        }
      }
    }
  }

  // run is called by every consumer warp, after PartialTile::write.
  DEVICE void run(Consumer& consumer) const {
    if (splits > 1) {
      fence_cluster();
    }
    arrive(consumer.layout, consumer.shared.partials_written);
    consumer.shared.partials_written.wait<kClusterScope>(0, consumer.watchdog);
    const bool aligned = pitch % 4 == 0;
    if (aligned && splits <= 2) {
      add_and_store<4, 2, 8>(consumer);
    } else if (aligned) {
      add_and_store<4, kMaxSplits, 2>(consumer);
    } else if (splits == 1) {
      add_and_store<1, 1, 8>(consumer);
    } else {
      add_and_store<1, kMaxSplits, 4>(consumer);
    }
    // A block must not exit while another reads its shared memory.
    arrive(consumer.layout, consumer.shared.partials_read);
    consumer.shared.partials_read.wait(0, consumer.watchdog);
  }
};
