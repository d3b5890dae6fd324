// The arguments of the dispatch and combine kernels. dispatcher_plan.go has a struct with the same layout for each.
//
// A slot is one of a token's top_k choices of expert. Intra-node ranks map each other's memory and access it directly.
// Inter-node ranks exchange records, which the host transfers. Replicas are consecutive ranks that hold the same
// tokens: one of them dispatches each token, and all get combine's output.
#pragma once

#include "../common.cuh"

// Blocks wait for those of other ranks, so all must be resident at once. The host sizes its grids by these two
// constants.
constexpr int kThreads = 256, kBlocksPerSM = 4;
#define MOE_KERNEL KERNEL __launch_bounds__(kThreads, kBlocksPerSM)

// kNoRow marks a slot whose expert had no room.
constexpr uint32_t kNoRow = 0xffffffffu;

// State is one rank's counters. It is in device memory, so that a CUDA graph can be replayed.
struct State {
  // overflow describes the fullest expert that exceeded its capacity: its rows in the upper 32 bits, and its index in
  // the lower.
  unsigned long long overflow;
  // released_ns is when the last barrier completed.
  uint64_t released_ns;
  // round counts dispatches, barriers counts barriers, and finished_blocks counts the blocks of a launch that are done.
  uint32_t round, barriers, finished_blocks;
  // timed_out_rank is 1 + the rank for which a wait timed out, or 0.
  uint32_t timed_out_rank;
};

// An Origin identifies the source of an expert's row: the group of replicas that holds the token, and token × top_k +
// slot.
struct Origin {
  uint32_t group, slot_id;
};

// A Job is one rank's view of all the ranks: where their memory is, how it is laid out, and the sizes.
struct Job {
  // rank_memory has the address of each rank's memory, or null for an inter-node rank.
  char* const* rank_memory;
  char* local_memory;
  // Offsets into any rank's memory.
  int64_t counts;  // rows received by each local expert
  int64_t expert_tokens;
  int64_t expert_scales;
  int64_t expert_outputs;
  int64_t state;
  int64_t flags;
  int64_t reserved;  // rows reserved so far in each local expert
  int64_t slots;     // see slots_of
  int64_t origins;   // an Origin for each expert row

  uint64_t timeout_ns;
  int32_t rank, ranks, replicas;
  int32_t local_experts, top_k, hidden;
  int32_t tokens;    // the most in a batch
  int32_t capacity;  // rows per expert
  int32_t token_bytes;
  int32_t scales;  // per token
  // any_inter_node is set if some rank is inter-node. system_scope is set if an intra-node rank is in another process
  // or on another GPU, so that fences and atomics need system scope.
  int32_t any_inter_node, system_scope;
};
static_assert(sizeof(Job) == 144 && sizeof(State) == 32);

// A Batch is one rank's inputs and output. *live is its number of tokens.
struct Batch {
  const uint32_t* live;
  const char* tokens;
  const float* scales;
  const uint32_t* indices;
  const float* weights;
  char* combined;
};

// A RecordBuffer holds the records that are sent to, or received from, inter-node ranks.
struct RecordBuffer {
  char* start;
  int64_t record_bytes, records;
};

// at returns a typed pointer at a byte offset.
template <typename T>
DEVICE T* at(char* memory, int64_t offset) {
  return reinterpret_cast<T*>(memory + offset);
}

DEVICE State& state_of(const Job& job) { return *at<State>(job.local_memory, job.state); }
DEVICE char* memory_of(const Job& job, int rank) {
  return rank == job.rank ? job.local_memory : job.rank_memory[rank];
}

DEVICE int live_tokens(const Job& job, const Batch& batch) { return min(*batch.live, uint32_t(job.tokens)); }

// owner_of returns the rank that has an expert, or -1 for a slot that is not routed.
DEVICE int owner_of(const Job& job, uint32_t expert) {
  const uint32_t owner = expert / job.local_experts;
  return owner < uint32_t(job.ranks) ? int(owner) : -1;
}

// slots_of returns a rank's table of the expert row for each slot. A replica may be one round ahead, so the table is
// double-buffered.
DEVICE uint32_t* slots_of(const Job& job, char* memory, uint32_t round) {
  return at<uint32_t>(memory, job.slots) + int64_t(round % 2) * job.tokens * job.top_k;
}

// for_each_expert_row calls visit(expert, row) for the valid rows of all local experts, which go to the blocks
// round-robin.
template <typename Visit>
DEVICE void for_each_expert_row(const Job& job, Visit visit) {
  uint32_t first = blockIdx.x;
  for (int expert = 0; expert < job.local_experts; ++expert) {
    const uint32_t count = min(at<int32_t>(job.local_memory, job.counts)[expert], job.capacity);
    for (; first < count; first += gridDim.x) {
      visit(expert, int64_t(expert) * job.capacity + first);
    }
    first -= count;
  }
}
