// The twins of op.Pattern's Fill and Check, for elements of each width.
#include "common.cuh"
#include "hash.cuh"

constexpr int kClassBits = 12;
constexpr int kClasses = 1 << kClassBits;

template <typename W>
DEVICE void fill(W* out, int64_t n, const uint64_t* low, uint64_t key, int64_t first) {
  for (int64_t i = grid_thread(); i < n; i += grid_threads()) {
    out[i] = W(low[hash(key, first + i) >> (64 - kClassBits)]);
  }
}

// A Tally starts with first_wrong at its greatest, and the rest at zero.
struct Tally {
  unsigned long long wrong, first_wrong, digest;
};

// bounds is the table of lows, then that of highs.
template <typename W>
DEVICE void check(const W* in, int64_t n, const uint64_t* bounds, uint64_t key, int64_t first, Tally* tally) {
  Tally own = {0, ~0ull, 0};
  for (int64_t i = grid_thread(); i < n; i += grid_threads()) {
    const uint64_t bits = in[i], z = hash(key, first + i), kind = z >> (64 - kClassBits);
    own.digest += bits * (z | 1);
    if ((bits < bounds[kind] || bits > bounds[kClasses + kind]) && own.wrong++ == 0) own.first_wrong = i;
  }
  if (own.wrong > 0) {
    atomicAdd(&tally->wrong, own.wrong);
    atomicMin(&tally->first_wrong, own.first_wrong);
  }
  own.digest = lane_sum(own.digest);
  if (threadIdx.x % kWarp == 0) atomicAdd(&tally->digest, own.digest);
}

#define PATTERN(bytes, W)                                                                                      \
  KERNEL fill_##bytes(W* out, int64_t n, const uint64_t* low, uint64_t key, int64_t first) {                   \
    fill(out, n, low, key, first);                                                                             \
  }                                                                                                            \
  KERNEL check_##bytes(const W* in, int64_t n, const uint64_t* bounds, uint64_t key, int64_t first, Tally* t) { \
    check(in, n, bounds, key, first, t);                                                                       \
  }
PATTERN(1, uint8_t)
PATTERN(2, uint16_t)
PATTERN(4, uint32_t)
PATTERN(8, uint64_t)
