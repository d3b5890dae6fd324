// MoE combine. A rank reads its tokens' rows directly from the outputs of intra-node experts. An inter-node expert's
// row arrives as a record: the row, and then its Origin's slot_id.
#include <cuda_fp16.h>

#include "moe/flags.cuh"
#include "moe/broadcast_row.cuh"

// combine_send is the send half when all ranks are intra-node. It must be able to start beside blocks that wait for it,
// so it uses no shared memory.
MOE_KERNEL combine_send(const Job job) { signal_peers(job, kComputed, state_of(job).round); }

// combine_pack is the send half when some ranks are inter-node. On entry, `next` has the index of each such rank's
// first record. The signal comes last, because it also lets intra-node ranks overwrite the origins.
MOE_KERNEL combine_pack(const Job job, int row_bytes, const RecordBuffer send_buffer, uint32_t* next) {
  for_each_expert_row(job, [&](int, int64_t row) {
    const Origin origin = at<Origin>(job.local_memory, job.origins)[row];
    for (int first = 0; first < job.replicas; first += kThreads) {
      const int first_replica = origin.group * job.replicas + first;
      if (job.replicas == 1 && job.rank_memory[first_replica]) {
        return;
      }
      const auto record_for = [&](int i) {
        const int64_t index =
            job.rank_memory[first_replica + i] ? send_buffer.records : atomicAdd(&next[first_replica + i], 1u);
        if (index >= send_buffer.records) {
          return Destination{};
        }
        char* record = send_buffer.start + index * send_buffer.record_bytes;
        *at<uint32_t>(record, row_bytes) = origin.slot_id;
        return Destination{reinterpret_cast<uint4*>(record), nullptr};
      };
      const char* output = job.local_memory + job.expert_outputs + row * row_bytes;
      broadcast_row(output, row_bytes / 16, nullptr, 0, min(job.replicas - first, kThreads), record_for);
    }
  });
  if (is_last_block(job)) {
    signal_peers(job, kComputed, state_of(job).round);
  }
}

// combine_index points the slots of inter-node experts at their received records.
MOE_KERNEL combine_index(const Job job, int row_bytes, const RecordBuffer recv_buffer) {
  uint32_t* slots = slots_of(job, job.local_memory, state_of(job).round);
  for (int64_t i = global_thread_id(); i < recv_buffer.records; i += grid_thread_count()) {
    const uint32_t slot_id = *at<uint32_t>(recv_buffer.start, i * recv_buffer.record_bytes + row_bytes);
    if (slot_id < uint32_t(job.tokens) * job.top_k) {
      slots[slot_id] = i;
    }
  }
}

// kEach is how many elements of a token each lane sums. They make one pack of the output.
constexpr int kEach = 8;

// row_of returns the address of a slot's expert output, or null for a slot that adds nothing.
template <typename In>
DEVICE const char* row_of(const Job& job, const RecordBuffer& recv_buffer, uint32_t expert, uint32_t row) {
  const int owner = owner_of(job, expert);
  if (owner < 0) {
    return nullptr;
  }
  const char* memory = memory_of(job, owner);
  if (memory) {
    const bool valid = row < uint32_t(job.local_experts) * job.capacity;
    return valid ? memory + job.expert_outputs + int64_t(row) * job.hidden * sizeof(In) : nullptr;
  }
  return row < recv_buffer.records ? recv_buffer.start + row * recv_buffer.record_bytes : nullptr;
}

// add_rows adds to `sums`, in order and weighted, the rows that the first `count` lanes point to. Many loads are in
// flight before the first addition.
template <typename In>
DEVICE void add_rows(float (&sums)[kEach], const char* row, float weight, int count, int column, bool in_bounds) {
  constexpr int kPacks = kEach * sizeof(In) / 16;
  constexpr int kInFlight = 8 / kPacks;
  const unsigned routed = __ballot_sync(kFullWarpMask, row != nullptr);
  for (int first = 0; first < count; first += kInFlight) {
    uint4 loaded[kInFlight][kPacks] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const auto address = __shfl_sync(kFullWarpMask, reinterpret_cast<unsigned long long>(row), first + i);
      const uint4* from = reinterpret_cast<const uint4*>(address + int64_t(column) * sizeof(In));
#pragma unroll
      for (int pack = 0; pack < kPacks; ++pack) {
        if (address && in_bounds) {
          loaded[i][pack] = __ldcg(from + pack);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const float factor = __shfl_sync(kFullWarpMask, weight, first + i);
      if (!(routed >> (first + i) & 1)) {
        continue;
      }
      In values[kEach];
      memcpy(static_cast<void*>(values), loaded[i], sizeof values);
#pragma unroll
      for (int c = 0; c < kEach; ++c) {
        sums[c] = __fadd_rn(sums[c], __fmul_rn(factor, float(values[c])));
      }
    }
  }
}

// combine is the receive half and, if `fused`, the send half too, which needs all ranks to be intra-node. A warp takes
// one strip of a token's columns at a time.
template <typename In, typename Out>
DEVICE void combine(const Job& job, const Batch& batch, const RecordBuffer& recv_buffer, bool fused) {
  const uint32_t round = state_of(job).round;
  const int live = live_tokens(job, batch);
  const int lane = threadIdx.x % kWarpSize;
  if (fused && blockIdx.x == 0) {
    signal_peers(job, kComputed, round);
  }
  wait_for_peers(job, kComputed, round);

  const uint32_t* slots = slots_of(job, job.local_memory, round);
  const uint32_t strips_per_token = (job.hidden + kWarpSize * kEach - 1) / (kWarpSize * kEach);
  const uint32_t warps = grid_thread_count() / kWarpSize;
  for (uint32_t strip = global_thread_id() / kWarpSize; strip < live * strips_per_token; strip += warps) {
    const int token = strip / strips_per_token;
    const int column = (strip % strips_per_token * kWarpSize + lane) * kEach;
    float sums[kEach] = {};
    for (int first = 0; first < job.top_k; first += kWarpSize) {
      const char* row = nullptr;
      float weight = 0;
      if (first + lane < job.top_k) {
        const uint32_t slot_id = uint32_t(token) * job.top_k + first + lane;
        weight = batch.weights[slot_id];
        row = row_of<In>(job, recv_buffer, batch.indices[slot_id], __ldcg(slots + slot_id));
      }
      add_rows<In>(sums, row, weight, min(job.top_k - first, kWarpSize), column, column < job.hidden);
    }
    Pack<Out> out;
#pragma unroll
    for (int c = 0; c < kEach; ++c) {
      out.at[c] = Out(sums[c]);
    }
    if (column < job.hidden) {
      *at<Pack<Out>>(batch.combined, (int64_t(token) * job.hidden + column) * sizeof(Out)) = out;
    }
  }
}

#define COMBINE(name, In, Out)                                                                                 \
  MOE_KERNEL combine_##name(const Job job, const Batch batch, const RecordBuffer recv_buffer, int fused) { \
    combine<In, Out>(job, batch, recv_buffer, fused);                                                        \
  }
COMBINE(f32_bf16, float, bf16)
COMBINE(f32_f16, float, __half)
COMBINE(bf16_bf16, bf16, bf16)
COMBINE(bf16_f16, bf16, __half)
COMBINE(f16_bf16, __half, bf16)
COMBINE(f16_f16, __half, __half)
