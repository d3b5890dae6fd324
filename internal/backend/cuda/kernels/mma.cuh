// One warp's tensor-core MMA step, with the same interface for bf16 and f64. It needs sm_80.
//
// A step accumulates into a 16 × 8 tile the product over 64 bytes of depth (the K dimension). Lane l gets columns
// 2·(l%4) and 2·(l%4) + 1 of rows l/4 and l/4 + 8.
#pragma once

#include "common.cuh"

// A Word is what a register operand holds: two bf16, or one f64.
template <typename T>
using Word = Pack<T, sizeof(T) == 2 ? 2 : 1>;

// kFragmentWords is how many Words of one row a lane holds in a step. Four adjacent lanes hold four consecutive Words.
// Of a lane's i-th Words, a[2i] is from row l/4 of A, a[2i + 1] from row l/4 + 8 of A, and b[i] from row l/4 of B.
template <typename T>
constexpr int kFragmentWords = 64 / (4 * sizeof(Word<T>));

template <typename T>
using AFragment = Word<T>[2 * kFragmentWords<T>];
template <typename T>
using BFragment = Word<T>[kFragmentWords<T>];

DEVICE void mma_step(float (&d)[4], const AFragment<bf16>& a, const BFragment<bf16>& b) {
#if __CUDA_ARCH__ >= 800
  const auto bits = [](const Word<bf16>& word) { return reinterpret_cast<const uint32_t&>(word); };
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(bits(a[2 * i])), "r"(bits(a[2 * i + 1])), "r"(bits(a[2 * i + 2])), "r"(bits(a[2 * i + 3])),
          "r"(bits(b[i])), "r"(bits(b[i + 1])));
  }
#else
  __trap();
#endif
}

DEVICE void mma_step(double (&d)[4], const AFragment<double>& a, const BFragment<double>& b) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0].at[0]), "d"(a[1].at[0]), "d"(a[2].at[0]), "d"(a[3].at[0]), "d"(b[0].at[0]), "d"(b[1].at[0]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int i = 0; i < 4; i++) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
                 : "d"(a[i].at[0]), "d"(b[i / 2].at[0]));
  }
#else
  __trap();
#endif
}
