// Quantises both operands of a grouped product to MXFP8, and writes what they decode to as bf16, in their own layouts.
//
// That is exact, but for 2^128, which RCEIL makes of the largest bf16 values and which becomes infinity.
// Every row's length is a multiple of a block.
#include "group_spans.cuh"
#include "mx.cuh"

// A word holds two bf16.
using Words = Pack<uint32_t>;
constexpr int kPackElements = 8;
// Each lane loads kHeld packs before it needs the first, which keeps DRAM busy from a small grid.
constexpr int kHeld = 8;
constexpr int kThreads = 256, kBlocksPerSM = 2;

DEVICE uint32_t larger_magnitudes(uint32_t largest, uint32_t word) { return __vmaxu2(largest, word & 0x7fff7fff); }

struct Scale {
  float value, reciprocal;

  DEVICE Scale(uint32_t amax, bool rceil) {
    const uint32_t scale = mx_scale(amax, rceil);
    value = scale_value(scale), reciprocal = scale_reciprocal(scale);
  }

  // Where value is NaN so is the result, whatever the rounding gave.
  DEVICE uint32_t decode(uint32_t f32_bits) const {
    return __float_as_uint(round_to_e4m3(__uint_as_float(f32_bits) * reciprocal) * value);
  }
};

DEVICE uint32_t decode_word(uint32_t word, const Scale& low, const Scale& high) {
  constexpr uint32_t kUpperHalves = 0x7632;
  return __byte_perm(low.decode(word << 16), high.decode(word & 0xffff0000), kUpperHalves);
}

// along_rows takes blocks of consecutive elements, four lanes to each.
DEVICE void along_rows(Words* to, const Words* from, int64_t elements, bool rceil) {
  const int64_t packs = elements / kPackElements;
  const int lane = threadIdx.x % kWarp;
  for (int64_t first = (grid_thread() - lane) * kHeld; first < packs; first += grid_threads() * kHeld) {
    const int64_t mine = first + lane;
    Words held[kHeld];
#pragma unroll
    for (int i = 0; i < kHeld; i++) held[i] = mine + i * kWarp < packs ? from[mine + i * kWarp] : Words{};
#pragma unroll
    for (int i = 0; i < kHeld; i++) {
      uint32_t amax = 0;
#pragma unroll
      for (uint32_t word : held[i].at) amax = larger_magnitudes(amax, word);
      amax = max(amax & 0xffff, amax >> 16);
      amax = max(amax, __shfl_xor_sync(kAllLanes, amax, 1));
      amax = max(amax, __shfl_xor_sync(kAllLanes, amax, 2));
      const Scale scale(amax, rceil);
#pragma unroll
      for (uint32_t& word : held[i].at) word = decode_word(word, scale, scale);
      if (mine + i * kWarp < packs) to[mine + i * kWarp] = held[i];
    }
  }
}

// A Strip is the rows of one block of every column: 32, or fewer at the end of a group.
struct Strip {
  int64_t first;
  int rows;
};

// down_columns gives a warp 64 columns of a strip at a time. Eight lanes lie across them, and four down.
template <typename StripAt>
DEVICE void down_columns(Words* to, const Words* from, int columns, int64_t strips, StripAt strip_at, bool rceil) {
  constexpr int kDown = kMXBlock / kHeld, kAcross = kWarp / kDown;
  const int row_packs = columns / kPackElements, patches = (row_packs + kAcross - 1) / kAcross;
  const int lane = threadIdx.x % kWarp, row = lane / kAcross;
  const int64_t step = int64_t(kDown) * row_packs;
  for (int64_t patch = grid_thread() / kWarp; patch < strips * patches; patch += grid_threads() / kWarp) {
    const Strip strip = strip_at(patch / patches);
    if (strip.rows <= 0) continue;
    const int pack = int(patch % patches) * kAcross + lane % kAcross;
    const int rows_left = pack < row_packs ? strip.rows - row : 0;
    const int64_t mine = (strip.first + row) * row_packs + pack;
    Words held[kHeld];
#pragma unroll
    for (int i = 0; i < kHeld; i++) held[i] = i * kDown < rows_left ? from[mine + i * step] : Words{};
#pragma unroll
    for (int w = 0; w < Words::kCount; w++) {
      uint32_t amax = 0;
#pragma unroll
      for (int i = 0; i < kHeld; i++) amax = larger_magnitudes(amax, held[i].at[w]);
      amax = __vmaxu2(amax, __shfl_xor_sync(kAllLanes, amax, kAcross));
      amax = __vmaxu2(amax, __shfl_xor_sync(kAllLanes, amax, 2 * kAcross));
      const Scale low(amax & 0xffff, rceil), high(amax >> 16, rceil);
#pragma unroll
      for (int i = 0; i < kHeld; i++) held[i].at[w] = decode_word(held[i].at[w], low, high);
    }
#pragma unroll
    for (int i = 0; i < kHeld; i++) {
      if (i * kDown < rows_left) to[mine + i * step] = held[i];
    }
  }
}

struct Decoding {
  Words *left_to, *right_to;
  const Words *left, *right;
  Groups groups;
  int n, k;
  bool rceil;

  DEVICE int64_t used_rows() const { return groups.first(groups.count); }
  DEVICE int64_t weight_rows() const { return int64_t(groups.count) * n; }

  DEVICE void forward() const {
    along_rows(left_to, left, used_rows() * k, rceil);
    along_rows(right_to, right, weight_rows() * k, rceil);
  }

  DEVICE void input_gradient() const {
    along_rows(left_to, left, used_rows() * n, rceil);
    const auto strip_at = [](int64_t strip) { return Strip{strip * kMXBlock, kMXBlock}; };
    down_columns(right_to, right, k, weight_rows() / kMXBlock, strip_at, rceil);
  }

  DEVICE void weight_gradient() const {
    const int64_t slots_before_tail = groups.first_slot<kMXBlock>(groups.count);
    const auto strip_at = [&](int64_t slot) {
      const Span span = groups.span<kMXBlock>(slot);
      return Strip{span.first, span.end - span.first};
    };
    down_columns(left_to, left, n, slots_before_tail, strip_at, rceil);
    down_columns(right_to, right, k, slots_before_tail, strip_at, rceil);
  }
};

// A kernel does nothing if there is a gate and it holds 0.
#define DECODE(product)                                                                                                \
  KERNEL __launch_bounds__(kThreads, kBlocksPerSM)                                                                     \
      grouped_decode_##product(Words* left_to, Words* right_to, const Words* left, const Words* right,                 \
                               const int* offsets, int m, int n, int k, int groups, int rceil, const uint32_t* gate) { \
    if (gate != nullptr && *gate == 0) return;                                                                         \
    Decoding{left_to, right_to, left, right, {offsets, groups, m}, n, k, rceil != 0}.product();                        \
  }
DECODE(forward)
DECODE(input_gradient)
DECODE(weight_gradient)
