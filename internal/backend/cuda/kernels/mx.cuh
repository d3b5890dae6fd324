// MXFP8's scales and rounding, the twins of package lowp's. They count on subnormals, so never compile with -ftz.
#pragma once

#include "common.cuh"

constexpr int kMXBlock = 32;
constexpr uint32_t kNaNScale = 255;
constexpr float kE4M3Max = 448.f;

// mx_scale is a block's e8m0 byte. amax is the largest of its bf16 bit patterns without their signs, an order in which
// infinity and NaN come last.
DEVICE uint32_t mx_scale(uint32_t amax, bool rceil) {
  constexpr int kE4M3MaxExponent = 8, kE4M3MaxMantissa = 0x60;
  const int exponent = amax >> 7, mantissa = amax & 0x7f;
  return exponent == 255 ? kNaNScale : max(exponent - kE4M3MaxExponent + (rceil && mantissa > kE4M3MaxMantissa), 0);
}

// scale_value is 2^(scale - 127), or NaN.
DEVICE float scale_value(uint32_t scale) {
  // Both ends need the top bit of the mantissa: one is subnormal, and the other would be infinity.
  return __uint_as_float(scale << 23 | (scale == 0 || scale == kNaNScale ? 1 << 22 : 0));
}

// scale_reciprocal is 2^(127 - scale), for any scale of mx_scale's but NaN.
DEVICE float scale_reciprocal(uint32_t scale) { return __uint_as_float((254 - scale) << 23); }

// round_to_e4m3 gives the nearest e4m3 value, ties to even, and saturates. x must not be NaN.
DEVICE float round_to_e4m3(float x) {
  const float size = fminf(fabsf(x), kE4M3Max);
  const float binade = fmaxf(__uint_as_float(__float_as_uint(size) & 0x7f800000), 0x1p-6f);
  // Beside 2^20 times its binade, an f32 has room for three bits of size's mantissa.
  return copysignf(fmaf(binade, -0x1p20f, fmaf(binade, 0x1p20f, size)), x);
}
