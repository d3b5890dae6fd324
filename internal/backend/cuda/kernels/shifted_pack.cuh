// Reading 16 bytes that are not aligned, with two aligned loads.
#pragma once

#include "common.cuh"

// shifted_pack returns the 16 bytes that start `shift` bytes into low, and go on in high.
DEVICE uint4 shifted_pack(uint4 low, uint4 high, int shift) {
  uint32_t words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  // Whole words move in two conditional steps, since an index that is known only at run time would spill the array.
#pragma unroll
  for (int i = 0; i < 6; i++) {
    words[i] = shift & 8 ? words[i + 2] : words[i];
  }
#pragma unroll
  for (int i = 0; i < 5; i++) {
    words[i] = shift & 4 ? words[i + 1] : words[i];
  }
  const int bits = 8 * (shift & 3);
  return {__funnelshift_r(words[0], words[1], bits), __funnelshift_r(words[1], words[2], bits),
          __funnelshift_r(words[2], words[3], bits), __funnelshift_r(words[3], words[4], bits)};
}
