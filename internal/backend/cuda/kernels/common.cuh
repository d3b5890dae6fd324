// Types, macros and helpers that most kernels use.
#pragma once

#include <cuda_bf16.h>
#include <stdint.h>

using bf16 = __nv_bfloat16;

// Go finds kernels by name, so they have C linkage.
#define KERNEL extern "C" __global__ void
#define DEVICE __device__ __forceinline__

constexpr int kWarpSize = 32;
constexpr unsigned kFullWarpMask = 0xffffffffu;

// A Pack is a vector of elements that one instruction loads or stores. It has 16 bytes by default.
template <typename T, int Count = 16 / sizeof(T)>
struct alignas(sizeof(T) * Count) Pack {
  static constexpr int kCount = Count;
  T at[Count];
};

DEVICE int64_t global_thread_id() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
DEVICE int64_t grid_thread_count() { return int64_t(gridDim.x) * blockDim.x; }

// shared_address converts a generic pointer to the 32-bit shared-memory address that PTX instructions take.
DEVICE uint32_t shared_address(const void* pointer) { return uint32_t(__cvta_generic_to_shared(pointer)); }

// now_ns reads the GPU's global timer.
DEVICE uint64_t now_ns() {
  uint64_t ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

// load_acquire reads a flag or a counter that another block sets. Later loads see what that block wrote before it.
DEVICE unsigned load_acquire(const unsigned* from) {
  unsigned value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

// load_streaming loads without allocating in L1. It is for data that no thread reads again, and leaves L1 to data that
// is reused. In a kernel that also writes much, it costs a few percent of DRAM bandwidth: use a plain load there.
template <typename P>
DEVICE P load_streaming(const P* from) {
  static_assert(sizeof(P) == 4 || sizeof(P) == 8 || sizeof(P) == 16);
  uint32_t words[4];
  if constexpr (sizeof(P) == 16) {
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(from));
  } else if constexpr (sizeof(P) == 8) {
    asm volatile("ld.global.nc.L1::no_allocate.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(from));
  } else {
    asm volatile("ld.global.nc.L1::no_allocate.u32 %0, [%1];" : "=r"(words[0]) : "l"(from));
  }
  P value;
  memcpy(&value, words, sizeof(P));
  return value;
}

// warp_reduce_sum sums over each aligned group of `lanes` lanes, a power of two. The whole warp must call it.
template <typename T>
DEVICE T warp_reduce_sum(T value, int lanes = kWarpSize) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    if (distance < lanes) {
      value += __shfl_xor_sync(kFullWarpMask, value, distance);
    }
  }
  return value;
}

// Accumulator is the type that sums of T are kept in.
template <typename T>
struct AccumulatorTraits {
  using Type = T;
};
template <>
struct AccumulatorTraits<bf16> {
  using Type = float;
};
template <typename T>
using Accumulator = typename AccumulatorTraits<T>::Type;
