// One warp's tensor-core step, in the same form for bf16 and f64. It needs sm_80.
#pragma once

#include "common.cuh"

// A step adds to a 16 × 8 tile the product over 64 bytes of depth. Lane l brings bytes [16·(l%4), 16·(l%4) + 16) of
// rows l/4 (top) and l/4 + 8 (bottom) of A, and of row l/4 of B. It gets columns 2·(l%4) and the next, of both rows.
// That is not the depth order that the instructions document, but a sum does not care as long as A and B agree.

DEVICE void mma_step(float (&d)[4], const Pack<bf16>& top, const Pack<bf16>& bottom, const Pack<bf16>& b) {
#if __CUDA_ARCH__ >= 800
  const uint32_t *t = reinterpret_cast<const uint32_t*>(&top), *u = reinterpret_cast<const uint32_t*>(&bottom),
                 *v = reinterpret_cast<const uint32_t*>(&b);
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(t[i]), "r"(u[i]), "r"(t[i + 1]), "r"(u[i + 1]), "r"(v[i]), "r"(v[i + 1]));
  }
#else
  __trap();
#endif
}

DEVICE void mma_step(double (&d)[4], const Pack<double>& top, const Pack<double>& bottom, const Pack<double>& b) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(top.at[0]), "d"(bottom.at[0]), "d"(top.at[1]), "d"(bottom.at[1]), "d"(b.at[0]), "d"(b.at[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int i = 0; i < 4; i++) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
                 : "d"((i % 2 ? bottom : top).at[i / 2]), "d"(b.at[i / 2]));
  }
#else
  __trap();
#endif
}
