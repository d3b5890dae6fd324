// The wgmma instructions of an MoE layer's products in bf16.
#pragma once

#include "../hopper/wgmma.cuh"

// TransposedWeightsMma multiplies an MNMajor A by a KMajor B.
struct TransposedWeightsMma {
  using Left = MNMajor;
  using Right = KMajor;

#define STEP(n)                                                                                        \
  static DEVICE void step(AccumulatorsOf<n>& sums, Descriptor left, Descriptor right, int accumulate) { \
    float(&d)[n / 2] = sums.at;                                                                        \
    uint64_t a = whole_descriptor(left);                                                               \
    uint64_t b = whole_descriptor(right);                                                              \
    WGMMA(n, "k16.f32.bf16.bf16", ", 1, 0");                                                           \
  }
  STEP(16)
  STEP(32)
  STEP(48)
  STEP(64)
  STEP(80)
  STEP(96)
  STEP(112)
  STEP(128)
  STEP(144)
  STEP(160)
  STEP(176)
  STEP(192)
#undef STEP
};

// SplitMma makes two instructions of a step that is wider than 192. The assembler takes none that needs more registers
// than a thread starts with, which is 128 in a block of this size.
template <typename Mma>
struct SplitMma : Mma {
  template <int Width>
  static DEVICE void step(AccumulatorsOf<Width>& sums, Descriptor left, Descriptor right, bool accumulate) {
    constexpr int kFirst = Width > 192 ? 128 : Width;
    Mma::step(reinterpret_cast<AccumulatorsOf<kFirst>&>(sums), left, right, accumulate);
    if constexpr (kFirst < Width) {
      auto& rest = reinterpret_cast<AccumulatorsOf<Width - kFirst>&>(sums.at[kFirst / 2]);
      Mma::step(rest, left, right + (kFirst * kSwizzleBytes >> 4), accumulate);
    }
  }
};
