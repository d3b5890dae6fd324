// Warpgroup MMA (wgmma) on operands in swizzled shared memory.
#pragma once

#include "tma.cuh"

constexpr int kWarpgroupSize = 128;

// AccumulatorsOf is one thread's part of a warpgroup's 64 × Columns accumulators. Warp w has rows [16w, 16w + 16). Lane
// l has columns 8j + 2·(l%4) and the next: those of row l/4 in at[4j] and at[4j + 1], and those of row l/4 + 8 in at[4j
// + 2] and at[4j + 3].
template <int Columns>
struct AccumulatorsOf {
  float at[Columns / 2];

  // compiler_fence keeps the compiler from moving a use of the accumulators across a wait for them.
  DEVICE void compiler_fence() {
#pragma unroll
    for (int i = 0; i < Columns / 2; i++) {
      asm volatile("" : "+f"(at[i])::"memory");
    }
  }
};
using Accumulators = AccumulatorsOf<256>;

// kStepsPerKTile is the number of wgmma instructions per k-tile. Each takes 32 bytes of depth.
constexpr int kStepsPerKTile = kSwizzleBytes / 32;

// descriptor returns wgmma's matrix descriptor for a 1024-aligned tile of swizzled rows. Leading is the distance in
// bytes between the tile's boxes, where it has several.
template <int Leading>
DEVICE uint64_t descriptor(const void* tile) {
  constexpr uint64_t kEightRows = 8 * kSwizzleBytes;
  constexpr uint64_t kSwizzle128 = 1;
  const uint32_t address = (shared_address(tile) & 0x3ffff) >> 4;
  return address | ((Leading >> 4) << 16) | ((kEightRows >> 4) << 32) | (kSwizzle128 << 62);
}

// KMajor is the layout of an operand whose rows run along K. Adding kStep to its descriptor advances by one
// instruction.
struct KMajor {
  static constexpr int kTransposed = 0;
  static constexpr int kStep = 32 >> 4;
  static DEVICE uint64_t describe(const void* tile) { return descriptor<16>(tile); }
};

// MNMajor is the layout of a bf16 operand whose rows run along M or N, in boxes of 64 × 64.
struct MNMajor {
  static constexpr int kTransposed = 1;
  static constexpr int kStep = 16 * kSwizzleBytes >> 4;
  static DEVICE uint64_t describe(const void* tile) { return descriptor<64 * kSwizzleBytes>(tile); }
};

DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

#define ACC_4(i) "+f"(d.at[i]), "+f"(d.at[i + 1]), "+f"(d.at[i + 2]), "+f"(d.at[i + 3])
#define ACC_16(i) ACC_4(i), ACC_4(i + 4), ACC_4(i + 8), ACC_4(i + 12)
#define ACC_64(i) ACC_16(i), ACC_16(i + 16), ACC_16(i + 32), ACC_16(i + 48)
#define OPERANDS_0_TO_63                                                             \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "           \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define OPERANDS_64_TO_127                                                                       \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "             \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "             \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// BF16Mma issues bf16 wgmma instructions. A step computes d = A·Bᵀ, plus d if accumulate is set.
template <typename LeftOperand, typename RightOperand>
struct BF16Mma {
  using Left = LeftOperand;
  using Right = RightOperand;

  static DEVICE void step(Accumulators& d, uint64_t a, uint64_t b, bool accumulate) {
    asm volatile(
        "{ .reg .pred p;\nsetp.ne.b32 p, %130, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {" OPERANDS_0_TO_63 ", " OPERANDS_64_TO_127
        "}, %128, %129, p, 1, 1, %131, %132; }"
        : ACC_64(0), ACC_64(64)
        : "l"(a), "l"(b), "r"(int(accumulate)), "n"(Left::kTransposed), "n"(Right::kTransposed));
  }
};

// FP8Mma is the same for e4m3. Its instructions cannot transpose, and keep only about 14 bits of a sum.
struct FP8Mma {
  using Left = KMajor;
  using Right = KMajor;

  static DEVICE void step(Accumulators& d, uint64_t a, uint64_t b, bool accumulate) {
    asm volatile(
        "{ .reg .pred p;\nsetp.ne.b32 p, %130, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e4m3 {" OPERANDS_0_TO_63 ", " OPERANDS_64_TO_127
        "}, %128, %129, p, 1, 1; }"
        : ACC_64(0), ACC_64(64)
        : "l"(a), "l"(b), "r"(int(accumulate)));
  }

  static DEVICE void step(AccumulatorsOf<128>& d, uint64_t a, uint64_t b, bool accumulate) {
    asm volatile(
        "{ .reg .pred p;\nsetp.ne.b32 p, %66, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 {" OPERANDS_0_TO_63 "}, %64, %65, p, 1, 1; }"
        : ACC_64(0)
        : "l"(a), "l"(b), "r"(int(accumulate)));
  }
};

template <int Registers>
DEVICE void release_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
DEVICE void acquire_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}
