// The order in which a GEMM's output tiles are computed (threadblock rasterisation).
#pragma once

#include "common.cuh"

struct TileCoord {
  int row, column;
};

DEVICE int ceil_div(int length, int tile) { return (length + tile - 1) / tile; }

constexpr int kBandTiles = 8;

// rasterize_tile maps a tile's index to its coordinates in a grid of rows × columns tiles. It cuts the shorter side
// into bands of about kBandTiles, and walks along them in alternating directions. Tiles that run at the same time then
// form a near square, and share operands in L2.
DEVICE TileCoord rasterize_tile(int index, int rows, int columns) {
  const int short_side = min(rows, columns);
  const int long_side = max(rows, columns);
  const int bands = max((short_side + kBandTiles / 2) / kBandTiles, 1);
  const int band_width = ceil_div(short_side, bands);
  const int band = index / (band_width * long_side);
  const int index_in_band = index - band * band_width * long_side;
  const int this_band_width = min(band_width, short_side - band * band_width);
  const int short_coord = band * band_width + index_in_band % this_band_width;
  const int long_coord = band % 2 ? long_side - 1 - index_in_band / this_band_width : index_in_band / this_band_width;
  return rows <= columns ? TileCoord{short_coord, long_coord} : TileCoord{long_coord, short_coord};
}
