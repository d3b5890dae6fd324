// Divides the rows of unevenly sized groups into fixed-size spans, using only the groups' offsets.
#pragma once

#include "common.cuh"

// A Span is the rows [first, end) of one group. It is empty unless first < end.
struct Span {
  int group, first, end;
};

// Groups splits `rows` rows into `count` groups, where offsets[g] is the end of group g. Group number `count` is the
// tail: the rows after the last offset.
struct Groups {
  const int* offsets;
  int count, rows;

  DEVICE int first(int group) const { return group > 0 ? offsets[group - 1] : 0; }
  DEVICE int end(int group) const { return group < count ? offsets[group] : rows; }

  // first_slot returns the slot of a group's first span. A group is cut into spans of Rows from its first row, and each
  // span has a slot. Reserving one extra slot per group leaves some slots empty, but needs no prefix sum. There are
  // rows / Rows + count + 1 slots.
  template <int Rows>
  DEVICE int64_t first_slot(int group) const {
    return int64_t(unsigned(first(group)) / Rows) + group;
  }

  // span returns the rows of a slot. It finds the slot's group by binary search.
  template <int Rows>
  DEVICE Span span(int64_t slot) const {
    int low = 0;
    int high = count;
    while (low < high) {
      const int middle = high - (high - low) / 2;
      if (first_slot<Rows>(middle) <= slot) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    const int first_row = first(low) + int(slot - first_slot<Rows>(low)) * Rows;
    return {low, first_row, min(first_row + Rows, end(low))};
  }
};
