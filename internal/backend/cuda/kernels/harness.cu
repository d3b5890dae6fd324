// The harness's device side: generating inputs, and a blocking kernel to time launches behind.
#include "common.cuh"
#include "hash.cuh"

// normal_at returns a normally distributed value, by interpolating in a table of quantiles. It matches device.Normal.At
// before rounding.
DEVICE double normal_at(const int32_t* quantiles, uint64_t key, uint64_t index) {
  const uint64_t z = hash(key, index);
  const int64_t low = quantiles[z >> 52];
  const int64_t high = quantiles[(z >> 52) + 1];
  const int64_t fixed_point = low * (int64_t(1) << 32) + (high - low) * int64_t(uint32_t(z));
  return double(fixed_point) * 0x1p-58;
}

// fill writes normal values, rounded first to a float of precision_bytes.
template <typename T>
DEVICE void fill(T* out, int64_t n, const int32_t* quantiles, uint64_t key, int precision_bytes) {
  for (int64_t i = global_thread_id(); i < n; i += grid_thread_count()) {
    double value = normal_at(quantiles, key, i);
    if (precision_bytes <= 4) {
      value = float(value);
    }
    if (precision_bytes == 2) {
      value = float(bf16(float(value)));
    }
    out[i] = T(Accumulator<T>(value));
  }
}

#define FILL(name, T)                                                                            \
  KERNEL fill_##name(T* out, int64_t n, const int32_t* quantiles, uint64_t key, int precision) { \
    fill(out, n, quantiles, key, precision);                                                     \
  }
FILL(f32, float)
FILL(f64, double)
FILL(bf16, bf16)

// gate blocks the stream until the host has queued a whole sample and written ticket to *opened, so that the sample has
// no launch gaps. On a timeout it writes ticket to *expired.
KERNEL gate(const volatile uint32_t* opened, uint32_t ticket, volatile uint32_t* expired, uint64_t timeout_ns) {
  const uint64_t deadline = now_ns() + timeout_ns;
  while (*opened != ticket) {
    if (now_ns() > deadline) {
      *expired = ticket;
      return;
    }
  }
}
