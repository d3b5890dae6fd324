// How near ranks tell each other that their stores are done: a word for each sender, which carries the round.
#pragma once

#include "layer.cuh"

enum Flag { kDispatched, kComputed, kArrived };

// fence takes the narrower scope where it will do, as that is quicker.
DEVICE void fence(const Layer& l) {
  if (l.apart) {
    __threadfence_system();
  } else {
    __threadfence();
  }
}

DEVICE volatile uint32_t* flag_of(const Layer& l, char* memory, Flag flag, int sender) {
  return at<uint32_t>(memory, l.flags) + flag * l.ranks + sender;
}

// is_last_block is true in the block that comes last, which then sees the stores of all. Every thread must call it.
DEVICE bool is_last_block(const Layer& l) {
  bool last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    fence(l);
    last = atomicAdd(&state_of(l).finished, 1u) == gridDim.x - 1;
    if (last) {
      state_of(l).finished = 0;
      fence(l);
    }
  }
  return __syncthreads_or(last);
}

// raise_flag releases to every near rank what this block has seen.
DEVICE void raise_flag(const Layer& l, Flag flag, uint32_t round) {
  for (int rank = threadIdx.x; rank < l.ranks; rank += blockDim.x) {
    if (rank == l.rank || !l.memories[rank]) continue;
    fence(l);
    *flag_of(l, l.memories[rank], flag, l.rank) = round;
  }
}

// await_flag acquires, for the whole block, what every near rank has released.
// Once one wait has run out no other begins, so that a stream drains after its peer has died.
DEVICE void await_flag(const Layer& l, Flag flag, uint32_t round) {
  volatile uint32_t& stalled = state_of(l).stalled;
  for (int rank = threadIdx.x; rank < l.ranks; rank += blockDim.x) {
    if (rank == l.rank || !l.memories[rank]) continue;
    const volatile uint32_t* word = flag_of(l, l.own, flag, rank);
    const uint64_t deadline = now_ns() + l.patience_ns;
    for (uint32_t polls = 1; int32_t(*word - round) < 0; ++polls) {
      if (polls % 64 != 0) continue;
      __nanosleep(100);
      if (stalled) break;
      if (now_ns() > deadline) stalled = rank + 1;
    }
    fence(l);
  }
  __syncthreads();
}
