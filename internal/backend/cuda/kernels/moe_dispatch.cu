// MoE dispatch. A block takes one token at a time, and stores it directly into its experts' rows on intra-node ranks.
// For an inter-node rank, the token is packed once, as a TokenRecord.
#include "moe/flags.cuh"
#include "moe/broadcast_row.cuh"

// A TokenRecord is a token on its way to an inter-node rank: its row, its scales, its first slot's Origin, and each
// slot's expert.
struct TokenRecord {
  char* start;
  DEVICE float* scales(const Job& job) const { return at<float>(start, job.token_bytes); }
  DEVICE Origin* origin(const Job& job) const { return reinterpret_cast<Origin*>(scales(job) + job.scales); }
  DEVICE uint32_t* experts(const Job& job) const { return reinterpret_cast<uint32_t*>(origin(job) + 1); }
};

// reserve_row takes the next row of an intra-node expert, and writes its index to the slot table of each of the token's
// replicas that is intra-node.
DEVICE Destination reserve_row(const Job& job, uint32_t round, char* owner, uint32_t expert, Origin origin) {
  const uint32_t local = expert % job.local_experts;
  uint32_t* counter = at<uint32_t>(owner, job.reserved) + local;
  const uint32_t position = job.system_scope ? atomicAdd_system(counter, 1u) : atomicAdd(counter, 1u);
  const uint32_t row = position < uint32_t(job.capacity) ? local * job.capacity + position : kNoRow;
  for (int i = 0; i < job.replicas; ++i) {
    char* replica = memory_of(job, origin.group * job.replicas + i);
    if (replica) {
      slots_of(job, replica, round)[origin.slot_id] = row;
    }
  }
  if (row == kNoRow) {
    return {};
  }
  if (job.any_inter_node) {
    at<Origin>(owner, job.origins)[row] = origin;
  }
  uint4* token_row = at<uint4>(owner, job.expert_tokens + int64_t(row) * job.token_bytes);
  float* scale_row = at<float>(owner, job.expert_scales) + int64_t(row) * job.scales;
  return {token_row, scale_row};
}

// broadcast_sent_tokens copies each token that this rank sends to destination_of(token, slot, the token's experts), for
// each slot.
template <typename DestinationOf>
DEVICE void broadcast_sent_tokens(const Job& job, const Batch& batch, DestinationOf destination_of) {
  const int live = live_tokens(job, batch);
  const int64_t first_token = job.rank % job.replicas + blockIdx.x * job.replicas;
  for (int64_t token = first_token; token < live; token += gridDim.x * job.replicas) {
    const auto slot_destination = [&](int slot) {
      return destination_of(uint32_t(token), slot, batch.indices + token * job.top_k);
    };
    const char* row = batch.tokens + token * job.token_bytes;
    broadcast_row(row, job.token_bytes / 16, batch.scales + token * job.scales, job.scales, job.top_k,
                  slot_destination);
  }
}

// finish_dispatch waits for the intra-node ranks, then publishes each expert's row count and resets its reservations.
// It runs in one block. No rank reserves again before this one has begun its combine.
DEVICE void finish_dispatch(const Job& job, uint32_t round) {
  wait_for_peers(job, kDispatched, round);
  for (int expert = threadIdx.x; expert < job.local_experts; expert += blockDim.x) {
    volatile uint32_t& reserved = at<uint32_t>(job.local_memory, job.reserved)[expert];
    const uint32_t rows = reserved;
    at<int32_t>(job.local_memory, job.counts)[expert] = rows;
    reserved = 0;
    if (rows > uint32_t(job.capacity)) {
      atomicMax(&state_of(job).overflow, static_cast<unsigned long long>(rows) << 32 | expert);
    }
  }
}

// dispatch is the send half for intra-node ranks and, if `fused`, the receive half too. Only its last block ever waits.
MOE_KERNEL dispatch(const Job job, const Batch batch, int fused) {
  const uint32_t round = state_of(job).round + 1;
  const uint32_t group = job.rank / job.replicas;
  broadcast_sent_tokens(job, batch, [&](uint32_t token, int slot, const uint32_t* experts) {
    const int owner = owner_of(job, experts[slot]);
    char* memory = owner < 0 ? nullptr : memory_of(job, owner);
    return memory ? reserve_row(job, round, memory, experts[slot], {group, token * job.top_k + slot})
                  : Destination{};
  });
  if (!is_last_block(job)) {
    return;
  }
  if (threadIdx.x == 0) {
    state_of(job).round = round;
  }
  signal_peers(job, kDispatched, round);
  if (fused) {
    finish_dispatch(job, round);
  }
}

// dispatch_receive is the receive half. It first unpacks the records from inter-node ranks.
MOE_KERNEL dispatch_receive(const Job job, const RecordBuffer recv_buffer) {
  const uint32_t round = state_of(job).round;
  for (int64_t i = blockIdx.x; i < recv_buffer.records; i += gridDim.x) {
    const TokenRecord record{recv_buffer.start + i * recv_buffer.record_bytes};
    broadcast_row(record.start, job.token_bytes / 16, record.scales(job), job.scales, job.top_k, [&](int slot) {
      const uint32_t expert = record.experts(job)[slot];
      const Origin first = *record.origin(job);
      // A record that a bad link has corrupted must not become an address. It is dropped, and the missing row fails
      // verification.
      const bool valid = first.group < uint32_t(job.ranks / job.replicas) &&
                         first.slot_id <= uint32_t(job.tokens - 1) * job.top_k;
      const bool is_local = valid && owner_of(job, expert) == job.rank;
      return is_local ? reserve_row(job, round, job.local_memory, expert, {first.group, first.slot_id + slot})
                      : Destination{};
    });
  }
  if (is_last_block(job)) {
    finish_dispatch(job, round);
  }
}

// inter_node_owner returns the expert's rank if that is inter-node, and otherwise -1.
DEVICE int inter_node_owner(const Job& job, uint32_t expert) {
  const int owner = owner_of(job, expert);
  return owner >= 0 && !job.rank_memory[owner] ? owner : -1;
}

// is_first_slot_for_rank reports whether no earlier slot of the token goes to the same rank.
DEVICE bool is_first_slot_for_rank(const Job& job, const uint32_t* experts, int slot) {
  for (int earlier = 0; earlier < slot; ++earlier) {
    if (owner_of(job, experts[earlier]) == owner_of(job, experts[slot])) {
      return false;
    }
  }
  return true;
}

// TransferCounts is what a rank announces to an inter-node rank: how many tokens it will send, and how many rows it
// expects back.
struct TransferCounts {
  uint32_t tokens, rows;
};

// dispatch_count computes the TransferCounts for each inter-node rank.
MOE_KERNEL dispatch_count(const Job job, const Batch batch, TransferCounts* counts) {
  const int64_t live_slots = int64_t(live_tokens(job, batch)) * job.top_k;
  for (int64_t slot_id = global_thread_id(); slot_id < live_slots; slot_id += grid_thread_count()) {
    const int token = slot_id / job.top_k;
    const int slot = slot_id % job.top_k;
    const int owner = inter_node_owner(job, batch.indices[slot_id]);
    if (owner < 0) {
      continue;
    }
    atomicAdd(&counts[owner].rows, 1u);
    const bool is_sender = token % job.replicas == job.rank % job.replicas;
    if (is_sender && is_first_slot_for_rank(job, batch.indices + slot_id - slot, slot)) {
      atomicAdd(&counts[owner].tokens, 1u);
    }
  }
}

// dispatch_pack writes the records for inter-node ranks. On entry, `next` has the index of each rank's first record.
MOE_KERNEL dispatch_pack(const Job job, const Batch batch, const RecordBuffer send_buffer, uint32_t* next) {
  broadcast_sent_tokens(job, batch, [&](uint32_t token, int slot, const uint32_t* experts) {
    const int owner = inter_node_owner(job, experts[slot]);
    if (owner < 0 || !is_first_slot_for_rank(job, experts, slot)) {
      return Destination{};
    }
    const TokenRecord record{send_buffer.start + atomicAdd(&next[owner], 1u) * send_buffer.record_bytes};
    *record.origin(job) = {uint32_t(job.rank / job.replicas), token * job.top_k};
    for (int i = 0; i < job.top_k; ++i) {
      record.experts(job)[i] = experts[i];
    }
    return Destination{reinterpret_cast<uint4*>(record.start), record.scales(job)};
  });
}
