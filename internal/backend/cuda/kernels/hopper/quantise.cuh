// What the casts to e4m3 share. Each matches its twin in package lowp bit for bit.
#pragma once

#include <cuda_fp16.h>

#include "slabs.cuh"

enum class Recipe { kRowwise, kFoldedMX, kBlock };

// A magnitude is a bf16 without its sign, which orders as an integer. NaN is cut down to infinity before it meets an atomic.
constexpr uint32_t kInfinite = 0x7f80;
constexpr int kExponentBias = 127, kNaNScale = 255;
// These are lowp.FoldSpread and lowp.FoldRange, and the exponent of the rowwise recipe's least scale.
constexpr int kFoldSpread = 5, kFoldRange = 60, kLeastRowwise = -48;

DEVICE uint32_t magnitudes(uint32_t pair) { return pair & 0x7fff7fff; }
DEVICE uint32_t larger_half(uint32_t pair) { return max(pair & 0xffff, pair >> 16); }
DEVICE float half_of(uint32_t pair, int half) { return __uint_as_float(half ? pair & 0xffff0000 : pair << 16); }

// scale_for is the E8M0 that brings amax into e4m3's top binade. Rounding up, it also keeps it from passing 448.
DEVICE int scale_for(uint32_t amax, bool round_up) {
  return amax >= kInfinite ? kNaNScale : max(int(amax + (round_up ? 0x1f : 0) >> 7) - 8, 0);
}

template <Recipe R>
DEVICE int vector_scale_for(uint32_t amax, bool round_up) {
  return R == Recipe::kRowwise ? max(scale_for(amax, true), kExponentBias + kLeastRowwise) : scale_for(amax, round_up);
}

DEVICE float inverse_of(int scale) { return __int_as_float(scale == kNaNScale ? 0x7fffffff : (2 * kExponentBias - scale) << 23); }
DEVICE uint16_t as_bf16(int scale) { return scale == kNaNScale ? 0x7fff : scale == 0 ? 0x40 : scale << 7; }

DEVICE uint16_t to_codes(float low, float high) {
  uint16_t codes;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(high), "f"(low));
  return codes;
}

DEVICE uint16_t to_codes(__half2 pair) {
  uint16_t codes;
  asm("cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;" : "=h"(codes) : "r"(reinterpret_cast<const uint32_t&>(pair)));
  return codes;
}

DEVICE __half2 from_codes(uint16_t codes) {
  uint32_t pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(codes));
  return reinterpret_cast<const __half2&>(pair);
}

// Sixteen codes are a thread's share of a vector.
using Codes = Pack<uint16_t>;

template <typename Element>
DEVICE Codes encode(Element element, float multiplier) {
  Codes codes;
#pragma unroll
  for (int i = 0; i < 8; i++) codes.at[i] = to_codes(element(2 * i) * multiplier, element(2 * i + 1) * multiplier);
  return codes;
}

// encode_folded quantises to MX, and then moves the block's scale onto its vector's. It sets unfoldable where that is not allowed.
template <typename Element>
DEVICE Codes encode_folded(Element element, uint32_t block_amax, uint32_t vector_amax, bool round_up, int* unfoldable) {
  const int own = scale_for(block_amax, round_up), common = scale_for(vector_amax, round_up), spread = common - own;
  const Codes exact = encode(element, inverse_of(common == kNaNScale ? kNaNScale : own));
  // Wherever f16 cannot hold the product, e4m3 rounds it to zero anyway.
  const __half2 shift = __float2half2_rn(inverse_of(kExponentBias + min(spread, 24)));
  Codes folded;
#pragma unroll
  for (int i = 0; i < 8; i++) folded.at[i] = to_codes(__hmul2_rn(from_codes(exact.at[i]), shift));

  bool refused = vector_amax != 0 && abs(common - kExponentBias) > kFoldRange;
  if (spread > kFoldSpread && block_amax != 0) {
    const float back = inverse_of(kExponentBias - min(spread, 24));
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const float2 was = __half22float2(from_codes(exact.at[i])), is = __half22float2(from_codes(folded.at[i]));
      refused |= was.x != is.x * back || was.y != is.y * back;
    }
  }
  if (refused) *unfoldable = 1;
  return folded;
}

struct BlockScaling {
  float multiplier, scale;
};

DEVICE BlockScaling block_scaling(uint32_t amax, bool round_up) {
  if (amax >= kInfinite) return {inverse_of(kNaNScale), inverse_of(kNaNScale)};
  const float a = fmaxf(half_of(amax, 0), 1e-4f);
  if (!round_up) return {__fdiv_rn(448, a), __fdiv_rn(a, 448)};
  const int scale = (__float_as_int(a) + 0x1fffff >> 23) - 8;
  return {inverse_of(scale), __int_as_float(scale << 23)};
}

// lane_max is over the lanes that differ only in the bits from first up to, and not including, end.
DEVICE uint32_t lane_max(uint32_t pair, int first, int end) {
#pragma unroll
  for (int distance = first; distance < end; distance *= 2) pair = __vmaxu2(pair, __shfl_xor_sync(kAllLanes, pair, distance));
  return pair;
}

// Groups split a matrix's rows: at offsets, or without those evenly.
struct Groups {
  const int* offsets;
  int count, rows;

  DEVICE int end(int group) const { return group < 0 ? 0 : offsets ? __ldg(offsets + group) : rows / count * (group + 1); }

  // count_while counts the groups that pass a test which, once failed, no later group passes. The whole warp must call it.
  template <typename Test>
  DEVICE int count_while(Test test) const {
    for (int passed = 0;; passed += kWarp) {
      const int group = passed + threadIdx.x % kWarp, more = __popc(__ballot_sync(kAllLanes, group < count && test(group)));
      if (more < kWarp) return passed + more;
    }
  }
};

// A Cast is the arguments of every cast kernel.
struct Cast {
  const bf16* from;
  Groups groups;
  int columns;
  bool round_up;
  uint8_t* codes;
  // scales are a bf16 for each vector, or in the block recipe an f32 for each slab of one.
  void* scales;
  // column_amax is [group][column]. A cast of rows gathers it if it is there, and a cast of columns reads it.
  uint16_t* column_amax;
  int* unfoldable;
};

#define CAST_KERNEL(name, bounds, ...)                                                                                            \
  KERNEL __launch_bounds__ bounds name(const bf16* from, const int* offsets, int groups, int rows, int columns, int round_up,     \
                                       uint8_t* codes, void* scales, uint16_t* column_amax, int* unfoldable) {                    \
    __VA_ARGS__({from, {offsets, groups, rows}, columns, round_up != 0, codes, scales, column_amax, unfoldable});                 \
  }
