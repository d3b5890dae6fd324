// Quantises both operands of a grouped GEMM to MXFP8, and writes the dequantised values as bf16, in the operands' own
// layouts.
//
// bf16 holds those values exactly, except 2^128, which RCEIL makes of the largest bf16 values and which becomes
// infinity. Every row's length must be a multiple of kMXBlock.
#include "group_spans.cuh"
#include "mx.cuh"

// A word holds two bf16.
using Words = Pack<uint32_t>;
constexpr int kPackElements = 8;
// Each lane loads kInFlight packs before it needs the first, which keeps DRAM busy from a small grid.
constexpr int kInFlight = 8;
constexpr int kThreads = 256;
constexpr int kBlocksPerSM = 2;

DEVICE uint32_t max_magnitudes(uint32_t largest, uint32_t word) { return __vmaxu2(largest, word & 0x7fff7fff); }

struct Scale {
  float value, reciprocal;

  DEVICE Scale(uint32_t amax, bool rceil) {
    const uint32_t scale = mx_scale(amax, rceil);
    value = scale_value(scale);
    reciprocal = scale_reciprocal(scale);
  }

  // decode quantises and dequantises one f32. If the scale is NaN, so is the result, whatever the rounding gave.
  DEVICE uint32_t decode(uint32_t f32_bits) const {
    return __float_as_uint(round_to_e4m3(__uint_as_float(f32_bits) * reciprocal) * value);
  }
};

DEVICE uint32_t decode_word(uint32_t word, const Scale& low, const Scale& high) {
  constexpr uint32_t kUpperHalves = 0x7632;
  return __byte_perm(low.decode(word << 16), high.decode(word & 0xffff0000), kUpperHalves);
}

// decode_along_rows handles MX blocks of consecutive elements, with four lanes per block.
DEVICE void decode_along_rows(Words* to, const Words* from, int64_t elements, bool rceil) {
  const int64_t packs = elements / kPackElements;
  const int lane = threadIdx.x % kWarpSize;
  for (int64_t first = (global_thread_id() - lane) * kInFlight; first < packs;
       first += grid_thread_count() * kInFlight) {
    const int64_t index = first + lane;
    Words loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      loaded[i] = index + i * kWarpSize < packs ? from[index + i * kWarpSize] : Words{};
    }
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      uint32_t amax = 0;
#pragma unroll
      for (uint32_t word : loaded[i].at) {
        amax = max_magnitudes(amax, word);
      }
      amax = max(amax & 0xffff, amax >> 16);
      amax = max(amax, __shfl_xor_sync(kFullWarpMask, amax, 1));
      amax = max(amax, __shfl_xor_sync(kFullWarpMask, amax, 2));
      const Scale scale(amax, rceil);
#pragma unroll
      for (uint32_t& word : loaded[i].at) {
        word = decode_word(word, scale, scale);
      }
      if (index + i * kWarpSize < packs) {
        to[index + i * kWarpSize] = loaded[i];
      }
    }
  }
}

// A Strip is the rows that make one MX block in every column: 32, or fewer at the end of a group.
struct Strip {
  int64_t first;
  int rows;
};

// decode_down_columns handles MX blocks that run down columns. A warp takes 64 columns of a strip at a time, with eight
// lanes across and four down.
template <typename StripAt>
DEVICE void decode_down_columns(Words* to, const Words* from, int columns, int64_t strips, StripAt strip_at,
                                bool rceil) {
  constexpr int kLanesDown = kMXBlock / kInFlight;
  constexpr int kLanesAcross = kWarpSize / kLanesDown;
  const int row_packs = columns / kPackElements;
  const int patches = (row_packs + kLanesAcross - 1) / kLanesAcross;
  const int lane = threadIdx.x % kWarpSize;
  const int row = lane / kLanesAcross;
  const int64_t step = int64_t(kLanesDown) * row_packs;
  for (int64_t patch = global_thread_id() / kWarpSize; patch < strips * patches;
       patch += grid_thread_count() / kWarpSize) {
    const Strip strip = strip_at(patch / patches);
    if (strip.rows <= 0) {
      continue;
    }
    const int pack = int(patch % patches) * kLanesAcross + lane % kLanesAcross;
    const int rows_left = pack < row_packs ? strip.rows - row : 0;
    const int64_t index = (strip.first + row) * row_packs + pack;
    Words loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      loaded[i] = i * kLanesDown < rows_left ? from[index + i * step] : Words{};
    }
#pragma unroll
    for (int w = 0; w < Words::kCount; w++) {
      uint32_t amax = 0;
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        amax = max_magnitudes(amax, loaded[i].at[w]);
      }
      amax = __vmaxu2(amax, __shfl_xor_sync(kFullWarpMask, amax, kLanesAcross));
      amax = __vmaxu2(amax, __shfl_xor_sync(kFullWarpMask, amax, 2 * kLanesAcross));
      const Scale low(amax & 0xffff, rceil);
      const Scale high(amax >> 16, rceil);
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        loaded[i].at[w] = decode_word(loaded[i].at[w], low, high);
      }
    }
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      if (i * kLanesDown < rows_left) {
        to[index + i * step] = loaded[i];
      }
    }
  }
}

struct DecodeArgs {
  Words *left_to, *right_to;
  const Words *left, *right;
  Groups groups;
  int n, k;
  bool rceil;

  DEVICE int64_t used_rows() const { return groups.first(groups.count); }
  DEVICE int64_t weight_rows() const { return int64_t(groups.count) * n; }

  DEVICE void forward() const {
    decode_along_rows(left_to, left, used_rows() * k, rceil);
    decode_along_rows(right_to, right, weight_rows() * k, rceil);
  }

  DEVICE void input_gradient() const {
    decode_along_rows(left_to, left, used_rows() * n, rceil);
    const auto strip_at = [](int64_t strip) { return Strip{strip * kMXBlock, kMXBlock}; };
    decode_down_columns(right_to, right, k, weight_rows() / kMXBlock, strip_at, rceil);
  }

  DEVICE void weight_gradient() const {
    const int64_t slots_before_tail = groups.first_slot<kMXBlock>(groups.count);
    const auto strip_at = [&](int64_t slot) {
      const Span span = groups.span<kMXBlock>(slot);
      return Strip{span.first, span.end - span.first};
    };
    decode_down_columns(left_to, left, n, slots_before_tail, strip_at, rceil);
    decode_down_columns(right_to, right, k, slots_before_tail, strip_at, rceil);
  }
};

// A kernel does nothing if `enabled` is not null and points to 0.
#define DECODE(product)                                                                                                \
  KERNEL __launch_bounds__(kThreads, kBlocksPerSM) grouped_decode_##product(                                           \
      Words* left_to, Words* right_to, const Words* left, const Words* right, const int* offsets, int m, int n, int k, \
      int groups, int rceil, const uint32_t* enabled) {                                                                \
    if (enabled != nullptr && *enabled == 0) {                                                                         \
      return;                                                                                                          \
    }                                                                                                                  \
    DecodeArgs{left_to, right_to, left, right, {offsets, groups, m}, n, k, rceil != 0}.product();                      \
  }
DECODE(forward)
DECODE(input_gradient)
DECODE(weight_gradient)
