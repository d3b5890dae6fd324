// C = A·Bᵀ on the plain FMA units: f32 everywhere, and f64 on cards without FP64 tensor cores.
//
// Sizes are in packs, so in f32 a block computes 128 × 128, a warp 64 × 64 and a thread 16 × 8. That thread tile needs
// 6 shared loads for 128 multiply-adds; the usual 8 × 8 needs 8, and shared memory becomes the limit.
#include "tile_order.cuh"

constexpr int kThreads = 128;

template <typename T, bool Aligned>
struct FmaTile {
  using P = Pack<T>;
  static constexpr int kPack = P::kCount, kSide = 32 * kPack, kDepth = 2 * kPack;
  static constexpr int kLoads = 2 * kSide / kThreads;  // packs of each operand that a thread brings in for a slab

  // A Slab is kDepth columns of an operand, transposed. The padding keeps the transposing stores out of each other's banks.
  struct alignas(16) Slab {
    T at[kDepth][kSide + kPack];
  };

  // A Feed carries an operand from global memory, through registers, to a slab.
  struct Feed {
    const T* from[kLoads];
    P held[kLoads];

    // Rows past the edge repeat the last one, and their results are not stored.
    DEVICE Feed(const T* matrix, int first_row, int rows, int k) {
#pragma unroll
      for (int i = 0; i < kLoads; i++) from[i] = matrix + int64_t(min(first_row + row(i), rows - 1)) * k + depth();
    }
    static DEVICE int row(int i) { return threadIdx.x / 2 + i * (kThreads / 2); }
    static DEVICE int depth() { return threadIdx.x % 2 * kPack; }

    DEVICE void fetch(int remaining) {
#pragma unroll
      for (int i = 0; i < kLoads; i++) {
        if constexpr (Aligned) {
          if (remaining > 0) held[i] = *reinterpret_cast<const P*>(from[i]);
        } else {
#pragma unroll
          for (int e = 0; e < kPack; e++) held[i].at[e] = depth() + e < remaining ? from[i][e] : T(0);
        }
        from[i] += kDepth;
      }
    }

    DEVICE void put(Slab& slab) const {
#pragma unroll
      for (int i = 0; i < kLoads; i++) {
#pragma unroll
        for (int e = 0; e < kPack; e++) slab.at[depth() + e][row(i)] = held[i].at[e];
      }
    }
  };

  // A Fragment is a thread's operands at one depth.
  struct Fragment {
    P a[4], b[2];

    static DEVICE int row(int i) { return (threadIdx.x / 64 * 16 + i * 4 + threadIdx.x / 16 % 2 * 2 + threadIdx.x % 2) * kPack; }
    static DEVICE int column(int j) { return (threadIdx.x / 32 % 2 * 16 + j * 8 + threadIdx.x / 2 % 8) * kPack; }

    DEVICE void load(const Slab& a_slab, const Slab& b_slab, int depth) {
#pragma unroll
      for (int i = 0; i < 4; i++) a[i] = *reinterpret_cast<const P*>(&a_slab.at[depth][row(i)]);
#pragma unroll
      for (int j = 0; j < 2; j++) b[j] = *reinterpret_cast<const P*>(&b_slab.at[depth][column(j)]);
    }

    // The path zigzags, so that each multiply-add shares an operand with the one before.
    DEVICE void add_to(T (&sum)[4 * kPack][2 * kPack]) const {
#pragma unroll
      for (int i = 0; i < 4 * kPack; i++) {
#pragma unroll
        for (int step = 0; step < 2 * kPack; step++) {
          const int j = i % 2 ? 2 * kPack - 1 - step : step;
          sum[i][j] += a[i / kPack].at[i % kPack] * b[j / kPack].at[j % kPack];
        }
      }
    }
  };

  static DEVICE void run(T* c, const T* a, const T* b, int m, int n, int k) {
    __shared__ Slab a_slabs[2], b_slabs[2];
    const TilePlace tile = banded_tile(blockIdx.x, tiles_over(m, kSide), tiles_over(n, kSide));
    Feed a_feed(a, tile.row * kSide, m, k), b_feed(b, tile.column * kSide, n, k);
    a_feed.fetch(k), b_feed.fetch(k);
    a_feed.put(a_slabs[0]), b_feed.put(b_slabs[0]);
    a_feed.fetch(k - kDepth), b_feed.fetch(k - kDepth);
    __syncthreads();

    T sum[4 * kPack][2 * kPack] = {};
    Fragment fragments[2];
    fragments[0].load(a_slabs[0], b_slabs[0], 0);
    int current = 0;
#pragma unroll 1
    for (int remaining = k; remaining > 0; remaining -= kDepth) {
#pragma unroll
      for (int depth = 0; depth < kDepth; depth++) {
        if (depth == kDepth - 1) {
          current ^= 1;
          a_feed.put(a_slabs[current]), b_feed.put(b_slabs[current]);
          // At the top of the loop, the compiler would sink these loads towards their use and expose their latency.
          a_feed.fetch(remaining - 2 * kDepth), b_feed.fetch(remaining - 2 * kDepth);
          __syncthreads();
        }
        fragments[(depth + 1) % 2].load(a_slabs[current], b_slabs[current], (depth + 1) % kDepth);
        fragments[depth % 2].add_to(sum);
      }
    }

#pragma unroll
    for (int i = 0; i < 4 * kPack; i++) {
      const int64_t row = tile.row * kSide + Fragment::row(i / kPack) + i % kPack;
#pragma unroll
      for (int j = 0; j < 2 * kPack; j++) {
        const int column = tile.column * kSide + Fragment::column(j / kPack) + j % kPack;
        if (row < m && column < n) c[row * n + column] = sum[i][j];
      }
    }
  }
};

// The aligned kernels need k to be a multiple of two packs.
#define GEMM(name, T, aligned)                                                                                \
  KERNEL __launch_bounds__(kThreads, 2) gemm_fma_##name(T* c, const T* a, const T* b, int m, int n, int k) { \
    FmaTile<T, aligned>::run(c, a, b, m, n, k);                                                               \
  }
GEMM(f32, float, true)
GEMM(f64, double, true)
GEMM(unaligned_f32, float, false)
GEMM(unaligned_f64, double, false)
