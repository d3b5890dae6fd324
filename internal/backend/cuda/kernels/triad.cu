// STREAM's triad: a = b + s·c.
#include "common.cuh"

template <typename T>
DEVICE void triad_baseline(T* a, const T* b, const T* c, T s, int64_t n) {
  const int64_t i = global_thread_id();
  if (i < n) {
    a[i] = b[i] + s * c[i];
  }
}

// triad_packed handles one 16-byte pack per thread. Short-lived blocks start in address order, which gets more from
// DRAM than a persistent grid whose warps drift apart.
template <typename T>
DEVICE void triad_packed(T* a, const T* b, const T* c, T s, int64_t n) {
  using P = Pack<T>;
  const int64_t first = global_thread_id() * P::kCount;
  if (first + P::kCount > n) {
    for (int64_t i = first; i < n; i++) {
      a[i] = b[i] + s * c[i];
    }
    return;
  }
  P sum = *reinterpret_cast<const P*>(b + first);
  const P scaled = *reinterpret_cast<const P*>(c + first);
#pragma unroll
  for (int i = 0; i < P::kCount; i++) {
    sum.at[i] += s * scaled.at[i];
  }
  *reinterpret_cast<P*>(a + first) = sum;
}

#define TRIAD(kind, name, T) \
  KERNEL triad_##kind##_##name(T* a, const T* b, const T* c, double s, int64_t n) { triad_##kind(a, b, c, T(s), n); }
TRIAD(baseline, f32, float)
TRIAD(baseline, f64, double)
TRIAD(packed, f32, float)
TRIAD(packed, f64, double)
