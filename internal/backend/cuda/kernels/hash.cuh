// The counter-based hash from which inputs and test patterns are generated.
#pragma once

#include "common.cuh"

// hash returns the index-th output of SplitMix64 seeded with key. It must match device.Hash.
DEVICE uint64_t hash(uint64_t key, uint64_t index) {
  uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15ull;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return z ^ (z >> 31);
}
