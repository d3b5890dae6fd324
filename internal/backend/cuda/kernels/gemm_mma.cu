// C = A·Bᵀ on the tensor cores of any card from sm_80 on: f64, and the portable sibling of Hopper's bf16.
//
// A block computes 128 × 128 and a warp 64 × 32, from a ring of slabs that are each 128 bytes deep.
#include "mma.cuh"
#include "tile_order.cuh"

constexpr int kThreads = 256, kSide = 128, kStages = 3, kRowPacks = 8;

// Odd rows swap their halves, so that the two rows that a quarter of a warp reads fall in different banks.
DEVICE int slab_index(int row, int pack) { return row * kRowPacks + (pack ^ row % 2 * 4); }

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

// copy_slab pads with zeros past depth k. Rows past the edge repeat the last one, and their results are not stored.
template <bool Aligned, typename T>
DEVICE void copy_slab(Pack<T>* slab, const T* matrix, int first_row, int rows, int first_depth, int k) {
  const int pack = threadIdx.x % kRowPacks, depth = first_depth + pack * Pack<T>::kCount;
#pragma unroll
  for (int i = 0; i < kSide * kRowPacks / kThreads; i++) {
    const int row = (i * kThreads + threadIdx.x) / kRowPacks;
    const T* from = matrix + int64_t(min(first_row + row, rows - 1)) * k;
    Pack<T>* to = slab + slab_index(row, pack);
    if constexpr (Aligned && __CUDA_ARCH__ >= 800) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                   "l"(from + (depth < k ? depth : 0)), "r"(depth < k ? 16 : 0)
                   : "memory");
    } else {
      Pack<T> held;
#pragma unroll
      for (int e = 0; e < Pack<T>::kCount; e++) held.at[e] = depth + e < k ? from[depth + e] : T(0.f);
      *to = held;
    }
  }
}

template <bool Aligned, typename T>
DEVICE void gemm_mma(T* c, const T* a, const T* b, int m, int n, int k) {
  using P = Pack<T>;
  constexpr int kDepth = kRowPacks * P::kCount, kSlab = kSide * kRowPacks;
  extern __shared__ uint4 ring[];
  const auto a_slab = [&](int slab) { return reinterpret_cast<P*>(ring) + slab % kStages * 2 * kSlab; };
  const TilePlace tile = banded_tile(blockIdx.x, tiles_over(m, kSide), tiles_over(n, kSide));
  const int slabs = tiles_over(k, kDepth);
  const auto start_copy = [&](int slab) {
    if (slab < slabs) {
      copy_slab<Aligned>(a_slab(slab), a, tile.row * kSide, m, slab * kDepth, k);
      copy_slab<Aligned>(a_slab(slab) + kSlab, b, tile.column * kSide, n, slab * kDepth, k);
    }
    commit_copies();
  };

  const int warp = threadIdx.x / kWarp, lane_row = threadIdx.x % kWarp / 4, lane_pack = threadIdx.x % 4;
  const int warp_row = warp % 2 * 64, warp_column = warp / 2 * 32;
  Accumulator<T> sum[4][4][4] = {};
  for (int slab = 0; slab < kStages - 1; slab++) start_copy(slab);
#pragma unroll 1
  for (int slab = 0; slab < slabs; slab++) {
    await_copies<kStages - 2>();
    __syncthreads();
    const P *a_now = a_slab(slab), *b_now = a_now + kSlab;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int first = slab_index(lane_row, half * 4 + lane_pack);
      P b_packs[4];
#pragma unroll
      for (int j = 0; j < 4; j++) b_packs[j] = b_now[first + (warp_column + j * 8) * kRowPacks];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const P top = a_now[first + (warp_row + i * 16) * kRowPacks];
        const P bottom = a_now[first + (warp_row + i * 16 + 8) * kRowPacks];
#pragma unroll
        for (int j = 0; j < 4; j++) mma_step(sum[i][j], top, bottom, b_packs[j]);
      }
      // Between the halves, so that the tensor cores have work queued while the copies are issued.
      if (half == 0) start_copy(slab + kStages - 1);
    }
  }

#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int64_t row = tile.row * kSide + warp_row + i * 8 + lane_row;
#pragma unroll
    for (int j = 0; j < 8; j++) {
      const int column = tile.column * kSide + warp_column + j / 2 * 8 + lane_pack * 2 + j % 2;
      if (row < m && column < n) c[row * n + column] = T(sum[i / 2][j / 2][i % 2 * 2 + j % 2]);
    }
  }
}

// The aligned kernels need k to be a multiple of a pack.
#define GEMM(name, T, aligned)                                                                             \
  KERNEL __launch_bounds__(kThreads) gemm_mma_##name(T* c, const T* a, const T* b, int m, int n, int k) { \
    gemm_mma<aligned>(c, a, b, m, n, k);                                                                   \
  }
GEMM(f64, double, true)
GEMM(bf16, bf16, true)
GEMM(unaligned_f64, double, false)
GEMM(unaligned_bf16, bf16, false)
