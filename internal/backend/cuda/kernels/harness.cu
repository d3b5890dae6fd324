// Kernels that every measurement uses: those that generate random inputs, and the gate that timed launches wait behind.
#include "normal.cuh"

// FILL defines a kernel that writes normally distributed values, converted to T by way of Wide.
#define FILL(name, T, Wide)                                                                      \
  KERNEL fill_##name(T* out, int64_t n, const int32_t* quantiles, uint64_t key, int precision) { \
    for (int64_t i = global_thread_id(); i < n; i += grid_thread_count()) {                      \
      out[i] = T(Wide(round_to(precision, normal_at(quantiles, key, i))));                       \
    }                                                                                            \
  }
FILL(f64, double, double)
FILL(f32, float, float)
FILL(bf16, bf16, float)
FILL(f16, __half, float)
FILL(e4m3, __nv_fp8_e4m3, float)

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
