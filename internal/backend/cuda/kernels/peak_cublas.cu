// Helpers for measuring the tensor cores' peak with a cuBLASLt GEMM. They fill the operands so that each element of the
// product counts its multiply-adds, and then sum those counts for the host to verify.
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "fma_count.cuh"

// kPeriod is how many terms of a dot product add up to 2. The first two are 1·1, and the others cancel in pairs.
constexpr int kPeriod = 16;

// fill_operand writes a matrix whose rows are whole periods. sign is 1 for one operand, and -1 for the other.
template <typename T>
DEVICE void fill_operand(T* out, int64_t n, int sign) {
  for (int64_t i = global_thread_id(); i < n; i += grid_thread_count()) {
    const int value = small_integer<T>(uint32_t(i / 2) * 3 + sign);
    out[i] = T(float(i % kPeriod < 2 ? 1 : (i % 2 ? sign * value : value)));
  }
}

// count_product gives each thread of the grid the multiply-adds that its share of the product stands for.
template <typename T>
DEVICE void count_product(double* fma_counts, const Pack<T>* product, int64_t packs) {
  double count = 0;
#pragma unroll 4
  for (int64_t i = global_thread_id(); i < packs; i += grid_thread_count()) {
    const Pack<T> pack = load_streaming(product + i);
    float sum = 0;
#pragma unroll
    for (int e = 0; e < Pack<T>::kCount; e++) {
      sum += float(pack.at[e]);
    }
    count += sum;
  }
  fma_counts[global_thread_id()] = count * (kPeriod / 2);
}

#define FILL_OPERAND(name, T) \
  KERNEL fill_operand_##name(T* out, int64_t n, int sign) { fill_operand(out, n, sign); }
FILL_OPERAND(f32, float)
FILL_OPERAND(bf16, bf16)
FILL_OPERAND(f16, __half)
FILL_OPERAND(e4m3, __nv_fp8_e4m3)

#define COUNT_PRODUCT(name, T)                                                              \
  KERNEL count_product_##name(double* fma_counts, const Pack<T>* product, int64_t packs) { \
    count_product(fma_counts, product, packs);                                              \
  }
COUNT_PRODUCT(f32, float)
COUNT_PRODUCT(bf16, bf16)
COUNT_PRODUCT(f16, __half)
