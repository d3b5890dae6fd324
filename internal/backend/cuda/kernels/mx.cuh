// MXFP8's scales and rounding, which must match package lowp. They rely on subnormals, so never compile with -ftz.
#pragma once

#include "common.cuh"

constexpr int kMXBlock = 32;
constexpr uint32_t kNaNScale = 255;
constexpr float kE4M3Max = 448.f;

// mx_scale returns a block's e8m0 scale. amax is the largest of the block's bf16 bit patterns without their signs; in
// that order, infinity and NaN come last. rceil rounds the scale up, so that no element saturates.
DEVICE uint32_t mx_scale(uint32_t amax, bool rceil) {
  constexpr int kE4M3MaxExponent = 8;
  constexpr int kE4M3MaxMantissa = 0x60;
  const int exponent = amax >> 7;
  const int mantissa = amax & 0x7f;
  return exponent == 255 ? kNaNScale : max(exponent - kE4M3MaxExponent + (rceil && mantissa > kE4M3MaxMantissa), 0);
}

// scale_value is 2^(scale - 127), or NaN.
DEVICE float scale_value(uint32_t scale) {
  // Both extremes need the mantissa's top bit: scale 0 is subnormal, and kNaNScale would otherwise be infinity.
  return __uint_as_float(scale << 23 | (scale == 0 || scale == kNaNScale ? 1 << 22 : 0));
}

// scale_reciprocal returns 2^(127 - scale). scale must come from mx_scale, and not be kNaNScale.
DEVICE float scale_reciprocal(uint32_t scale) { return __uint_as_float((254 - scale) << 23); }

// round_to_e4m3 gives the nearest e4m3 value, ties to even, and saturates. x must not be NaN.
DEVICE float round_to_e4m3(float x) {
  const float magnitude = fminf(fabsf(x), kE4M3Max);
  const float binade = fmaxf(__uint_as_float(__float_as_uint(magnitude) & 0x7f800000), 0x1p-6f);
  // Adding 2^20 × binade leaves an f32 room for three bits of the mantissa, so the addition does the rounding.
  return copysignf(fmaf(binade, -0x1p20f, fmaf(binade, 0x1p20f, magnitude)), x);
}
