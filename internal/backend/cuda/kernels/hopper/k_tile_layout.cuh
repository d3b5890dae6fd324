// The layout of a transposing cast's output: [k-tile][column][128 e4m3 codes], where a k-tile is 128 rows of the input.
// Both the cast's stores and the GEMM's loads are then contiguous. Each group starts a new k-tile, and its last is
// padded with zeros.
#pragma once

#include "../common.cuh"

constexpr int kFP8TileDepth = 128;

// first_k_tile returns the k-tile at which a group starts. It needs no prefix sum over the earlier groups, at the cost
// of at most one unused k-tile per group.
DEVICE int first_k_tile(int group, int first_row) { return first_row / kFP8TileDepth + group; }
