// The main loop of a GEMM on the tensor cores of any GPU from sm_80 on.
//
// A block computes 128 × 64 and a warp 64 × 32. The operands arrive through a cp.async pipeline of k-tiles: slices that
// are 128 bytes deep along K. Two blocks share an SM, so that one uses the tensor cores while the other waits at its
// barrier.
#pragma once

#include "mma.cuh"
#include "tile_order.cuh"

constexpr int kRows = 128;
constexpr int kColumns = 64;
constexpr int kThreads = kRows * kColumns / 64;
constexpr int kStages = 3;
constexpr int kRowBytes = 128;
constexpr int kRowPacks = kRowBytes / 16;

// swizzled_offset locates a byte of a row in a k-tile. The XOR avoids bank conflicts among any 8 rows' packs, and among
// any 4 rows' pairs of packs.
DEVICE int swizzled_offset(int row, int byte) { return row * kRowBytes + (byte ^ (row % 4 * 2 + row / 4 % 2) * 16); }

DEVICE void cp_async_commit() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int Pending>
DEVICE void cp_async_wait() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// load_rows loads one step's fragments of 8 rows of a k-tile, and writes them to every Stride-th Word of `to`.
template <int Stride>
DEVICE void load_rows(Word<double>* to, const uint8_t* rows, int step) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int offset = swizzled_offset(lane / 4, step * 64 + i * 32 + lane % 4 * 8);
    to[i * Stride] = *reinterpret_cast<const Word<double>*>(rows + offset);
  }
}

template <int Stride>
DEVICE void load_rows(Word<bf16>* to, const uint8_t* rows, int step) {
  const int lane = threadIdx.x % kWarpSize;
  uint32_t* words = reinterpret_cast<uint32_t*>(to);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[Stride]), "=r"(words[2 * Stride]), "=r"(words[3 * Stride])
               : "r"(shared_address(rows + swizzled_offset(lane % 8, step * 64 + lane / 8 * 16)))
               : "memory");
}

// A TileLoader copies Rows rows of an operand to shared memory, one k-tile per call. It fills with zeros past the
// operand's edges.
template <typename T, int Rows, bool Aligned>
struct TileLoader {
  static constexpr int kRowsPerPass = kThreads / kRowPacks;
  const T* next_source;
  int rows_left, depth_left, k;

  DEVICE TileLoader(const T* matrix, int first_row, int rows, int k) : k(k) {
    const int row = first_row + threadIdx.x / kRowPacks;
    const int depth = threadIdx.x % kRowPacks * Pack<T>::kCount;
    next_source = matrix + int64_t(row) * k + depth;
    rows_left = rows - row;
    depth_left = k - depth;
  }

  DEVICE void copy_next(uint8_t* k_tile) {
    k_tile += swizzled_offset(threadIdx.x / kRowPacks, threadIdx.x % kRowPacks * 16);
    const int rows = depth_left > 0 ? rows_left : 0;
    const T* source = next_source;
#pragma unroll
    for (int row = 0; row < Rows; row += kRowsPerPass) {
      // Without this barrier, the compiler keeps a pointer for every row and runs out of registers.
      asm volatile("" : "+l"(source));
      if constexpr (Aligned && __CUDA_ARCH__ >= 800) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(k_tile) + row * kRowBytes),
                     "l"(source), "r"(row < rows ? 16 : 0)
                     : "memory");
      } else {
        Pack<T> loaded;
#pragma unroll
        for (int e = 0; e < Pack<T>::kCount; e++) {
          loaded.at[e] = row < rows && e < depth_left ? source[e] : T(0.f);
        }
        *reinterpret_cast<Pack<T>*>(k_tile + row * kRowBytes) = loaded;
      }
      source += int64_t(kRowsPerPass) * k;
    }
    next_source += kRowBytes / sizeof(T);
    depth_left -= kRowBytes / sizeof(T);
  }

  // load loads one step's fragments of 8 rows. `first` counts rows from the start of the stage, where B's follow A's.
  template <int Stride>
  static DEVICE void load(Word<T>* to, const uint8_t* stage, int first, int step) {
    load_rows<Stride>(to, stage + first * kRowBytes, step);
  }
};

// WarpFragments are a warp's operands for one step. row() and column() locate the warp in the block's tile.
template <typename T>
struct WarpFragments {
  AFragment<T> a[4];
  BFragment<T> b[4];

  static DEVICE int row() { return threadIdx.x / kWarpSize % 2 * 64; }
  static DEVICE int column() { return threadIdx.x / kWarpSize / 2 * 32; }

  template <typename ALoader, typename BLoader>
  DEVICE void load(const uint8_t* stage, int step) {
#pragma unroll
    for (int j = 0; j < 4; j++) {
      BLoader::template load<1>(b[j], stage, kRows + column() + j * 8, step);
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
      ALoader::template load<2>(a[i / 2] + i % 2, stage, row() + i * 8, step);
    }
  }

  DEVICE void add_to(Accumulator<T> (&sum)[4][4][4]) const {
#pragma unroll
    for (int i = 0; i < 16; i++) {
      mma_step(sum[i / 4][i % 4], a[i / 4], b[i % 4]);
    }
  }
};

// mma_mainloop adds A·Bᵀ to a warp's accumulators. sum[i][j] is the 16 × 8 tile at (16i, 8j) from WarpFragments' row
// and column.
template <typename T, typename ALoader, typename BLoader>
DEVICE void mma_mainloop(Accumulator<T> (&sum)[4][4][4], ALoader& a_loader, BLoader& b_loader, int depth) {
  extern __shared__ uint4 pipeline[];
  const auto stage = [&](int k_tile) {
    return reinterpret_cast<uint8_t*>(pipeline) + k_tile % kStages * (kRows + kColumns) * kRowBytes;
  };
  const auto start_copy = [&](int k_tile) {
    a_loader.copy_next(stage(k_tile));
    b_loader.copy_next(stage(k_tile) + kRows * kRowBytes);
    cp_async_commit();
  };

  const int k_tiles = ceil_div(depth, kRowBytes / sizeof(T));
  for (int k_tile = 0; k_tile < kStages - 1; k_tile++) {
    start_copy(k_tile);
  }
  cp_async_wait<kStages - 2>();
  __syncthreads();
  // The fragments are double-buffered: each step's are loaded during the step before, even across the barrier.
  WarpFragments<T> first, second;
  first.template load<ALoader, BLoader>(stage(0), 0);
#pragma unroll 1
  for (int k_tile = 0; k_tile < k_tiles; k_tile++) {
    second.template load<ALoader, BLoader>(stage(k_tile), 1);
    start_copy(k_tile + kStages - 1);
    first.add_to(sum);
    cp_async_wait<kStages - 2>();
    __syncthreads();
    first.template load<ALoader, BLoader>(stage(k_tile + 1), 0);
    second.add_to(sum);
  }
  cp_async_wait<0>();
}
