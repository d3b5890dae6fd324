// Boxes that stop at a row chosen at run time, such as a group's last: loads are zero from there on, and stores are dropped.
//
// The copy engine clips only at a tensor's edge. So a ragged map has two dimensions of rows with the same stride, the inner one
// kRaggedRows long, and a box is placed so that the inner one ends where its rows should. A last dimension takes those
// kRaggedRows off the address again, by wrapping around 2^64. Starting the map early would not do: a box that lies wholly
// outside faults unless the map's own address is valid.
#pragma once

#include "tma.cuh"

constexpr int kRaggedRows = 1 << 30;

// A Window is the rows of a matrix from row up to end, which may be none, starting at a column.
struct Window {
  int column, row, end;

  DEVICE int inner() const { return kRaggedRows - max(end - row, 0); }
};

DEVICE void ragged_load(void* to, const TensorMap& map, Window w, Barrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(shared_address(&landed)), "r"(w.column), "r"(w.inner()), "r"(w.end), "r"(kRaggedRows)
      : "memory");
}

DEVICE void ragged_multicast(void* to, const TensorMap& map, Window w, Barrier& landed, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&landed)), "r"(w.column), "r"(w.inner()), "r"(w.end), "r"(kRaggedRows), "h"(blocks)
      : "memory");
}

DEVICE void ragged_store(const TensorMap& map, Window w, const void* from) {
  asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5}], [%1];\ncp.async.bulk.commit_group;" ::"l"(&map),
               "r"(shared_address(from)), "r"(w.column), "r"(w.inner()), "r"(w.end), "r"(kRaggedRows)
               : "memory");
}
