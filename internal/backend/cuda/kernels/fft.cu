// Batched forward FFTs: the naive baseline, and tuned transforms of up to 4096 points. All our FFTs use the Stockham
// algorithm, which needs no bit reversal. fft_model.go mirrors the indexing.
#include "butterfly.cuh"

constexpr int kThreads = 256;

// fft_baseline does one radix-2 stage through global memory. sub_length is the length of the sub-transforms that
// earlier stages finished.
KERNEL fft_baseline(float2* out, const float2* in, int64_t points, int n, int sub_length) {
  if (global_thread_id() >= points / 2) {
    return;
  }
  const int j = global_thread_id() & (n / 2 - 1);
  const int k = j & (sub_length - 1);
  const int64_t start = (global_thread_id() - j) * 2;
  const float2 a = in[start + j];
  const float2 b = in[start + j + n / 2] * root_of_unity(k, 2 * sub_length);
  out[start + 2 * j - k] = a + b;
  out[start + 2 * j - k + sub_length] = a - b;
}

// padded maps an index into shared memory. One spare point in 17 avoids bank conflicts in a radix-16 stage's strided
// stores.
__host__ DEVICE constexpr int padded(int i) { return i + (i >> 4); }

// GroupFFT is an N-point transform by a group of kGroupSize threads. Thread t holds points t, t + kGroupSize, t +
// 2·kGroupSize, ... of both the input and the output.
template <int N>
struct GroupFFT {
  static constexpr int kPerThread = N < 16 ? N : 16;
  static constexpr int kGroupSize = N / kPerThread;

  // transform does the remaining stages. Every thread of the block must call it. `exchange` is the group's padded(N)
  // points of shared memory.
  template <int SubLength = 1>
  static DEVICE void transform(float2 (&v)[kPerThread], int group_lane, float2* exchange) {
    constexpr int kRadix = N / SubLength < kPerThread ? N / SubLength : kPerThread;
    stage<kRadix, SubLength, kGroupSize>(v, group_lane);
    if constexpr (SubLength * kRadix < N) {
      const int k = group_lane & (SubLength - 1);
      if constexpr (SubLength > 1) {
        __syncthreads();
      }
#pragma unroll
      for (int q = 0; q < kRadix; q++) {
        exchange[padded((group_lane - k) * kRadix + k) + padded(q * SubLength)] = v[q];
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kPerThread; i++) {
        v[i] = exchange[padded(group_lane) + padded(i * kGroupSize)];
      }
      transform<SubLength * kRadix>(v, group_lane, exchange);
    }
  }
};

// fft_whole does transforms of up to 4096 points within one block, and reads and writes global memory only once.
template <int N>
DEVICE void fft_whole(float2* out, const float2* in, int64_t points) {
  constexpr int kPerThread = GroupFFT<N>::kPerThread;
  constexpr int kGroupSize = GroupFFT<N>::kGroupSize;
  constexpr int kPoints = kThreads * kPerThread;
  // A small group's accesses would not coalesce, so the block stages its points through shared memory.
  constexpr bool kStaged = kGroupSize < 8;
  __shared__ float2 exchange[padded(kPoints)];
  const int64_t start = int64_t(blockIdx.x) * kPoints;
  const int count = min(points - start, int64_t(kPoints));
  const int group_start = threadIdx.x / kGroupSize * N;
  const int group_lane = threadIdx.x % kGroupSize;
  const auto fft_index = [&](int i) { return group_start + group_lane + i * kGroupSize; };
  const auto global_index = [&](int i) { return kStaged ? i * kThreads + int(threadIdx.x) : fft_index(i); };
  const auto in_range = [&](int i) { return (kStaged ? global_index(i) : group_start) < count; };

  float2 v[kPerThread];
  const auto redistribute = [&](auto from, auto to) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kPerThread; i++) {
      exchange[padded(from(i))] = v[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kPerThread; i++) {
      v[i] = exchange[padded(to(i))];
    }
    __syncthreads();
  };
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    v[i] = in_range(i) ? in[start + global_index(i)] : float2{};
  }
  if constexpr (kStaged) {
    redistribute(global_index, fft_index);
  }
  GroupFFT<N>::transform(v, group_lane, exchange + padded(group_start));
  if constexpr (kStaged) {
    redistribute(fft_index, global_index);
  }
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    if (in_range(i)) {
      out[start + global_index(i)] = v[i];
    }
  }
}

// Up to 64 points, three blocks to an SM are faster than four, whose threads have fewer registers.
#define WHOLE(N)                                                                                                     \
  KERNEL __launch_bounds__(kThreads, N <= 64 ? 3 : 4) fft_whole_##N(float2* out, const float2* in, int64_t points) { \
    fft_whole<N>(out, in, points);                                                                                   \
  }
WHOLE(2)
WHOLE(4)
WHOLE(8)
WHOLE(16)
WHOLE(32)
WHOLE(64)
WHOLE(128)
WHOLE(256)
WHOLE(512)
WHOLE(1024)
WHOLE(2048)
WHOLE(4096)
