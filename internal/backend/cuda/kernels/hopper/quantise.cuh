// What the casts to e4m3 share. Each function matches its counterpart in package lowp bit for bit. A code is one e4m3
// byte, and a vector is a row or column along the GEMM's K dimension.
#pragma once

#include <cuda_fp16.h>

#include "k_tile_layout.cuh"

enum class Recipe { kRowwise, kFoldedMX, kBlock };

// A magnitude is a bf16's bits without the sign, so magnitudes compare as integers. NaN is clamped to infinity before
// it is used in an atomic.
constexpr uint32_t kInfinityBits = 0x7f80;
constexpr int kExponentBias = 127;
constexpr int kNaNScale = 255;
// These mirror lowp.FoldSpread and lowp.FoldRange, and the exponent of the rowwise recipe's smallest scale.
constexpr int kFoldSpread = 5;
constexpr int kFoldRange = 60;
constexpr int kMinRowwiseExponent = -48;

// A pair is two bf16 in one word.
DEVICE uint32_t magnitudes(uint32_t pair) { return pair & 0x7fff7fff; }
DEVICE uint32_t max_half(uint32_t pair) { return max(pair & 0xffff, pair >> 16); }
DEVICE float unpack_bf16(uint32_t pair, int half) { return __uint_as_float(half ? pair & 0xffff0000 : pair << 16); }

// scale_for returns the e8m0 scale that brings amax into e4m3's top binade. With round_up, the result also stays within
// 448.
DEVICE int scale_for(uint32_t amax, bool round_up) {
  return amax >= kInfinityBits ? kNaNScale : max(int((amax + (round_up ? 0x1f : 0)) >> 7) - 8, 0);
}

template <Recipe R>
DEVICE int vector_scale_for(uint32_t amax, bool round_up) {
  return R == Recipe::kRowwise ? max(scale_for(amax, true), kExponentBias + kMinRowwiseExponent)
                               : scale_for(amax, round_up);
}

// inverse_scale returns the reciprocal of an e8m0 scale, or NaN.
DEVICE float inverse_scale(int scale) {
  return __int_as_float(scale == kNaNScale ? 0x7fffffff : (2 * kExponentBias - scale) << 23);
}

DEVICE uint16_t scale_to_bf16(int scale) {
  constexpr int kNaN = 0x7fff;
  constexpr int kSubnormal = 0x40;  // 2^-127
  return scale == kNaNScale ? kNaN : (scale == 0 ? kSubnormal : scale << 7);
}

DEVICE uint16_t to_e4m3x2(float low, float high) {
  uint16_t codes;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(high), "f"(low));
  return codes;
}

DEVICE uint16_t to_e4m3x2(__half2 pair) {
  uint16_t codes;
  asm("cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;" : "=h"(codes) : "r"(reinterpret_cast<const uint32_t&>(pair)));
  return codes;
}

DEVICE __half2 from_e4m3x2(uint16_t codes) {
  uint32_t pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(codes));
  return reinterpret_cast<const __half2&>(pair);
}

// Codes is 16 e4m3 values: what one thread writes of a vector.
using Codes = Pack<uint16_t>;

// encode quantises element(0) to element(15), each times multiplier.
template <typename Element>
DEVICE Codes encode(Element element, float multiplier) {
  Codes codes;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    codes.at[i] = to_e4m3x2(element(2 * i) * multiplier, element(2 * i + 1) * multiplier);
  }
  return codes;
}

// encode_folded quantises to MXFP8, and then rescales the codes from their block's scale to their vector's. It sets
// *unfoldable if that loses more than the recipe allows.
template <typename Element>
DEVICE Codes encode_folded(Element element, uint32_t block_amax, uint32_t vector_amax, bool round_up, int* unfoldable) {
  const int block_scale = scale_for(block_amax, round_up);
  const int vector_scale = scale_for(vector_amax, round_up);
  const int spread = vector_scale - block_scale;
  const Codes exact = encode(element, inverse_scale(vector_scale == kNaNScale ? kNaNScale : block_scale));
  // Wherever f16 cannot hold the product, e4m3 rounds it to zero anyway.
  const __half2 shift = __float2half2_rn(inverse_scale(kExponentBias + min(spread, 24)));
  Codes folded;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    folded.at[i] = to_e4m3x2(__hmul2_rn(from_e4m3x2(exact.at[i]), shift));
  }

  bool cannot_fold = vector_amax != 0 && abs(vector_scale - kExponentBias) > kFoldRange;
  if (spread > kFoldSpread && block_amax != 0) {
    const float unshift = inverse_scale(kExponentBias - min(spread, 24));
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const float2 before = __half22float2(from_e4m3x2(exact.at[i]));
      const float2 after = __half22float2(from_e4m3x2(folded.at[i]));
      cannot_fold |= before.x != after.x * unshift || before.y != after.y * unshift;
    }
  }
  if (cannot_fold) {
    *unfoldable = 1;
  }
  return folded;
}

struct BlockScaling {
  float multiplier, scale;
};

// block_scaling returns the block recipe's scaling for a block whose largest magnitude is amax. With round_up, it is a
// power of two.
DEVICE BlockScaling block_scaling(uint32_t amax, bool round_up) {
  if (amax >= kInfinityBits) {
    return {inverse_scale(kNaNScale), inverse_scale(kNaNScale)};
  }
  const float a = fmaxf(unpack_bf16(amax, 0), 1e-4f);
  if (!round_up) {
    return {__fdiv_rn(448, a), __fdiv_rn(a, 448)};
  }
  const int scale = ((__float_as_int(a) + 0x1fffff) >> 23) - 8;
  return {inverse_scale(scale), __int_as_float(scale << 23)};
}

// warp_reduce_max takes the maximum of each half of a pair, by butterfly shuffles at the distances first, 2·first, ...
// below end.
DEVICE uint32_t warp_reduce_max(uint32_t pair, int first, int end) {
#pragma unroll
  for (int distance = first; distance < end; distance *= 2) {
    pair = __vmaxu2(pair, __shfl_xor_sync(kFullWarpMask, pair, distance));
  }
  return pair;
}

// Groups splits a matrix's rows: at `offsets`, or evenly if that is null.
struct Groups {
  const int* offsets;
  int count, rows;

  DEVICE int end(int group) const {
    if (group < 0) {
      return 0;
    }
    return offsets ? __ldg(offsets + group) : rows / count * (group + 1);
  }

  // count_while counts the leading groups that pass a test. After one group fails, all later ones must fail. The whole
  // warp must call it.
  template <typename Test>
  DEVICE int count_while(Test test) const {
    for (int passed = 0;; passed += kWarpSize) {
      const int group = passed + threadIdx.x % kWarpSize;
      const int more = __popc(__ballot_sync(kFullWarpMask, group < count && test(group)));
      if (more < kWarpSize) {
        return passed + more;
      }
    }
  }
};

// CastArgs is the arguments of every cast kernel.
struct CastArgs {
  const bf16* from;
  Groups groups;
  int columns;
  bool round_up;
  uint8_t* codes;
  // scales has a bf16 per vector or, in the block recipe, an f32 per k-tile of each vector.
  void* scales;
  // column_amax is [group][column]. A cast of rows accumulates it unless it is null, and a cast of columns reads it.
  uint16_t* column_amax;
  int* unfoldable;
};

#define CAST_KERNEL(name, bounds, ...)                                                                            \
  KERNEL __launch_bounds__ bounds name(const bf16* from, const int* offsets, int groups, int rows, int columns,   \
                                       int round_up, uint8_t* codes, void* scales, uint16_t* column_amax,         \
                                       int* unfoldable) {                                                         \
    __VA_ARGS__({from, {offsets, groups, rows}, columns, round_up != 0, codes, scales, column_amax, unfoldable}); \
  }
