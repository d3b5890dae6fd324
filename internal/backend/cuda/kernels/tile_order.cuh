// The order in which a product's output tiles are computed.
#pragma once

#include "common.cuh"

struct TilePlace {
  int row, column;
};

DEVICE int tiles_over(int length, int tile) { return (length + tile - 1) / tile; }

constexpr int kBandTiles = 8;

// banded_tile keeps the tiles that run together in a near square, so that they share operands in L2. It cuts the shorter side
// into bands of about kBandTiles, and goes up one and down the next.
DEVICE TilePlace banded_tile(int index, int rows, int columns) {
  const int across = min(rows, columns), along = max(rows, columns);
  const int width = tiles_over(across, max((across + kBandTiles / 2) / kBandTiles, 1));
  const int band = index / (width * along), within = index - band * width * along, own_width = min(width, across - band * width);
  const int sideways = band * width + within % own_width, onward = band % 2 ? along - 1 - within / own_width : within / own_width;
  return rows <= columns ? TilePlace{sideways, onward} : TilePlace{onward, sideways};
}
