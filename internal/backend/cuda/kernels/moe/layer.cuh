// What the kernels of dispatch and combine know of a layer. Each struct has a twin in shuttle_plan.go.
#pragma once

#include "../common.cuh"

// Blocks wait for those of other ranks, so the card must hold them all at once. The host counts on these two figures.
constexpr int kThreads = 256, kBlocksPerSM = 4;
#define MOE_KERNEL KERNEL __launch_bounds__(kThreads, kBlocksPerSM)

// kNoRow marks a slot whose expert had no room.
constexpr uint32_t kNoRow = 0xffffffffu;

// State is a rank's own. It is on the device so that a graph can be replayed.
struct State {
  // overflow is the most rows that an expert had no room for, over the expert's number.
  unsigned long long overflow;
  // released_ns is when the last barrier let go.
  uint64_t released_ns;
  // round counts dispatches, and finished the blocks of a launch that are done.
  uint32_t round, barriers, finished;
  // stalled is one more than the rank that was given up on.
  uint32_t stalled;
};

// An Origin says whose token a row is: its siblings' number, and token × top_k + slot.
struct Origin {
  uint32_t group, pair;
};

struct Layer {
  // memories has each rank's, or null for one that is far.
  char* const* memories;
  char* own;
  // Offsets into any rank's memory.
  int64_t counts, expert_tokens, expert_scales, expert_outputs, state, flags, reserved, slots, origins;
  uint64_t patience_ns;
  int32_t rank, ranks, siblings, local_experts, top_k, hidden, tokens, capacity, token_bytes, scales;
  // any_far is set if some rank is. apart is, if a near rank is in another process or on another card.
  int32_t any_far, apart;
};
static_assert(sizeof(Layer) == 144 && sizeof(State) == 32);

struct Batch {
  const uint32_t* live;
  const char* tokens;
  const float* scales;
  const uint32_t* indices;
  const float* weights;
  char* combined;
};

// A Box holds the records that go to far ranks, or have come from them.
struct Box {
  char* start;
  int64_t record_bytes, records;
};

template <typename T>
DEVICE T* at(char* memory, int64_t offset) {
  return reinterpret_cast<T*>(memory + offset);
}

DEVICE State& state_of(const Layer& l) { return *at<State>(l.own, l.state); }
DEVICE char* memory_of(const Layer& l, int rank) { return rank == l.rank ? l.own : l.memories[rank]; }
DEVICE int live_tokens(const Layer& l, const Batch& b) { return min(*b.live, uint32_t(l.tokens)); }

// owner_of is -1 for a slot that is not routed.
DEVICE int owner_of(const Layer& l, uint32_t expert) {
  const uint32_t owner = expert / l.local_experts;
  return owner < uint32_t(l.ranks) ? int(owner) : -1;
}

// slots_of has the row of each of a rank's tokens' slots. A sibling may be a round ahead, so there are two tables.
DEVICE uint32_t* slots_of(const Layer& l, char* memory, uint32_t round) {
  return at<uint32_t>(memory, l.slots) + int64_t(round % 2) * l.tokens * l.top_k;
}

// each_row deals the valid rows of all the local experts to the blocks in turn.
template <typename Visit>
DEVICE void each_row(const Layer& l, Visit visit) {
  uint32_t first = blockIdx.x;
  for (int expert = 0; expert < l.local_experts; ++expert) {
    const uint32_t count = min(at<int32_t>(l.own, l.counts)[expert], l.capacity);
    for (; first < count; first += gridDim.x) visit(expert, int64_t(expert) * l.capacity + first);
    first -= count;
  }
}
