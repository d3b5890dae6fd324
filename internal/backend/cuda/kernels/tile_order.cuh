// The order in which a product's output tiles are computed.
#pragma once

#include "common.cuh"

struct TilePlace {
  int row, column;
};

// banded_tile walks bands of kBandRows rows a column at a time, so that tiles that run together share operands in L2.
constexpr int kBandRows = 8;

DEVICE TilePlace banded_tile(int index, int rows, int columns) {
  const int first_row = index / (kBandRows * columns) * kBandRows;
  const int within = index - first_row * columns, band = min(kBandRows, rows - first_row);
  return {first_row + within % band, within / band};
}

DEVICE int tiles_over(int length, int tile) { return (length + tile - 1) / tile; }
