// Small pieces that most kernels use.
#pragma once

#include <cuda_bf16.h>
#include <stdint.h>

using bf16 = __nv_bfloat16;

// Go finds kernels by name, so they have C linkage.
#define KERNEL extern "C" __global__ void
#define DEVICE __device__ __forceinline__

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffffu;

// A Pack is elements that move in one access: 16 bytes unless told otherwise.
template <typename T, int Count = 16 / sizeof(T)>
struct alignas(sizeof(T) * Count) Pack {
  static constexpr int kCount = Count;
  T at[Count];
};

DEVICE int64_t grid_thread() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
DEVICE int64_t grid_threads() { return int64_t(gridDim.x) * blockDim.x; }

DEVICE uint32_t shared_address(const void* pointer) { return uint32_t(__cvta_generic_to_shared(pointer)); }

DEVICE uint64_t now_ns() {
  uint64_t ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

// load_once reads data that no thread will read again, and leaves L1 to the data that is reused.
// In a kernel that also writes much, it costs a few percent of DRAM's bandwidth: use a plain load there.
template <typename P>
DEVICE P load_once(const P* from) {
  static_assert(sizeof(P) == 4 || sizeof(P) == 8 || sizeof(P) == 16);
  uint32_t w[4];
  if constexpr (sizeof(P) == 16) {
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
        : "l"(from));
  } else if constexpr (sizeof(P) == 8) {
    asm volatile("ld.global.nc.L1::no_allocate.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(from));
  } else {
    asm volatile("ld.global.nc.L1::no_allocate.u32 %0, [%1];" : "=r"(w[0]) : "l"(from));
  }
  P value;
  memcpy(&value, w, sizeof(P));
  return value;
}

// lane_sum adds over each aligned group of `lanes` lanes, a power of two. The whole warp must call it.
template <typename T>
DEVICE T lane_sum(T value, int lanes = kWarp) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    if (distance < lanes) value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

// Accumulator is the type that sums of T are kept in.
template <typename T>
struct Accumulate {
  using Type = T;
};
template <>
struct Accumulate<bf16> {
  using Type = float;
};
template <typename T>
using Accumulator = typename Accumulate<T>::Type;
