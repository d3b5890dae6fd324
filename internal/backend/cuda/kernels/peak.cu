// Compute ceilings that every card has. peak.go holds the multiply-adds that a thread does in one iteration.
#include "mma.cuh"
#include "tally.cuh"

constexpr int kChains = 8;

template <typename T>
DEVICE void peak_fma(double* tally, int64_t slots, int iterations) {
  constexpr int kPairs = 32;
  // x·x + (1 − x)·(1 + x) = 1. The chains start apart, or the compiler would compute just one.
  const T x = 1000 + small_integer(grid_thread()), below = 1 - x, above = 1 + x;
  T sum[kChains];
#pragma unroll
  for (int c = 0; c < kChains; c++) sum[c] = c;
#pragma unroll 1
  for (int i = 0; i < iterations; i++) {
#pragma unroll
    for (int pair = 0; pair < kPairs; pair++) {
#pragma unroll
      for (int c = 0; c < kChains; c++) sum[c] = fma(x, x, sum[c]);
#pragma unroll
      for (int c = 0; c < kChains; c++) sum[c] = fma(below, above, sum[c]);
    }
  }
  double pairs = 0;
#pragma unroll
  for (int c = 0; c < kChains; c++) pairs += sum[c] - c;
  write_tally(tally, slots, 2 * pairs);
}

template <typename T>
DEVICE void peak_mma(double* tally, int64_t slots, int iterations) {
  constexpr int kEach = Word<T>::kCount, kHeld = kStretches<T> * kEach;
  AFragment<T> a;
  BFragment<T> plus, minus;
#pragma unroll
  for (int k = 0; k < kHeld; k++) {
    const uint32_t seed = (grid_thread() * kHeld + k) * 3;
    const auto term = [&](int value) { return T(float(k == 0 && threadIdx.x % 4 == 0 ? 1 : value)); };
    a[k / kEach * 2].at[k % kEach] = term(small_integer(seed));
    a[k / kEach * 2 + 1].at[k % kEach] = term(small_integer(seed + 1));
    plus[k / kEach].at[k % kEach] = term(small_integer(seed + 2));
    minus[k / kEach].at[k % kEach] = term(-small_integer(seed + 2));
  }
  Accumulator<T> sum[kChains][4];
#pragma unroll
  for (int i = 0; i < 4 * kChains; i++) sum[i / 4][i % 4] = i;
#pragma unroll 1
  for (int i = 0; i < iterations; i++) {
#pragma unroll
    for (int c = 0; c < kChains; c++) mma_step(sum[c], a, plus);
#pragma unroll
    for (int c = 0; c < kChains; c++) mma_step(sum[c], a, minus);
  }
  double steps = 0;
#pragma unroll
  for (int i = 0; i < 4 * kChains; i++) steps += sum[i / 4][i % 4] - i;
  write_tally(tally, slots, steps * 4 * kHeld);
}

KERNEL peak_fma_f32(double* tally, int64_t slots, int iterations) { peak_fma<float>(tally, slots, iterations); }
KERNEL peak_fma_f64(double* tally, int64_t slots, int iterations) { peak_fma<double>(tally, slots, iterations); }

KERNEL __launch_bounds__(512) peak_mma_bf16(double* tally, int64_t slots, int iterations) {
  peak_mma<bf16>(tally, slots, iterations);
}

KERNEL __launch_bounds__(512) peak_mma_f64(double* tally, int64_t slots, int iterations) {
  peak_mma<double>(tally, slots, iterations);
}
