// FFTs of 8192 and 16384 points in one pass, with a block to a transform. fft_model.go mirrors the indexing.
#include "fft_exchange.cuh"

// swizzled maps a word's index into shared memory, so that threads which each store a row of 32 words, 16 bytes at a
// time, use different banks. Padding would not let 16384 words fit in the 64 KiB of sm_75.
DEVICE unsigned swizzled(unsigned word) { return word ^ (word / 32 % 8 * 4); }

// block_fft transforms the block's N points, in stages of radix 32, 32 and N/1024. Thread t holds points t, t + N/32,
// t + 2·N/32, ... of both the input and the output. `words` is N words of shared memory.
template <int N>
DEVICE void block_fft(float2 (&v)[kPerThread], float* words) {
  constexpr int kThreads = N / kPerThread;
  static_assert(kThreads % 256 == 0, "a thread's loads must all have the same swizzle");
  const unsigned t = threadIdx.x;
  stage<32, 1, kThreads>(v, t);
  exchange(
      v, words, [&](int q) { return swizzled(t * 32 + q / 4 * 4) + q % 4; },
      [&](int i) { return swizzled(t) + i * kThreads; });
  stage<32, 32, kThreads>(v, t);
  __syncthreads();
  exchange(
      v, words, [&](int q) { return t / 32 * 1024 + t % 32 + q * 32; }, [&](int i) { return t + i * kThreads; });
  stage<N / 1024, 1024, kThreads>(v, t);
}

// fft_block does one transform. An SM holds too few such blocks to keep loads in flight while they compute, so block i
// also prefetches the input of block i + ahead into L2.
template <int N>
DEVICE void fft_block(float2* out, const float2* in, int ahead) {
  constexpr int kThreads = N / kPerThread;
  constexpr int kLinePoints = 128 / sizeof(float2);
  extern __shared__ __align__(16) float words[];
  const int64_t start = int64_t(blockIdx.x) * N;
  float2 v[kPerThread];
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    v[i] = in[start + threadIdx.x + i * kThreads];
  }
  if (blockIdx.x + ahead < gridDim.x) {
#pragma unroll
    for (int i = 0; i < kPerThread / kLinePoints; i++) {
      const float2* line = in + start + int64_t(ahead) * N + (threadIdx.x + i * kThreads) * kLinePoints;
      asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
    }
  }
  block_fft<N>(v, words);
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    out[start + threadIdx.x + i * kThreads] = v[i];
  }
}

KERNEL __launch_bounds__(256, 2) fft_block_8192(float2* out, const float2* in, int ahead) {
  fft_block<8192>(out, in, ahead);
}

KERNEL __launch_bounds__(512, 1) fft_block_16384(float2* out, const float2* in, int ahead) {
  fft_block<16384>(out, in, ahead);
}
