// The burn-in's checks of results and of memory (device.Checker), and a probe that detects other processes on the GPU.
#include "common.cuh"

// Mismatches mirrors device.Mismatches: a count of wrong 64-bit words, and the details of the first. Each thread has
// its own, so that the fields stay consistent without a lock.
struct Mismatches {
  int64_t words, iteration, word;
  uint64_t got, want;
};

using Words = Pack<uint64_t>;

// check records a word that differs. It also sets *any_mismatch, so that the host need not read every thread's
// Mismatches when all is well.
DEVICE void check(Mismatches* mismatches, uint64_t* any_mismatch, int64_t iteration, int64_t word, uint64_t got,
                  uint64_t want) {
  if (got == want) {
    return;
  }
  Mismatches& record = mismatches[global_thread_id()];
  if (record.words == 0) {
    record = {0, iteration, word, got, want};
  }
  record.words++;
  *any_mismatch = 1;
}

// for_each_pack calls visit(i) for every 16-byte pack, and gives each block one contiguous chunk. A grid-stride loop
// over all of a GPU's memory would touch a new page at every step.
template <typename Visit>
DEVICE void for_each_pack(int64_t packs, Visit visit) {
  const int64_t chunk = (packs + grid_thread_count() - 1) / grid_thread_count() * blockDim.x;
  const int64_t end = min(packs, (blockIdx.x + 1) * chunk);
#pragma unroll 1
  for (int64_t i = blockIdx.x * chunk + threadIdx.x; i < end; i += blockDim.x) {
    visit(i);
  }
}

// burnin_compare checks got against want, and then overwrites got with want's complement, so that a stale result cannot
// pass. Each store follows its checks, so that it does not collide with the pending load of its own cache line.
KERNEL burnin_compare(Mismatches* mismatches, uint64_t* any_mismatch, int64_t iteration, Words* got, const Words* want,
                      int64_t packs) {
  for_each_pack(packs, [&](int64_t i) {
    const Words found = got[i];
    const Words expected = want[i];
    check(mismatches, any_mismatch, iteration, 2 * i, found.at[0], expected.at[0]);
    check(mismatches, any_mismatch, iteration, 2 * i + 1, found.at[1], expected.at[1]);
    got[i] = {{~expected.at[0], ~expected.at[1]}};
  });
}

// MemoryPattern mirrors device.MemoryPattern: at(i) is the value of word i.
struct MemoryPattern {
  uint64_t key, invert;

  DEVICE uint64_t at(int64_t i) const {
    const uint64_t z = (key + uint64_t(i)) * 0x9e3779b97f4a7c15ull;
    return z ^ (z >> 32) ^ invert;
  }
};

// burnin_overwrite checks that memory holds the previous pattern, and writes the next.
KERNEL burnin_overwrite(Mismatches* mismatches, uint64_t* any_mismatch, int64_t iteration, Words* memory, int64_t packs,
                        uint64_t previous_key, uint64_t previous_invert, uint64_t next_key, uint64_t next_invert) {
  const MemoryPattern previous = {previous_key, previous_invert};
  const MemoryPattern next = {next_key, next_invert};
  for_each_pack(packs, [&](int64_t i) {
    const Words found = memory[i];
    check(mismatches, any_mismatch, iteration, 2 * i, found.at[0], previous.at(2 * i));
    check(mismatches, any_mismatch, iteration, 2 * i + 1, found.at[1], previous.at(2 * i + 1));
    memory[i] = {{next.at(2 * i), next.at(2 * i + 1)}};
  });
}

// burnin_absence polls the clock for length_ns. A GPU runs one process at a time, so a gap of more than min_gap_ns is
// another process's time slice. out[0] gets the time elapsed, and out[1] the total of the gaps.
KERNEL burnin_absence(uint64_t* out, uint64_t length_ns, uint64_t min_gap_ns) {
  const uint64_t start = now_ns();
  uint64_t last = start;
  uint64_t descheduled_ns = 0;
  while (last - start < length_ns) {
    const uint64_t now = now_ns();
    if (now - last > min_gap_ns) {
      descheduled_ns += now - last;
    }
    last = now;
  }
  out[0] = last - start;
  out[1] = descheduled_ns;
}
