// TMA boxes that stop at a row chosen at run time, such as a group's last. From that row on, loads give zeros and
// stores are dropped.
//
// TMA clips only at a tensor's edge. So a ragged tensor map has two row dimensions with the same stride, the inner one
// kRaggedRows long, and a box is placed so that the inner one ends where its rows should. A last dimension subtracts
// those kRaggedRows from the address again, by wrapping around 2^64. Moving the map's base address back instead would
// not work: a box that lies wholly outside faults unless the base address is valid.
#pragma once

#include "tma.cuh"

constexpr int kRaggedRows = 1 << 30;

// A Window is the rows [row, end) of a matrix, starting at a column. It may be empty.
struct Window {
  int column, row, end;

  // inner is the box's coordinate in the inner row dimension.
  DEVICE int inner() const { return kRaggedRows - max(end - row, 0); }
};

DEVICE void ragged_load(void* to, const TensorMap& map, Window window, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2];" ::
          "r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&barrier)), "r"(window.column), "r"(window.inner()), "r"(window.end),
      "r"(kRaggedRows)
      : "memory");
}

DEVICE void ragged_multicast(void* to, const TensorMap& map, Window window, Barrier& barrier, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&barrier)), "r"(window.column), "r"(window.inner()), "r"(window.end),
      "r"(kRaggedRows), "h"(blocks)
      : "memory");
}

DEVICE void ragged_store(const TensorMap& map, Window window, const void* from) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5}], [%1];\ncp.async.bulk.commit_group;" ::
          "l"(&map),
      "r"(shared_address(from)), "r"(window.column), "r"(window.inner()), "r"(window.end), "r"(kRaggedRows)
      : "memory");
}
