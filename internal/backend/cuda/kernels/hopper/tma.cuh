// The bulk tensor copy engine, for two-dimensional boxes.
#pragma once

#include "barrier.cuh"

// A TensorMap is the driver's CUtensorMap. It must be a __grid_constant__ parameter.
struct alignas(64) TensorMap {
  uint64_t opaque[16];

  DEVICE void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this) : "memory"); }
};

// Boxes have rows of 128 bytes, swizzled: the place of a row's 16-byte pack is XORed with the row's number.
constexpr int kSwizzleBytes = 128;

DEVICE int swizzled_offset(int row, int pack) { return row * kSwizzleBytes + (pack ^ row % 8) * 16; }

// publish_shared makes this thread's ordinary stores visible to the copy engine and the tensor cores.
DEVICE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void tma_load(void* to, const TensorMap& map, int column, int row, Barrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(shared_address(&landed)), "r"(column), "r"(row)
      : "memory");
}

// tma_multicast delivers the box to the same place, and the same barrier, in each block of the mask.
DEVICE void tma_multicast(void* to, const TensorMap& map, int column, int row, Barrier& landed, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%3, %4}], [%2], %5;" ::"r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&landed)), "r"(column), "r"(row), "h"(blocks)
      : "memory");
}

// tma_store drops whatever falls outside the tensor.
DEVICE void tma_store(const TensorMap& map, int column, int row, const void* from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];\ncp.async.bulk.commit_group;" ::"l"(&map),
               "r"(shared_address(from)), "r"(column), "r"(row)
               : "memory");
}

// tma_await_sources returns once all but this thread's last Pending stores have been read from shared memory.
template <int Pending>
DEVICE void tma_await_sources() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}
