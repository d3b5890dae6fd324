// What stands around dispatch and combine when they are measured: the experts, a barrier, a stopwatch and a delay.
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "moe/flags.cuh"

// The numbers are the types' places in op.DTypes.
enum Type { kF16 = 6, kF32 = 7, kBF16 = 9, kE4M3 = 10 };

// experts is the stand-in of op.Layer.Gain.
MOE_KERNEL experts(const Layer l, int in, int out) {
  constexpr int kScaleBlock = 128;
  const int all = l.ranks * l.local_experts;
  each_row(l, [&](int expert, int64_t row) {
    const float gain = __fdiv_rn(float(all + l.rank * l.local_experts + expert), float(all));
    const float* scales = at<float>(l.own, l.expert_scales) + row * l.scales;
    for (int column = threadIdx.x; column < l.hidden; column += kThreads) {
      const int64_t i = row * l.hidden + column;
      float value;
      switch (in) {
        case kE4M3: value = __fmul_rn(float(at<__nv_fp8_e4m3>(l.own, l.expert_tokens)[i]), scales[column / kScaleBlock]); break;
        case kBF16: value = float(at<bf16>(l.own, l.expert_tokens)[i]); break;
        default: value = float(at<__half>(l.own, l.expert_tokens)[i]);
      }
      value = __fmul_rn(value, gain);
      switch (out) {
        case kF32: at<float>(l.own, l.expert_outputs)[i] = value; break;
        case kBF16: at<bf16>(l.own, l.expert_outputs)[i] = bf16(value); break;
        default: at<__half>(l.own, l.expert_outputs)[i] = __half(value);
      }
    }
  });
}

// barrier is one block, for the near ranks. Its two halves may be two launches.
MOE_KERNEL barrier(const Layer l, int arrive, int wait) {
  const uint32_t number = state_of(l).barriers + arrive;
  __syncthreads();
  if (threadIdx.x == 0) state_of(l).barriers = number;
  if (arrive) raise_flag(l, kArrived, number);
  if (!wait) return;
  await_flag(l, kArrived, number);
  if (threadIdx.x == 0) state_of(l).released_ns = now_ns();
}

MOE_KERNEL end_lap(const Layer l, uint64_t* times_ns, int lap) { times_ns[lap] = now_ns() - state_of(l).released_ns; }

MOE_KERNEL hold_back(uint64_t delay_ns) {
  for (const uint64_t end = now_ns() + delay_ns; now_ns() < end;) __nanosleep(200);
}
