// C = A·Bᵀ for an A of a few rows, whatever the alignment of the rows. Reading B once is what takes the time, so B goes
// from global memory straight to the tensor cores. It needs sm_80.
//
// A block multiplies 16 rows of B by 8 rows of A, and its warps divide the depth. Its rows of B are `row_step` apart,
// which makes them all start at the same offset within 16 bytes. So B is read in aligned packs, and only A is shifted
// to match. The order of the terms within an MMA step does not matter, so a lane uses its pack as it is loaded.
#include "mma.cuh"
#include "shifted_pack.cuh"

constexpr int kRowsOfA = 8;
constexpr int kRowsOfB = 16;
constexpr int kMaxWarps = 16;
// kStepPacks is the packs of a row in one MMA step. Each is held by one of four adjacent lanes.
constexpr int kStepPacks = 4;
// kSteps is the steps whose loads are all in flight before the first product.
constexpr int kSteps = 4;

// FewRows mirrors fewRowsParams in gemm_few_rows.go.
struct FewRows {
  void* c;
  const uint8_t* a;
  const uint8_t* b;
  // The scales are null unless the operands are FP8.
  const float* scale_a;
  const float* scale_b;
  int64_t row_bytes;
  int m, n;
  // C's strides are n and 1, or 1 and m where the host has exchanged A and B.
  int row_stride, column_stride;
  int row_step;
  // tiles_of_a is the number of blocks that read the same rows of B. They are adjacent, and so share them in L2.
  int tiles_of_a;
};

// LaneRows points to the rows that one lane reads. A row past the matrix's end is null, and counts as zeros.
struct LaneRows {
  const uint8_t *a, *upper_b, *lower_b;
};

template <typename T>
DEVICE void multiply_packs(float (&sums)[4], uint4 a, uint4 upper_b, uint4 lower_b) {
  const uint32_t left[] = {upper_b.x, lower_b.x, upper_b.y, lower_b.y, upper_b.z, lower_b.z, upper_b.w, lower_b.w};
  AFragment<T> left_fragment;
  BFragment<T> right_fragment;
  memcpy(left_fragment, left, sizeof(left));
  memcpy(right_fragment, &a, sizeof(a));
  mma_step(sums, left_fragment, right_fragment);
}

// load_elements reads a pack from byte `start` of a row, one element at a time. It has zeros from byte `end` on.
template <typename T>
DEVICE uint4 load_elements(const uint8_t* row, int64_t start, int64_t end) {
  Pack<T> pack = {};
#pragma unroll
  for (int i = 0; i < Pack<T>::kCount; i++) {
    if (row && start + i * int(sizeof(T)) < end) {
      pack.at[i] = reinterpret_cast<const T*>(row + start)[i];
    }
  }
  uint4 bits;
  memcpy(&bits, &pack, sizeof(bits));
  return bits;
}

// multiply_ends multiplies the bytes of each row before head_end, and those from tail_start on. The first lane of each
// four takes the head, and the others the tail.
template <typename T>
DEVICE void multiply_ends(float (&sums)[4], LaneRows rows, int head_end, int64_t tail_start, int64_t row_bytes) {
  const int pack = threadIdx.x % kStepPacks;
  const int64_t start = pack == 0 ? 0 : tail_start + 16 * (pack - 1);
  const int64_t end = pack == 0 ? min(int64_t(head_end), row_bytes) : row_bytes;
  multiply_packs<T>(sums, load_elements<T>(rows.a, start, end), load_elements<T>(rows.upper_b, start, end),
                    load_elements<T>(rows.lower_b, start, end));
}

// multiply_middle multiplies one warp's share of the `packs` whole packs that follow the head.
template <typename T>
DEVICE void multiply_middle(float (&sums)[4], LaneRows rows, int head_end, int packs, int warp, int warps) {
  const uintptr_t a_start = uintptr_t(rows.a) + head_end;
  const int shift = a_start % 16;
  const uint4* a = reinterpret_cast<const uint4*>(a_start - shift);
  const uint4* upper_b = reinterpret_cast<const uint4*>(rows.upper_b + head_end);
  const uint4* lower_b = reinterpret_cast<const uint4*>(rows.lower_b + head_end);
  constexpr int kRoundPacks = kSteps * kStepPacks;
#pragma unroll 1
  for (int first = warp * kRoundPacks; first < packs; first += warps * kRoundPacks) {
    uint4 low_a[kSteps] = {};
    uint4 high_a[kSteps] = {};
    uint4 upper[kSteps] = {};
    uint4 lower[kSteps] = {};
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      const int pack = first + step * kStepPacks + threadIdx.x % kStepPacks;
      if (pack < packs && rows.upper_b) {
        upper[step] = __ldg(upper_b + pack);
      }
      if (pack < packs && rows.lower_b) {
        lower[step] = __ldg(lower_b + pack);
      }
      if (pack < packs && rows.a) {
        low_a[step] = __ldg(a + pack);
        high_a[step] = __ldg(a + pack + 1);
      }
    }
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      multiply_packs<T>(sums, shifted_pack(low_a[step], high_a[step], shift), upper[step], lower[step]);
    }
  }
}

template <typename T, typename Out>
DEVICE void gemm_few_rows(const FewRows& gemm) {
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const int warps = blockDim.x / kWarpSize;
  const int first_a = blockIdx.x % gemm.tiles_of_a * kRowsOfA;
  const int tile_of_b = blockIdx.x / gemm.tiles_of_a;
  const int first_b = tile_of_b / gemm.row_step * gemm.row_step * kRowsOfB + tile_of_b % gemm.row_step;

  const auto row_of = [&](const uint8_t* matrix, int row, int rows) {
    return row < rows ? matrix + row * gemm.row_bytes : nullptr;
  };
  const int row = lane / kStepPacks;
  const LaneRows rows = {
      row_of(gemm.a, first_a + row, gemm.m),
      row_of(gemm.b, first_b + row * gemm.row_step, gemm.n),
      row_of(gemm.b, first_b + (row + kRowsOfB / 2) * gemm.row_step, gemm.n),
  };
  // The head ends where B's rows become aligned. The last whole pack is left to the tail, since shifting A reads one more.
  const int head_end = -(first_b * gemm.row_bytes) & 15;
  const int packs = max((gemm.row_bytes - head_end) / 16 - 1, int64_t(0));

  Pack<float, 4> sums = {};
  if (warp == 0) {
    multiply_ends<T>(sums.at, rows, head_end, head_end + int64_t(16) * packs, gemm.row_bytes);
  } else {
    multiply_middle<T>(sums.at, rows, head_end, packs, warp - 1, warps - 1);
  }
  __shared__ Pack<float, 4> partials[kMaxWarps][kWarpSize];
  partials[warp][lane] = sums;
  __syncthreads();
  if (warp != 0) {
    return;
  }
  for (int other = 1; other < warps; other++) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      sums.at[i] += partials[other][lane].at[i];
    }
  }
  const float scale = gemm.scale_a ? *gemm.scale_a * *gemm.scale_b : 1;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int64_t row_of_a = first_a + 2 * (lane % kStepPacks) + i % 2;
    const int64_t row_of_b = first_b + (row + i / 2 * kRowsOfB / 2) * gemm.row_step;
    if (row_of_a < gemm.m && row_of_b < gemm.n) {
      static_cast<Out*>(gemm.c)[row_of_a * gemm.row_stride + row_of_b * gemm.column_stride] = Out(sums.at[i] * scale);
    }
  }
}

#define GEMM_FEW_ROWS(name, T, Out)                                                            \
  KERNEL __launch_bounds__(kMaxWarps* kWarpSize, 1) gemm_few_rows_##name(const FewRows gemm) { \
    gemm_few_rows<T, Out>(gemm);                                                               \
  }
GEMM_FEW_ROWS(bf16, bf16, bf16)
GEMM_FEW_ROWS(f16, f16, f16)
GEMM_FEW_ROWS(tf32, tf32, float)
GEMM_FEW_ROWS(fp8, e4m3, bf16)
