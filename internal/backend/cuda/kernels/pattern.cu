// Fills a collective's buffers with test data, and checks its results, as device.Pattern's Fill and Check do on the CPU.
// The hash of an element's index selects one of kClasses classes. Two tables give the lowest and the highest bit pattern
// that is valid for each class. W is an unsigned integer of the element's width.
#include "common.cuh"
#include "hash.cuh"

constexpr int kClassBits = 12;
constexpr int kClasses = 1 << kClassBits;

template <typename W>
DEVICE void fill(W* out, int64_t n, const uint64_t* low, uint64_t key, int64_t first) {
  for (int64_t i = global_thread_id(); i < n; i += grid_thread_count()) {
    out[i] = W(low[hash(key, first + i) >> (64 - kClassBits)]);
  }
}

// A CheckResult counts the wrong elements, and has the first one's index and a digest of all. The host initialises
// first_wrong to the maximum, and the rest to zero.
struct CheckResult {
  unsigned long long wrong, first_wrong, digest;
};

// check compares each element with its class's bounds. `bounds` has the table of lower bounds, then that of upper
// bounds.
template <typename W>
DEVICE void check(const W* in, int64_t n, const uint64_t* bounds, uint64_t key, int64_t first, CheckResult* result) {
  CheckResult local = {0, ~0ull, 0};
  for (int64_t i = global_thread_id(); i < n; i += grid_thread_count()) {
    const uint64_t bits = in[i];
    const uint64_t z = hash(key, first + i);
    const uint64_t value_class = z >> (64 - kClassBits);
    local.digest += bits * (z | 1);
    if (bits < bounds[value_class] || bits > bounds[kClasses + value_class]) {
      local.wrong++;
      if (local.wrong == 1) {
        local.first_wrong = i;
      }
    }
  }
  if (local.wrong > 0) {
    atomicAdd(&result->wrong, local.wrong);
    atomicMin(&result->first_wrong, local.first_wrong);
  }
  local.digest = warp_reduce_sum(local.digest);
  if (threadIdx.x % kWarpSize == 0) {
    atomicAdd(&result->digest, local.digest);
  }
}

#define PATTERN(bytes, W)                                                                           \
  KERNEL fill_##bytes(W* out, int64_t n, const uint64_t* low, uint64_t key, int64_t first) {        \
    fill(out, n, low, key, first);                                                                  \
  }                                                                                                 \
  KERNEL check_##bytes(const W* in, int64_t n, const uint64_t* bounds, uint64_t key, int64_t first, \
                       CheckResult* result) {                                                       \
    check(in, n, bounds, key, first, result);                                                       \
  }
PATTERN(1, uint8_t)
PATTERN(2, uint16_t)
PATTERN(4, uint32_t)
PATTERN(8, uint64_t)
