// Shares out the rows of uneven groups, from their offsets alone.
#pragma once

#include "common.cuh"

// A Span is rows of one group, from first up to end. It is empty unless first < end.
struct Span {
  int group, first, end;
};

// Groups are those that the offsets end, and then one more: the tail, up to `rows`.
struct Groups {
  const int* offsets;
  int count, rows;

  DEVICE int first(int group) const { return group > 0 ? offsets[group - 1] : 0; }
  DEVICE int end(int group) const { return group < count ? offsets[group] : rows; }

  // Each group is cut into spans of Rows from its first row. Giving it one slot more than its whole multiples of Rows
  // leaves some slots empty, but finds a slot's group without a prefix sum. There are rows / Rows + count + 1 slots.
  template <int Rows>
  DEVICE int64_t first_slot(int group) const {
    return int64_t(unsigned(first(group)) / Rows) + group;
  }

  template <int Rows>
  DEVICE Span span(int64_t slot) const {
    int low = 0, high = count;
    while (low < high) {
      const int middle = high - (high - low) / 2;
      if (first_slot<Rows>(middle) <= slot) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    const int from = first(low) + int(slot - first_slot<Rows>(low)) * Rows;
    return {low, from, min(from + Rows, end(low))};
  }
};
