// Boxes that stop at a row chosen at run time, such as a group's last: loads are zero from there on, and stores are dropped.
//
// The copy engine clips only at a tensor's edge. So a ragged map has two dimensions of rows with the same stride, the inner
// one kRaggedRows long, and starts that many rows early. A box is placed so that the inner dimension ends where its rows should.
#pragma once

#include "tma.cuh"

constexpr int kRaggedRows = 256;

// A Window is the rows of a matrix from row up to end, which may be none, starting at a column.
struct Window {
  int column, row, end;

  DEVICE int rows() const { return max(min(end - row, kRaggedRows), 0); }
  DEVICE int inner() const { return kRaggedRows - rows(); }
  DEVICE int outer() const { return row + rows(); }
};

DEVICE void ragged_load(void* to, const TensorMap& map, Window w, Barrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(shared_address(&landed)), "r"(w.column), "r"(w.inner()), "r"(w.outer())
      : "memory");
}

DEVICE void ragged_multicast(void* to, const TensorMap& map, Window w, Barrier& landed, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(shared_address(&landed)), "r"(w.column), "r"(w.inner()), "r"(w.outer()), "h"(blocks)
      : "memory");
}

DEVICE void ragged_store(const TensorMap& map, Window w, const void* from) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];\ncp.async.bulk.commit_group;" ::"l"(&map),
               "r"(shared_address(from)), "r"(w.column), "r"(w.inner()), "r"(w.outer())
               : "memory");
}
