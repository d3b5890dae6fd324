// The layout in which a transposing cast leaves a matrix's columns: [slab][column][128 rows' codes], so that both the cast's
// stores and the product's loads are contiguous. A group starts a new slab, and its last is padded with zeros.
#pragma once

#include "../common.cuh"

constexpr int kSlabCodes = 128;

// first_slab needs no sum over the earlier groups, at the price of one unused slab for each at most.
DEVICE int first_slab(int group, int first_row) { return first_row / kSlabCodes + group; }
