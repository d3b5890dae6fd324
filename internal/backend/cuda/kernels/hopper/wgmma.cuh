// Tensor-core products issued by a warpgroup, from swizzled shared memory.
#pragma once

#include "tma.cuh"

constexpr int kWarpgroup = 128;

// A warpgroup's sums, 64 rows by Columns. Warp w has rows [16w, 16w + 16). In it, lane l has in at[4j] and at[4j + 1] columns
// 8j + 2·(l%4) and the next of row l/4, and in at[4j + 2] and at[4j + 3] those of row l/4 + 8.
template <int Columns>
struct SumsOf {
  float at[Columns / 2];

  // settle keeps the compiler from moving a use of the sums across a wait for them.
  DEVICE void settle() {
#pragma unroll
    for (int i = 0; i < Columns / 2; i++) asm volatile("" : "+f"(at[i])::"memory");
  }
};
using Sums = SumsOf<256>;

// One instruction takes 32 bytes of depth.
constexpr int kSlabSteps = kSwizzleBytes / 32;

// A descriptor is of a 1024-aligned tile of swizzled rows. Leading is the distance between its boxes, where it has several.
template <int Leading>
DEVICE uint64_t descriptor(const void* tile) {
  constexpr uint64_t kEightRows = 8 * kSwizzleBytes, kSwizzle128 = 1;
  return (shared_address(tile) & 0x3ffff) >> 4 | (Leading >> 4) << 16 | (kEightRows >> 4) << 32 | kSwizzle128 << 62;
}

// AlongDepth is an operand with a row for each of its vectors. Adding kStep to its descriptor moves on by one instruction.
struct AlongDepth {
  static constexpr int kTransposed = 0, kStep = 32 >> 4;
  static DEVICE uint64_t describe(const void* tile) { return descriptor<16>(tile); }
};

// AcrossDepth is a bf16 operand in boxes of 64 vectors, with a row for each of 64 depths.
struct AcrossDepth {
  static constexpr int kTransposed = 1, kStep = 16 * kSwizzleBytes >> 4;
  static DEVICE uint64_t describe(const void* tile) { return descriptor<64 * kSwizzleBytes>(tile); }
};

DEVICE void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
DEVICE void wgmma_await() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

#define SUMS_4(i) "+f"(d.at[i]), "+f"(d.at[i + 1]), "+f"(d.at[i + 2]), "+f"(d.at[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define FIRST_64 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define SECOND_64 \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// A multiplier's step is d = A·Bᵀ, plus d if accumulate is set.
template <typename LeftOperand, typename RightOperand>
struct BF16Multiplier {
  using Left = LeftOperand;
  using Right = RightOperand;

  static DEVICE void step(Sums& d, uint64_t a, uint64_t b, bool accumulate) {
    asm volatile("{ .reg .pred p;\nsetp.ne.b32 p, %130, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {" FIRST_64 ", " SECOND_64 "}, %128, %129, p, 1, 1, %131, %132; }"
                 : SUMS_64(0), SUMS_64(64)
                 : "l"(a), "l"(b), "r"(int(accumulate)), "n"(Left::kTransposed), "n"(Right::kTransposed));
  }
};

// The FP8 instructions cannot transpose, and keep only about 14 bits of a sum.
struct FP8Multiplier {
  using Left = AlongDepth;
  using Right = AlongDepth;

  static DEVICE void step(Sums& d, uint64_t a, uint64_t b, bool accumulate) {
    asm volatile("{ .reg .pred p;\nsetp.ne.b32 p, %130, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e4m3 {" FIRST_64 ", " SECOND_64 "}, %128, %129, p, 1, 1; }"
                 : SUMS_64(0), SUMS_64(64)
                 : "l"(a), "l"(b), "r"(int(accumulate)));
  }

  static DEVICE void step(SumsOf<128>& d, uint64_t a, uint64_t b, bool accumulate) {
    asm volatile("{ .reg .pred p;\nsetp.ne.b32 p, %66, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 {" FIRST_64 "}, %64, %65, p, 1, 1; }"
                 : SUMS_64(0)
                 : "l"(a), "l"(b), "r"(int(accumulate)));
  }
};

template <int Registers>
DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}
