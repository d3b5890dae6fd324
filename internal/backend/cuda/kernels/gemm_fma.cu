// C = A·Bᵀ on the FMA units: f32 on every GPU, and f64 on those without FP64 tensor cores.
//
// Sizes are in packs, so in f32 a block computes 128 × 128, a warp 64 × 64 and a thread 16 × 8. That thread tile needs
// 6 shared loads for 128 multiply-adds; the common 8 × 8 needs 8, and shared memory becomes the limit.
#include "tile_order.cuh"

constexpr int kThreads = 128;

template <typename T, bool Aligned>
struct FmaTile {
  using P = Pack<T>;
  static constexpr int kPack = P::kCount;
  static constexpr int kSide = 32 * kPack;
  static constexpr int kDepth = 2 * kPack;
  static constexpr int kLoads = 2 * kSide / kThreads;  // packs of each operand that a thread loads per k-tile

  // A SharedTile is a k-tile in shared memory: kDepth columns of an operand, transposed. The padding avoids bank
  // conflicts in the transposing stores.
  struct alignas(16) SharedTile {
    T at[kDepth][kSide + kPack];
  };

  // A TileLoader moves an operand from global memory to registers (fetch), and from there to a SharedTile (store).
  struct TileLoader {
    const T* source[kLoads];
    P loaded[kLoads];

    // Rows past the edge repeat the last one, and their results are not stored.
    DEVICE TileLoader(const T* matrix, int first_row, int rows, int k) {
#pragma unroll
      for (int i = 0; i < kLoads; i++) {
        source[i] = matrix + int64_t(min(first_row + row(i), rows - 1)) * k + depth();
      }
    }
    static DEVICE int row(int i) { return threadIdx.x / 2 + i * (kThreads / 2); }
    static DEVICE int depth() { return threadIdx.x % 2 * kPack; }

    DEVICE void fetch(int remaining) {
#pragma unroll
      for (int i = 0; i < kLoads; i++) {
        if constexpr (Aligned) {
          if (remaining > 0) {
            loaded[i] = *reinterpret_cast<const P*>(source[i]);
          }
        } else {
#pragma unroll
          for (int e = 0; e < kPack; e++) {
            loaded[i].at[e] = depth() + e < remaining ? source[i][e] : T(0);
          }
        }
        source[i] += kDepth;
      }
    }

    DEVICE void store(SharedTile& k_tile) const {
#pragma unroll
      for (int i = 0; i < kLoads; i++) {
#pragma unroll
        for (int e = 0; e < kPack; e++) {
          k_tile.at[depth() + e][row(i)] = loaded[i].at[e];
        }
      }
    }
  };

  // A Fragment is a thread's operands at one depth.
  struct Fragment {
    P a[4];
    P b[2];

    static DEVICE int row(int i) {
      return (threadIdx.x / 64 * 16 + i * 4 + threadIdx.x / 16 % 2 * 2 + threadIdx.x % 2) * kPack;
    }
    static DEVICE int column(int j) { return (threadIdx.x / 32 % 2 * 16 + j * 8 + threadIdx.x / 2 % 8) * kPack; }

    DEVICE void load(const SharedTile& a_tile, const SharedTile& b_tile, int depth) {
#pragma unroll
      for (int i = 0; i < 4; i++) {
        a[i] = *reinterpret_cast<const P*>(&a_tile.at[depth][row(i)]);
      }
#pragma unroll
      for (int j = 0; j < 2; j++) {
        b[j] = *reinterpret_cast<const P*>(&b_tile.at[depth][column(j)]);
      }
    }

    // add_to accumulates the outer product. It goes in serpentine order, so that each multiply-add reuses an operand of
    // the one before.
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
    __shared__ SharedTile a_tiles[2];
    __shared__ SharedTile b_tiles[2];
    const TileCoord tile = rasterize_tile(blockIdx.x, ceil_div(m, kSide), ceil_div(n, kSide));
    TileLoader a_loader(a, tile.row * kSide, m, k);
    TileLoader b_loader(b, tile.column * kSide, n, k);
    a_loader.fetch(k);
    b_loader.fetch(k);
    a_loader.store(a_tiles[0]);
    b_loader.store(b_tiles[0]);
    a_loader.fetch(k - kDepth);
    b_loader.fetch(k - kDepth);
    __syncthreads();

    T sum[4 * kPack][2 * kPack] = {};
    Fragment fragments[2];
    fragments[0].load(a_tiles[0], b_tiles[0], 0);
    int current = 0;
#pragma unroll 1
    for (int remaining = k; remaining > 0; remaining -= kDepth) {
#pragma unroll
      for (int depth = 0; depth < kDepth; depth++) {
        if (depth == kDepth - 1) {
          current ^= 1;
          a_loader.store(a_tiles[current]);
          b_loader.store(b_tiles[current]);
          // These loads are issued here because, at the top of the loop, the compiler would sink them towards their use
          // and expose their latency.
          a_loader.fetch(remaining - 2 * kDepth);
          b_loader.fetch(remaining - 2 * kDepth);
          __syncthreads();
        }
        fragments[(depth + 1) % 2].load(a_tiles[current], b_tiles[current], (depth + 1) % kDepth);
        fragments[depth % 2].add_to(sum);
      }
    }

#pragma unroll
    for (int i = 0; i < 4 * kPack; i++) {
      const int64_t row = tile.row * kSide + Fragment::row(i / kPack) + i % kPack;
#pragma unroll
      for (int j = 0; j < 2 * kPack; j++) {
        const int column = tile.column * kSide + Fragment::column(j / kPack) + j % kPack;
        if (row < m && column < n) {
          c[row * n + column] = sum[i][j];
        }
      }
    }
  }
};

// The aligned kernels need k to be a multiple of two packs.
#define GEMM(name, T, aligned)                                                                               \
  KERNEL __launch_bounds__(kThreads, 2) gemm_fma_##name(T* c, const T* a, const T* b, int m, int n, int k) { \
    FmaTile<T, aligned>::run(c, a, b, m, n, k);                                                              \
  }
GEMM(f32, float, true)
GEMM(f64, double, true)
GEMM(unaligned_f32, float, false)
GEMM(unaligned_f64, double, false)
