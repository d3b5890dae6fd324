// Dispatch. A block takes a token at a time, and stores it straight into its experts' rows on near ranks.
// For a far rank it is packed once, as a record: the row, its scales, its first slot's origin, and its slots' experts.
#include "moe/flags.cuh"
#include "moe/spread.cuh"

struct TokenRecord {
  char* start;
  DEVICE float* scales(const Layer& l) const { return at<float>(start, l.token_bytes); }
  DEVICE Origin* origin(const Layer& l) const { return reinterpret_cast<Origin*>(scales(l) + l.scales); }
  DEVICE uint32_t* experts(const Layer& l) const { return reinterpret_cast<uint32_t*>(origin(l) + 1); }
};

// reserve takes the next row of a near expert, and tells those of the token's holders that can read it there.
DEVICE Target reserve(const Layer& l, uint32_t round, char* owner, uint32_t expert, Origin origin) {
  const uint32_t local = expert % l.local_experts;
  uint32_t* counter = at<uint32_t>(owner, l.reserved) + local;
  const uint32_t taken = l.apart ? atomicAdd_system(counter, 1u) : atomicAdd(counter, 1u);
  const uint32_t row = taken < uint32_t(l.capacity) ? local * l.capacity + taken : kNoRow;
  for (int i = 0; i < l.siblings; ++i) {
    if (char* holder = memory_of(l, origin.group * l.siblings + i)) slots_of(l, holder, round)[origin.pair] = row;
  }
  if (row == kNoRow) return {};
  if (l.any_far) at<Origin>(owner, l.origins)[row] = origin;
  return {at<uint4>(owner, l.expert_tokens + int64_t(row) * l.token_bytes), at<float>(owner, l.expert_scales) + int64_t(row) * l.scales};
}

// each_sent_token spreads the tokens that this rank sends, to choose(token, slot, the token's experts).
template <typename Choose>
DEVICE void each_sent_token(const Layer& l, const Batch& b, Choose choose) {
  const int live = live_tokens(l, b);
  for (int64_t token = l.rank % l.siblings + blockIdx.x * l.siblings; token < live; token += gridDim.x * l.siblings) {
    spread(b.tokens + token * l.token_bytes, l.token_bytes / 16, b.scales + token * l.scales, l.scales, l.top_k,
        [&](int slot) { return choose(uint32_t(token), slot, b.indices + token * l.top_k); });
  }
}

// count_rows ends a dispatch, in one block. No rank reserves again before this one has begun its combine.
DEVICE void count_rows(const Layer& l, uint32_t round) {
  await_flag(l, kDispatched, round);
  for (int expert = threadIdx.x; expert < l.local_experts; expert += blockDim.x) {
    volatile uint32_t& reserved = at<uint32_t>(l.own, l.reserved)[expert];
    const uint32_t rows = reserved;
    at<int32_t>(l.own, l.counts)[expert] = rows;
    reserved = 0;
    if (rows > uint32_t(l.capacity)) atomicMax(&state_of(l).overflow, static_cast<unsigned long long>(rows) << 32 | expert);
  }
}

// dispatch is the send half to near ranks, and with `whole` the receive half too. Only its last block ever waits.
MOE_KERNEL dispatch(const Layer l, const Batch b, int whole) {
  const uint32_t round = state_of(l).round + 1, group = l.rank / l.siblings;
  each_sent_token(l, b, [&](uint32_t token, int slot, const uint32_t* experts) {
    const int owner = owner_of(l, experts[slot]);
    char* memory = owner < 0 ? nullptr : memory_of(l, owner);
    return memory ? reserve(l, round, memory, experts[slot], {group, token * l.top_k + slot}) : Target{};
  });
  if (!is_last_block(l)) return;
  if (threadIdx.x == 0) state_of(l).round = round;
  raise_flag(l, kDispatched, round);
  if (whole) count_rows(l, round);
}

// dispatch_receive first unpacks what far ranks have sent.
MOE_KERNEL dispatch_receive(const Layer l, const Box inbox) {
  const uint32_t round = state_of(l).round;
  for (int64_t i = blockIdx.x; i < inbox.records; i += gridDim.x) {
    const TokenRecord record{inbox.start + i * inbox.record_bytes};
    spread(record.start, l.token_bytes / 16, record.scales(l), l.scales, l.top_k, [&](int slot) {
      const uint32_t expert = record.experts(l)[slot];
      const Origin first = *record.origin(l);
      // What a bad link has garbled must not become an address. The missing row fails verification.
      const bool sound = first.group < uint32_t(l.ranks / l.siblings) && first.pair <= uint32_t(l.tokens - 1) * l.top_k;
      return sound && owner_of(l, expert) == l.rank ? reserve(l, round, l.own, expert, {first.group, first.pair + slot}) : Target{};
    });
  }
  if (is_last_block(l)) count_rows(l, round);
}

// far_owner is -1 unless the expert is on a far rank.
DEVICE int far_owner(const Layer& l, uint32_t expert) {
  const int owner = owner_of(l, expert);
  return owner >= 0 && !l.memories[owner] ? owner : -1;
}

// leads says that no earlier slot of the token goes to the same rank.
DEVICE bool leads(const Layer& l, const uint32_t* experts, int slot) {
  for (int earlier = 0; earlier < slot; ++earlier) {
    if (owner_of(l, experts[earlier]) == owner_of(l, experts[slot])) return false;
  }
  return true;
}

// A Tally is what a rank tells a far one: how many tokens it will send, and how many rows it wants back.
struct Tally {
  uint32_t tokens, rows;
};

MOE_KERNEL dispatch_tally(const Layer l, const Batch b, Tally* tallies) {
  const int64_t pairs = int64_t(live_tokens(l, b)) * l.top_k;
  for (int64_t pair = grid_thread(); pair < pairs; pair += grid_threads()) {
    const int token = pair / l.top_k, slot = pair % l.top_k, owner = far_owner(l, b.indices[pair]);
    if (owner < 0) continue;
    atomicAdd(&tallies[owner].rows, 1u);
    if (token % l.siblings == l.rank % l.siblings && leads(l, b.indices + pair - slot, slot)) atomicAdd(&tallies[owner].tokens, 1u);
  }
}

// dispatch_pack takes, in `next`, each far rank's first record.
MOE_KERNEL dispatch_pack(const Layer l, const Batch b, const Box outbox, uint32_t* next) {
  each_sent_token(l, b, [&](uint32_t token, int slot, const uint32_t* experts) {
    const int owner = far_owner(l, experts[slot]);
    if (owner < 0 || !leads(l, experts, slot)) return Target{};
    const TokenRecord record{outbox.start + atomicAdd(&next[owner], 1u) * outbox.record_bytes};
    *record.origin(l) = {uint32_t(l.rank / l.siblings), token * l.top_k};
    for (int i = 0; i < l.top_k; ++i) record.experts(l)[i] = experts[i];
    return Target{reinterpret_cast<uint4*>(record.start), record.scales(l)};
  });
}
