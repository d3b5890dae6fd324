// Bandwidth ceilings. Every access is volatile assembly, so that the compiler cannot merge the passes.
#include "common.cuh"

template <bool ThroughL1>
DEVICE uint4 load(const uint4* from) {
  uint4 v;
  if constexpr (ThroughL1) {
    asm volatile("ld.global.ca.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from)
                 : "memory");
  } else {
    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from)
                 : "memory");
  }
  return v;
}

DEVICE void store(uint4* to, uint4 v) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory");
}

DEVICE uint32_t word_sum(uint4 v) { return v.x + v.y + v.z + v.w; }

template <bool ThroughL1>
DEVICE void read(uint32_t* sums, const uint4* src, int64_t packs, int passes) {
  const int64_t stride = grid_threads();
  const uint4 *first = src + grid_thread(), *end = src + packs;
  uint32_t sum = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
    const uint4* at = first;
#pragma unroll 1
    for (; at + 2 * stride < end; at += 3 * stride) {
      const uint4 a = load<ThroughL1>(at), b = load<ThroughL1>(at + stride), c = load<ThroughL1>(at + 2 * stride);
      sum += word_sum(a) + word_sum(b) + word_sum(c);
    }
    if (at < end) sum += word_sum(load<ThroughL1>(at));
    if (at + stride < end) sum += word_sum(load<ThroughL1>(at + stride));
  }
  sums[grid_thread()] = sum;
}

// The reads are launched with exactly the threads that stay resident, so each must fit in 32 registers.
KERNEL __maxnreg__(32) stream_read_l1(uint32_t* sums, const uint4* src, int64_t packs, int passes) {
  read<true>(sums, src, packs, passes);
}

KERNEL __maxnreg__(32) stream_read(uint32_t* sums, const uint4* src, int64_t packs, int passes) {
  read<false>(sums, src, packs, passes);
}

KERNEL stream_write(uint4* dst, uint32_t word, int64_t packs, int passes) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t i = grid_thread(); i < packs; i += grid_threads()) store(dst + i, {word, word, word, word});
  }
}

KERNEL stream_copy(uint4* dst, const uint4* src, int64_t packs, int passes) {
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++) {
#pragma unroll 1
    for (int64_t i = grid_thread(); i < packs; i += grid_threads()) store(dst + i, load<false>(src + i));
  }
}
