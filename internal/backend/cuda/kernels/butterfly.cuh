// Complex arithmetic, and forward transforms of up to 16 points in one thread's registers.
#pragma once

#include "common.cuh"

DEVICE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// root_of_unity returns exp(−2πi·k/n). With n a power of two and k under 2^24, the angle is exact.
DEVICE float2 root_of_unity(int k, int n) {
  float2 w;
  sincospif(k * (-2.f / n), &w.y, &w.x);
  return w;
}

// times_root16 multiplies by root_of_unity(k, 16). k must be under 8 and known at compile time.
DEVICE float2 times_root16(float2 v, int k) {
  constexpr float kCos[] = {1, 0.92387953251128674f, 0.70710678118654752f, 0.38268343236508977f};
  if (k >= 4) {
    v = {v.y, -v.x};
  }
  return k % 4 == 0 ? v : v * float2{kCos[k % 4], -kCos[4 - k % 4]};
}

// butterfly computes a Radix-point DFT in place, with the output in natural order.
template <int Radix>
DEVICE void butterfly(float2 (&v)[Radix]) {
  if constexpr (Radix > 1) {
    float2 even[Radix / 2];
    float2 odd[Radix / 2];
#pragma unroll
    for (int i = 0; i < Radix / 2; i++) {
      even[i] = v[2 * i];
      odd[i] = v[2 * i + 1];
    }
    butterfly(even);
    butterfly(odd);
#pragma unroll
    for (int i = 0; i < Radix / 2; i++) {
      const float2 rotated = times_root16(odd[i], i * (16 / Radix));
      v[i] = even[i] + rotated;
      v[i + Radix / 2] = even[i] - rotated;
    }
  }
}

// twiddle multiplies v[q] by root_of_unity(q·k, n). It builds the factors from the powers of two roots, because taking
// all powers of one root would lose three bits.
template <int Radix>
DEVICE void twiddle(float2 (&v)[Radix], int k, int n) {
  float2 low[4];
  float2 high[4];
  low[1] = root_of_unity(k, n);
  low[2] = low[1] * low[1];
  low[3] = low[2] * low[1];
  high[1] = root_of_unity(4 * k, n);
  high[2] = high[1] * high[1];
  high[3] = high[2] * high[1];
#pragma unroll
  for (int q = 1; q < Radix; q++) {
    // The factor is high[q / 4] · low[q % 4], where index 0 stands for 1 and is left out.
    v[q] = v[q] * (q < 4 ? low[q] : (q % 4 == 0 ? high[q / 4] : high[q / 4] * low[q % 4]));
  }
}
