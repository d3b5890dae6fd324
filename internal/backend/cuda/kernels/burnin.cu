// The checks of op.Inspector, and a probe for other processes' work.
#include "common.cuh"

// Flaws is op.Flaws. Each thread has its own, so that the first wrong word's parts belong together without a lock.
struct Flaws {
  int64_t words, iteration, word;
  uint64_t got, want;
};

using Words = Pack<uint64_t>;

// check raises the alarm, which spares the host from reading every thread's Flaws when all is well.
DEVICE void check(Flaws* flaws, uint64_t* alarm, int64_t iteration, int64_t word, uint64_t got, uint64_t want) {
  if (got == want) return;
  Flaws& own = flaws[grid_thread()];
  if (own.words == 0) own = {0, iteration, word, got, want};
  own.words++;
  *alarm = 1;
}

// each_pack gives a block one unbroken stretch. Blocks that strode over all of a card's memory would each meet a new page at every step.
template <typename Visit>
DEVICE void each_pack(int64_t packs, Visit visit) {
  const int64_t stretch = (packs + grid_threads() - 1) / grid_threads() * blockDim.x, end = min(packs, (blockIdx.x + 1) * stretch);
#pragma unroll 1
  for (int64_t i = blockIdx.x * stretch + threadIdx.x; i < end; i += blockDim.x) visit(i);
}

// Each store follows its checks, so that it does not meet its own line's load on the way from memory.
KERNEL burnin_compare(Flaws* flaws, uint64_t* alarm, int64_t iteration, Words* got, const Words* want, int64_t packs) {
  each_pack(packs, [&](int64_t i) {
    const Words found = got[i], right = want[i];
    check(flaws, alarm, iteration, 2 * i, found.at[0], right.at[0]);
    check(flaws, alarm, iteration, 2 * i + 1, found.at[1], right.at[1]);
    got[i] = {{~right.at[0], ~right.at[1]}};
  });
}

// Weave is the twin of op.Weave.
struct Weave {
  uint64_t key, invert;

  DEVICE uint64_t at(int64_t i) const {
    const uint64_t z = (key + uint64_t(i)) * 0x9e3779b97f4a7c15ull;
    return z ^ z >> 32 ^ invert;
  }
};

KERNEL burnin_overwrite(Flaws* flaws, uint64_t* alarm, int64_t iteration, Words* memory, int64_t packs, uint64_t held_key,
                        uint64_t held_invert, uint64_t next_key, uint64_t next_invert) {
  const Weave held = {held_key, held_invert}, next = {next_key, next_invert};
  each_pack(packs, [&](int64_t i) {
    const Words found = memory[i];
    check(flaws, alarm, iteration, 2 * i, found.at[0], held.at(2 * i));
    check(flaws, alarm, iteration, 2 * i + 1, found.at[1], held.at(2 * i + 1));
    memory[i] = {{next.at(2 * i), next.at(2 * i + 1)}};
  });
}

// burnin_absence watches the clock. A GPU runs one process at a time, so a jump is another's turn.
// It stores how long it watched, and how much of that it missed.
KERNEL burnin_absence(uint64_t* out, uint64_t length_ns, uint64_t jump_ns) {
  const uint64_t start = now_ns();
  uint64_t last = start, missed = 0;
  while (last - start < length_ns) {
    const uint64_t now = now_ns();
    if (now - last > jump_ns) missed += now - last;
    last = now;
  }
  out[0] = last - start;
  out[1] = missed;
}
