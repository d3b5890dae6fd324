// Combine. A rank reads its tokens' rows where near experts left them.
// A far expert's row comes as a record: the row, and then the pair of its origin.
#include <cuda_fp16.h>

#include "moe/flags.cuh"
#include "moe/spread.cuh"

// combine_send is the send half where no rank is far. It must be able to start beside blocks that wait for it, so it has no shared memory.
MOE_KERNEL combine_send(const Layer l) { raise_flag(l, kComputed, state_of(l).round); }

// combine_pack is the send half where some are. It takes, in `next`, each far rank's first record.
// The flag comes last, because it also lets near ranks overwrite the origins.
MOE_KERNEL combine_pack(const Layer l, int row_bytes, const Box outbox, uint32_t* next) {
  each_row(l, [&](int, int64_t row) {
    const Origin origin = at<Origin>(l.own, l.origins)[row];
    for (int first = 0; first < l.siblings; first += kThreads) {
      const int holders = origin.group * l.siblings + first;
      if (l.siblings == 1 && l.memories[holders]) return;
      spread(l.own + l.expert_outputs + row * row_bytes, row_bytes / 16, nullptr, 0, min(l.siblings - first, kThreads), [&](int i) {
        const int64_t index = l.memories[holders + i] ? outbox.records : atomicAdd(&next[holders + i], 1u);
        if (index >= outbox.records) return Target{};
        char* record = outbox.start + index * outbox.record_bytes;
        *at<uint32_t>(record, row_bytes) = origin.pair;
        return Target{reinterpret_cast<uint4*>(record), nullptr};
      });
    }
  });
  if (is_last_block(l)) raise_flag(l, kComputed, state_of(l).round);
}

// combine_index points the slots of far experts at their records.
MOE_KERNEL combine_index(const Layer l, int row_bytes, const Box inbox) {
  uint32_t* slots = slots_of(l, l.own, state_of(l).round);
  for (int64_t i = grid_thread(); i < inbox.records; i += grid_threads()) {
    const uint32_t pair = *at<uint32_t>(inbox.start, i * inbox.record_bytes + row_bytes);
    if (pair < uint32_t(l.tokens) * l.top_k) slots[pair] = i;
  }
}

// A lane sums this many elements of a token, which make one pack of the output.
constexpr int kEach = 8;

// row_of is null for a slot that adds nothing.
template <typename In>
DEVICE const char* row_of(const Layer& l, const Box& inbox, uint32_t expert, uint32_t row) {
  const int owner = owner_of(l, expert);
  if (owner < 0) return nullptr;
  if (const char* near = memory_of(l, owner)) {
    return row < uint32_t(l.local_experts) * l.capacity ? near + l.expert_outputs + int64_t(row) * l.hidden * sizeof(In) : nullptr;
  }
  return row < inbox.records ? inbox.start + row * inbox.record_bytes : nullptr;
}

// add_rows adds, in order, the rows that the first `count` lanes hold. Many loads are in flight before the first sum.
template <typename In>
DEVICE void add_rows(float (&sums)[kEach], const char* row, float weight, int count, int column, bool inside) {
  constexpr int kPacks = kEach * sizeof(In) / 16, kAhead = 8 / kPacks;
  const unsigned routed = __ballot_sync(kAllLanes, row != nullptr);
  for (int first = 0; first < count; first += kAhead) {
    uint4 held[kAhead][kPacks] = {};
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      const auto address = __shfl_sync(kAllLanes, reinterpret_cast<unsigned long long>(row), first + i);
      const uint4* from = reinterpret_cast<const uint4*>(address + int64_t(column) * sizeof(In));
#pragma unroll
      for (int pack = 0; pack < kPacks; ++pack) {
        if (address && inside) held[i][pack] = __ldcg(from + pack);
      }
    }
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      const float factor = __shfl_sync(kAllLanes, weight, first + i);
      if (!(routed >> (first + i) & 1)) continue;
      In values[kEach];
      memcpy(static_cast<void*>(values), held[i], sizeof values);
#pragma unroll
      for (int c = 0; c < kEach; ++c) sums[c] = __fadd_rn(sums[c], __fmul_rn(factor, float(values[c])));
    }
  }
}

// combine is the receive half, and with `whole` the send half too, where no rank is far. A warp takes a strip of a token at a time.
template <typename In, typename Out>
DEVICE void combine(const Layer& l, const Batch& b, const Box& inbox, bool whole) {
  const uint32_t round = state_of(l).round;
  const int live = live_tokens(l, b), lane = threadIdx.x % kWarp;
  if (whole && blockIdx.x == 0) raise_flag(l, kComputed, round);
  await_flag(l, kComputed, round);

  const uint32_t* slots = slots_of(l, l.own, round);
  const uint32_t across = (l.hidden + kWarp * kEach - 1) / (kWarp * kEach), warps = grid_threads() / kWarp;
  for (uint32_t strip = grid_thread() / kWarp; strip < live * across; strip += warps) {
    const int token = strip / across, column = (strip % across * kWarp + lane) * kEach;
    float sums[kEach] = {};
    for (int first = 0; first < l.top_k; first += kWarp) {
      const char* row = nullptr;
      float weight = 0;
      if (first + lane < l.top_k) {
        const uint32_t pair = uint32_t(token) * l.top_k + first + lane;
        weight = b.weights[pair];
        row = row_of<In>(l, inbox, b.indices[pair], __ldcg(slots + pair));
      }
      add_rows<In>(sums, row, weight, min(l.top_k - first, kWarp), column, column < l.hidden);
    }
    Pack<Out> out;
#pragma unroll
    for (int c = 0; c < kEach; ++c) out.at[c] = Out(sums[c]);
    if (column < l.hidden) *at<Pack<Out>>(b.combined, (int64_t(token) * l.hidden + column) * sizeof(Out)) = out;
  }
}

#define COMBINE(name, In, Out) \
  MOE_KERNEL combine_##name(const Layer l, const Batch b, const Box inbox, int whole) { combine<In, Out>(l, b, inbox, whole); }
COMBINE(f32_bf16, float, bf16)
COMBINE(f32_f16, float, __half)
COMBINE(bf16_bf16, bf16, bf16)
COMBINE(bf16_f16, bf16, __half)
COMBINE(f16_bf16, __half, bf16)
COMBINE(f16_f16, __half, __half)
