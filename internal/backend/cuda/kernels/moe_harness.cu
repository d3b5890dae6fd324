// What surrounds dispatch and combine when they are measured: synthetic experts, a barrier, a timer and a delay.
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "moe/flags.cuh"

// The values are the types' indices in device.DTypes.
enum Type { kF16 = 6, kF32 = 7, kBF16 = 9, kE4M3 = 10 };

// experts is the synthetic expert: it multiplies each row by its expert's device.DispatchShape.Gain.
MOE_KERNEL experts(const Job job, int in, int out) {
  constexpr int kScaleBlock = 128;
  const int total_experts = job.ranks * job.local_experts;
  for_each_expert_row(job, [&](int expert, int64_t row) {
    const float gain =
        __fdiv_rn(float(total_experts + job.rank * job.local_experts + expert), float(total_experts));
    const float* scales = at<float>(job.local_memory, job.expert_scales) + row * job.scales;
    for (int column = threadIdx.x; column < job.hidden; column += kThreads) {
      const int64_t i = row * job.hidden + column;
      float value;
      switch (in) {
        case kE4M3:
          value = __fmul_rn(float(at<__nv_fp8_e4m3>(job.local_memory, job.expert_tokens)[i]),
                            scales[column / kScaleBlock]);
          break;
        case kBF16:
          value = float(at<bf16>(job.local_memory, job.expert_tokens)[i]);
          break;
        default:
          value = float(at<__half>(job.local_memory, job.expert_tokens)[i]);
      }
      value = __fmul_rn(value, gain);
      switch (out) {
        case kF32:
          at<float>(job.local_memory, job.expert_outputs)[i] = value;
          break;
        case kBF16:
          at<bf16>(job.local_memory, job.expert_outputs)[i] = bf16(value);
          break;
        default:
          at<__half>(job.local_memory, job.expert_outputs)[i] = __half(value);
      }
    }
  });
}

// barrier synchronises the intra-node ranks, in one block. Its arrival and its wait may be separate launches.
MOE_KERNEL barrier(const Job job, int arrive, int wait) {
  const uint32_t number = state_of(job).barriers + arrive;
  __syncthreads();
  if (threadIdx.x == 0) {
    state_of(job).barriers = number;
  }
  if (arrive) {
    signal_peers(job, kArrived, number);
  }
  if (!wait) {
    return;
  }
  wait_for_peers(job, kArrived, number);
  if (threadIdx.x == 0) {
    state_of(job).released_ns = now_ns();
  }
}

// record_time records a sample: the time since the last barrier completed.
MOE_KERNEL record_time(const Job job, uint64_t* times_ns, int sample) {
  times_ns[sample] = now_ns() - state_of(job).released_ns;
}

// delay delays the stream by delay_ns.
MOE_KERNEL delay(uint64_t delay_ns) {
  const uint64_t end = now_ns() + delay_ns;
  while (now_ns() < end) {
    __nanosleep(200);
  }
}
