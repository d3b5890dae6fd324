// Peak arithmetic throughput of the FMA units and the tensor cores, for every GPU. The operands are chosen so that the
// results count the multiply-adds that were really done, which the host verifies. peakKernel in peak.go has the number
// that a thread does in one iteration, and must be kept in step with these loops.
#include "mma.cuh"
#include "fma_count.cuh"

// kChains is the number of independent accumulators, which hide the instructions' latency.
constexpr int kChains = 8;

template <typename T>
DEVICE void peak_fma(double* fma_counts, int64_t slots, int iterations) {
  constexpr int kPairs = 32;
  // x·x + (1 − x)·(1 + x) = 1, so each pair of FMAs adds 1. The chains start at different values, or the compiler would
  // compute just one.
  const T x = 1000 + small_integer<T>(global_thread_id());
  const T below = 1 - x;
  const T above = 1 + x;
  T sum[kChains];
#pragma unroll
  for (int c = 0; c < kChains; c++) {
    sum[c] = c;
  }
#pragma unroll 1
  for (int i = 0; i < iterations; i++) {
#pragma unroll
    for (int pair = 0; pair < kPairs; pair++) {
#pragma unroll
      for (int c = 0; c < kChains; c++) {
        sum[c] = fma(x, x, sum[c]);
      }
#pragma unroll
      for (int c = 0; c < kChains; c++) {
        sum[c] = fma(below, above, sum[c]);
      }
    }
  }
  double pairs = 0;
#pragma unroll
  for (int c = 0; c < kChains; c++) {
    pairs += sum[c] - c;
  }
  write_fma_count(fma_counts, slots, 2 * pairs);
}

template <typename T>
DEVICE void peak_mma(double* fma_counts, int64_t slots, int iterations) {
  constexpr int kPerWord = Word<T>::kCount;
  constexpr int kPerLane = kFragmentWords<T> * kPerWord;
  AFragment<T> a;
  BFragment<T> plus, minus;
#pragma unroll
  for (int k = 0; k < kPerLane; k++) {
    const uint32_t seed = (global_thread_id() * kPerLane + k) * 3;
    // The first term of each dot product is 1·1, which counts the step. The others cancel between plus and minus.
    const auto term = [&](int value) { return T(float(k == 0 && threadIdx.x % 4 == 0 ? 1 : value)); };
    a[k / kPerWord * 2].at[k % kPerWord] = term(small_integer<T>(seed));
    a[k / kPerWord * 2 + 1].at[k % kPerWord] = term(small_integer<T>(seed + 1));
    plus[k / kPerWord].at[k % kPerWord] = term(small_integer<T>(seed + 2));
    minus[k / kPerWord].at[k % kPerWord] = term(-small_integer<T>(seed + 2));
  }
  double steps = 0;
  for (int left = iterations; left > 0; left -= kRoundIterations<T>) {
    Accumulator<T> sum[kChains][4];
#pragma unroll
    for (int i = 0; i < 4 * kChains; i++) {
      sum[i / 4][i % 4] = i;
    }
#pragma unroll 1
    for (int i = min(left, kRoundIterations<T>); i > 0; i--) {
#pragma unroll
      for (int c = 0; c < kChains; c++) {
        mma_step(sum[c], a, plus);
      }
#pragma unroll
      for (int c = 0; c < kChains; c++) {
        mma_step(sum[c], a, minus);
      }
    }
    // One conversion to double for each round, since most GPUs have few f64 units.
    Accumulator<T> counted = 0;
#pragma unroll
    for (int i = 0; i < 4 * kChains; i++) {
      counted += sum[i / 4][i % 4] - i;
    }
    steps += counted;
  }
  write_fma_count(fma_counts, slots, steps * 4 * kPerLane);
}

KERNEL peak_fma_f32(double* fma_counts, int64_t slots, int iterations) {
  peak_fma<float>(fma_counts, slots, iterations);
}

KERNEL peak_fma_f64(double* fma_counts, int64_t slots, int iterations) {
  peak_fma<double>(fma_counts, slots, iterations);
}

#define PEAK_MMA(name, T)                                                                            \
  KERNEL __launch_bounds__(512) peak_mma_##name(double* fma_counts, int64_t slots, int iterations) { \
    peak_mma<T>(fma_counts, slots, iterations);                                                      \
  }
PEAK_MMA(f64, double)
PEAK_MMA(tf32, tf32)
PEAK_MMA(bf16, bf16)
PEAK_MMA(f16, f16)
PEAK_MMA(fp8, e4m3)
