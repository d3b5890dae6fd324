// How intra-node ranks signal that their stores are complete. A rank has a flag word for each sender, which holds the
// sender's latest round.
#pragma once

#include "arguments.cuh"

enum Flag { kDispatched, kComputed, kArrived };

// fence orders this thread's accesses. It uses device scope where that is enough, since it is faster.
DEVICE void fence(const Job& job) {
  if (job.system_scope) {
    __threadfence_system();
  } else {
    __threadfence();
  }
}

DEVICE volatile uint32_t* flag_of(const Job& job, char* memory, Flag flag, int sender) {
  return at<uint32_t>(memory, job.flags) + flag * job.ranks + sender;
}

// is_last_block returns true in the last block to finish, which then sees all blocks' stores. Every thread must call
// it.
DEVICE bool is_last_block(const Job& job) {
  bool last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    fence(job);
    last = atomicAdd(&state_of(job).finished_blocks, 1u) == gridDim.x - 1;
    if (last) {
      state_of(job).finished_blocks = 0;
      fence(job);
    }
  }
  return __syncthreads_or(last);
}

// signal_peers sets this rank's flag on every other intra-node rank, with release semantics for what this block has
// seen.
DEVICE void signal_peers(const Job& job, Flag flag, uint32_t round) {
  for (int rank = threadIdx.x; rank < job.ranks; rank += blockDim.x) {
    if (rank == job.rank || !job.rank_memory[rank]) {
      continue;
    }
    fence(job);
    *flag_of(job, job.rank_memory[rank], flag, job.rank) = round;
  }
}

// wait_for_peers waits until every other intra-node rank has signalled the round, with acquire semantics for the whole
// block. After one wait has timed out, later ones give up at once, so that a stream drains when a peer has died.
DEVICE void wait_for_peers(const Job& job, Flag flag, uint32_t round) {
  volatile uint32_t& timed_out_rank = state_of(job).timed_out_rank;
  for (int rank = threadIdx.x; rank < job.ranks; rank += blockDim.x) {
    if (rank == job.rank || !job.rank_memory[rank]) {
      continue;
    }
    const volatile uint32_t* word = flag_of(job, job.local_memory, flag, rank);
    const uint64_t deadline = now_ns() + job.timeout_ns;
    for (uint32_t polls = 1; int32_t(*word - round) < 0; ++polls) {
      if (polls % 64 != 0) {
        continue;
      }
      __nanosleep(100);
      if (timed_out_rank) {
        break;
      }
      if (now_ns() > deadline) {
        timed_out_rank = rank + 1;
      }
    }
    fence(job);
  }
  __syncthreads();
}
