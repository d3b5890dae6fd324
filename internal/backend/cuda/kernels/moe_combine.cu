// MoE combine. A rank reads its tokens' rows directly from the outputs of intra-node experts. An inter-node expert's
// row arrives as a record: the row, and then its Origin's slot_id.
#include <cuda_fp16.h>

#include "moe/flags.cuh"
#include "moe/broadcast_row.cuh"

// combine_send is the send half when all ranks are intra-node. It must be able to start beside blocks that wait for it,
// so it uses no shared memory.
MOE_KERNEL combine_send(const Layer layer) { signal_peers(layer, kComputed, state_of(layer).round); }

// combine_pack is the send half when some ranks are inter-node. On entry, `next` has the index of each such rank's
// first record. The signal comes last, because it also lets intra-node ranks overwrite the origins.
MOE_KERNEL combine_pack(const Layer layer, int row_bytes, const RecordBuffer send_buffer, uint32_t* next) {
  for_each_expert_row(layer, [&](int, int64_t row) {
    const Origin origin = at<Origin>(layer.local_memory, layer.origins)[row];
    for (int first = 0; first < layer.replicas; first += kThreads) {
      const int first_replica = origin.group * layer.replicas + first;
      if (layer.replicas == 1 && layer.rank_memory[first_replica]) {
        return;
      }
      const auto record_for = [&](int i) {
        const int64_t index =
            layer.rank_memory[first_replica + i] ? send_buffer.records : atomicAdd(&next[first_replica + i], 1u);
        if (index >= send_buffer.records) {
          return Destination{};
        }
        char* record = send_buffer.start + index * send_buffer.record_bytes;
        *at<uint32_t>(record, row_bytes) = origin.slot_id;
        return Destination{reinterpret_cast<uint4*>(record), nullptr};
      };
      const char* output = layer.local_memory + layer.expert_outputs + row * row_bytes;
      broadcast_row(output, row_bytes / 16, nullptr, 0, min(layer.replicas - first, kThreads), record_for);
    }
  });
  if (is_last_block(layer)) {
    signal_peers(layer, kComputed, state_of(layer).round);
  }
}

// combine_index points the slots of inter-node experts at their received records.
MOE_KERNEL combine_index(const Layer layer, int row_bytes, const RecordBuffer recv_buffer) {
  uint32_t* slots = slots_of(layer, layer.local_memory, state_of(layer).round);
  for (int64_t i = global_thread_id(); i < recv_buffer.records; i += grid_thread_count()) {
    const uint32_t slot_id = *at<uint32_t>(recv_buffer.start, i * recv_buffer.record_bytes + row_bytes);
    if (slot_id < uint32_t(layer.tokens) * layer.top_k) {
      slots[slot_id] = i;
    }
  }
}

// kEach is how many elements of a token each lane sums. They make one pack of the output.
constexpr int kEach = 8;

// row_of returns the address of a slot's expert output, or null for a slot that adds nothing.
template <typename In>
DEVICE const char* row_of(const Layer& layer, const RecordBuffer& recv_buffer, uint32_t expert, uint32_t row) {
  const int owner = owner_of(layer, expert);
  if (owner < 0) {
    return nullptr;
  }
  const char* memory = memory_of(layer, owner);
  if (memory) {
    const bool valid = row < uint32_t(layer.local_experts) * layer.capacity;
    return valid ? memory + layer.expert_outputs + int64_t(row) * layer.hidden * sizeof(In) : nullptr;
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
DEVICE void combine(const Layer& layer, const Batch& batch, const RecordBuffer& recv_buffer, bool fused) {
  const uint32_t round = state_of(layer).round;
  const int live = live_tokens(layer, batch);
  const int lane = threadIdx.x % kWarpSize;
  if (fused && blockIdx.x == 0) {
    signal_peers(layer, kComputed, round);
  }
  wait_for_peers(layer, kComputed, round);

  const uint32_t* slots = slots_of(layer, layer.local_memory, round);
  const uint32_t strips_per_token = (layer.hidden + kWarpSize * kEach - 1) / (kWarpSize * kEach);
  const uint32_t warps = grid_thread_count() / kWarpSize;
  for (uint32_t strip = global_thread_id() / kWarpSize; strip < live * strips_per_token; strip += warps) {
    const int token = strip / strips_per_token;
    const int column = (strip % strips_per_token * kWarpSize + lane) * kEach;
    float sums[kEach] = {};
    for (int first = 0; first < layer.top_k; first += kWarpSize) {
      const char* row = nullptr;
      float weight = 0;
      if (first + lane < layer.top_k) {
        const uint32_t slot_id = uint32_t(token) * layer.top_k + first + lane;
        weight = batch.weights[slot_id];
        row = row_of<In>(layer, recv_buffer, batch.indices[slot_id], __ldcg(slots + slot_id));
      }
      add_rows<In>(sums, row, weight, min(layer.top_k - first, kWarpSize), column, column < layer.hidden);
    }
    Pack<Out> out;
#pragma unroll
    for (int c = 0; c < kEach; ++c) {
      out.at[c] = Out(sums[c]);
    }
    if (column < layer.hidden) {
      *at<Pack<Out>>(batch.combined, (int64_t(token) * layer.hidden + column) * sizeof(Out)) = out;
    }
  }
}

#define COMBINE(name, In, Out)                                                                                 \
  MOE_KERNEL combine_##name(const Layer layer, const Batch batch, const RecordBuffer recv_buffer, int fused) { \
    combine<In, Out>(layer, batch, recv_buffer, fused);                                                        \
  }
COMBINE(f32_bf16, float, bf16)
COMBINE(f32_f16, float, __half)
COMBINE(bf16_bf16, bf16, bf16)
COMBINE(bf16_f16, bf16, __half)
COMBINE(f16_bf16, __half, bf16)
COMBINE(f16_f16, __half, __half)
