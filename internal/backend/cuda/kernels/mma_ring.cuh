// The main loop of a product on the tensor cores of any card from sm_80 on.
//
// A block computes 128 × 64 and a warp 64 × 32, from a ring of slabs that are each 128 bytes deep. Two blocks share an
// SM, so that one has the tensor cores while the other is at its barrier.
#pragma once

#include "mma.cuh"
#include "tile_order.cuh"

constexpr int kRows = 128, kColumns = 64, kThreads = kRows * kColumns / 64, kStages = 3;
constexpr int kRowBytes = 128, kRowPacks = kRowBytes / 16;

// The XOR puts any 8 rows' packs in different banks, and any 4 rows' pairs of packs.
DEVICE int slab_offset(int row, int byte) { return row * kRowBytes + (byte ^ (row % 4 * 2 + row / 4 % 2) * 16); }

DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int Pending>
DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// load_rows brings in a step's stretches of 8 rows of a slab, to every Stride-th Word.
template <int Stride>
DEVICE void load_rows(Word<double>* to, const uint8_t* rows, int step) {
  const int lane = threadIdx.x % kWarp;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    to[i * Stride] = *reinterpret_cast<const Word<double>*>(rows + slab_offset(lane / 4, step * 64 + i * 32 + lane % 4 * 8));
  }
}

template <int Stride>
DEVICE void load_rows(Word<bf16>* to, const uint8_t* rows, int step) {
  const int lane = threadIdx.x % kWarp;
  uint32_t* words = reinterpret_cast<uint32_t*>(to);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[Stride]), "=r"(words[2 * Stride]), "=r"(words[3 * Stride])
               : "r"(shared_address(rows + slab_offset(lane % 8, step * 64 + lane / 8 * 16)))
               : "memory");
}

// A Feed copies Rows rows of an operand, a slab at a time, with zeros past its edges.
template <typename T, int Rows, bool Aligned>
struct Feed {
  static constexpr int kSweep = kThreads / kRowPacks;
  const T* from;
  int rows_left, depth_left, k;

  DEVICE Feed(const T* matrix, int first_row, int rows, int k) : k(k) {
    const int row = first_row + threadIdx.x / kRowPacks, depth = threadIdx.x % kRowPacks * Pack<T>::kCount;
    from = matrix + int64_t(row) * k + depth, rows_left = rows - row, depth_left = k - depth;
  }

  DEVICE void copy_next(uint8_t* slab) {
    slab += slab_offset(threadIdx.x / kRowPacks, threadIdx.x % kRowPacks * 16);
    const int rows = depth_left > 0 ? rows_left : 0;
    const T* source = from;
#pragma unroll
    for (int row = 0; row < Rows; row += kSweep, source += int64_t(kSweep) * k) {
      // Or the compiler keeps a pointer for every row, and runs out of registers.
      asm volatile("" : "+l"(source));
      if constexpr (Aligned && __CUDA_ARCH__ >= 800) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(slab) + row * kRowBytes),
                     "l"(source), "r"(row < rows ? 16 : 0)
                     : "memory");
      } else {
        Pack<T> held;
#pragma unroll
        for (int e = 0; e < Pack<T>::kCount; e++) held.at[e] = row < rows && e < depth_left ? source[e] : T(0.f);
        *reinterpret_cast<Pack<T>*>(slab + row * kRowBytes) = held;
      }
    }
    from += kRowBytes / sizeof(T), depth_left -= kRowBytes / sizeof(T);
  }

  // load brings in a step's stretches of 8 rows. `first` counts from the start of the stage, where B's rows follow A's.
  template <int Stride>
  static DEVICE void load(Word<T>* to, const uint8_t* stage, int first, int step) {
    load_rows<Stride>(to, stage + first * kRowBytes, step);
  }
};

// Operands are a warp's fragments for one step.
template <typename T>
struct Operands {
  AFragment<T> a[4];
  BFragment<T> b[4];

  static DEVICE int row() { return threadIdx.x / kWarp % 2 * 64; }
  static DEVICE int column() { return threadIdx.x / kWarp / 2 * 32; }

  template <typename AFeed, typename BFeed>
  DEVICE void load(const uint8_t* stage, int step) {
#pragma unroll
    for (int j = 0; j < 4; j++) BFeed::template load<1>(b[j], stage, kRows + column() + j * 8, step);
#pragma unroll
    for (int i = 0; i < 8; i++) AFeed::template load<2>(a[i / 2] + i % 2, stage, row() + i * 8, step);
  }

  DEVICE void add_to(Accumulator<T> (&sum)[4][4][4]) const {
#pragma unroll
    for (int i = 0; i < 16; i++) mma_step(sum[i / 4][i % 4], a[i / 4], b[i % 4]);
  }
};

// add_product adds A·Bᵀ to a warp's sums. sum[i][j] is the 16 × 8 tile at 16i, 8j from Operands' row and column.
template <typename T, typename AFeed, typename BFeed>
DEVICE void add_product(Accumulator<T> (&sum)[4][4][4], AFeed& a_feed, BFeed& b_feed, int depth) {
  extern __shared__ uint4 ring[];
  const auto stage = [&](int slab) { return reinterpret_cast<uint8_t*>(ring) + slab % kStages * (kRows + kColumns) * kRowBytes; };
  const auto start_copy = [&](int slab) {
    a_feed.copy_next(stage(slab));
    b_feed.copy_next(stage(slab) + kRows * kRowBytes);
    commit_copies();
  };

  const int slabs = tiles_over(depth, kRowBytes / sizeof(T));
  for (int slab = 0; slab < kStages - 1; slab++) start_copy(slab);
  await_copies<kStages - 2>();
  __syncthreads();
  // Each step's operands load during the step before, across the barrier too.
  Operands<T> first, second;
  first.template load<AFeed, BFeed>(stage(0), 0);
#pragma unroll 1
  for (int slab = 0; slab < slabs; slab++) {
    second.template load<AFeed, BFeed>(stage(slab), 1);
    start_copy(slab + kStages - 1);
    first.add_to(sum);
    await_copies<kStages - 2>();
    __syncthreads();
    first.template load<AFeed, BFeed>(stage(slab + 1), 0);
    second.add_to(sum);
  }
  await_copies<0>();
}
