// Loads and stores of two-dimensional boxes by the Tensor Memory Accelerator (TMA).
#pragma once

#include "barrier.cuh"

// A TensorMap is the driver's CUtensorMap. It must be a __grid_constant__ parameter.
struct alignas(64) TensorMap {
  uint64_t opaque[16];

  DEVICE void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this) : "memory"); }
};

// Boxes have swizzled rows of 128 bytes: the index of each 16-byte pack is XORed with its row's number, modulo 8.
constexpr int kSwizzleBytes = 128;

DEVICE int swizzled_offset(int row, int pack) { return row * kSwizzleBytes + (pack ^ row % 8) * 16; }

// fence_async_proxy makes this thread's ordinary stores to shared memory visible to TMA and the tensor cores.
DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// tma_load starts copying the box at (row, column) to shared memory. The barrier counts its bytes as they arrive.
DEVICE void tma_load(void* to, const TensorMap& map, int column, int row, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(shared_address(&barrier)), "r"(column), "r"(row)
      : "memory");
}

// tma_multicast is tma_load to the same address, and the same barrier, in each block of the mask `blocks`.
DEVICE void tma_multicast(void* to, const TensorMap& map, int column, int row, Barrier& barrier, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%3, %4}], [%2], %5;" ::"r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&barrier)), "r"(column), "r"(row), "h"(blocks)
      : "memory");
}

// tma_store starts copying a box from shared memory. Whatever falls outside the tensor is dropped.
DEVICE void tma_store(const TensorMap& map, int column, int row, const void* from) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];\ncp.async.bulk.commit_group;" ::"l"(
          &map),
      "r"(shared_address(from)), "r"(column), "r"(row)
      : "memory");
}

// tma_store_wait returns once all but this thread's last Pending stores have been read from shared memory.
template <int Pending>
DEVICE void tma_store_wait() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}
