// What the harness needs on the device: inputs, and a gate to time launches behind.
#include "common.cuh"
#include "hash.cuh"

// normal_at is the twin of op.Normal.At, before rounding.
DEVICE double normal_at(const int32_t* quantiles, uint64_t key, uint64_t index) {
  const uint64_t z = hash(key, index);
  const int64_t low = quantiles[z >> 52], high = quantiles[(z >> 52) + 1];
  return double(low * (int64_t(1) << 32) + (high - low) * int64_t(uint32_t(z))) * 0x1p-58;
}

template <typename T>
DEVICE void fill(T* out, int64_t n, const int32_t* quantiles, uint64_t key, int precision_bytes) {
  for (int64_t i = grid_thread(); i < n; i += grid_threads()) {
    double value = normal_at(quantiles, key, i);
    if (precision_bytes <= 4) value = float(value);
    if (precision_bytes == 2) value = float(bf16(float(value)));
    out[i] = T(Accumulator<T>(value));
  }
}

#define FILL(name, T)                                                                             \
  KERNEL fill_##name(T* out, int64_t n, const int32_t* quantiles, uint64_t key, int precision) { \
    fill(out, n, quantiles, key, precision);                                                      \
  }
FILL(f32, float)
FILL(f64, double)
FILL(bf16, bf16)

// gate holds the stream until the host has queued a whole sample, so that the sample has no launch gaps.
KERNEL gate(const volatile uint32_t* opened, uint32_t ticket, volatile uint32_t* expired, uint64_t patience_ns) {
  const uint64_t deadline = now_ns() + patience_ns;
  while (*opened != ticket) {
    if (now_ns() > deadline) {
      *expired = ticket;
      return;
    }
  }
}
