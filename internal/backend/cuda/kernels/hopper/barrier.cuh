// Barriers in shared memory, and across a cluster of blocks.
#pragma once

#include "../common.cuh"

// A Watchdog ends a kernel whose wait will never be met, and tells the host why through a word of mapped memory.
struct Watchdog {
  static constexpr uint64_t kPatienceNs = 10'000'000'000;
  volatile uint32_t* stalled;

  DEVICE void give_up() const {
    *stalled = 1;
    __threadfence_system();
    // A fault ends the kernel too. A trap would make the compiler ignore the registers that a warpgroup has been granted.
    asm volatile("st.volatile.global.u32 [%0], 0;" ::"l"(uint64_t(0)) : "memory");
  }
};

struct Barrier {
  uint64_t state;

  DEVICE void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }

  // arrive_expecting also holds the phase open until copies have delivered so many bytes.
  DEVICE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  // arrive_in arrives at this barrier's twin in a block of the cluster.
  DEVICE void arrive_in(int block) {
    asm volatile(
        "{ .reg .b32 twin;\n"
        "mapa.shared::cluster.u32 twin, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(shared_address(this)),
        "r"(block)
        : "memory");
  }

  DEVICE bool passed(int parity) {
    uint32_t done;
    asm volatile(
        "{ .reg .pred p;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
        "selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(shared_address(this)), "r"(parity)
        : "memory");
    return done;
  }

  DEVICE void wait(int parity, Watchdog watchdog) {
    if (passed(parity)) return;
    const uint64_t deadline = now_ns() + Watchdog::kPatienceNs;
    while (!passed(parity)) {
      if (now_ns() > deadline) watchdog.give_up();
    }
  }
};

// elect_one is true in one lane of a warp that calls it together.
DEVICE bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p;\nelect.sync _|p, 0xffffffff;\nselp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

DEVICE int block_in_cluster() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

DEVICE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

// meet_cluster releases nothing but what publish_barriers has.
DEVICE void meet_cluster() { asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory"); }
