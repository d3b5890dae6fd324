// The tiles of a grouped product, and where their operands are.
#pragma once

#include "dealers.cuh"
#include "ragged.cuh"
#include "slabs.cuh"

// A GroupedShape's groups split either the output's rows, each with its own right operand, or the depth, each with its own output.
struct GroupedShape {
  const int* offsets;
  // What the groups split is the whole length. The output has so many rows for each group where they split the depth.
  int groups, rows, columns, depth;
};

struct GroupedTile {
  // first and last bound the group's part of what is split.
  int group, first, last;
  // row counts within the group's output.
  int row, column, slabs;
  // shares_b is false where the cluster's tiles are side by side.
  bool shares_b;
  // blank tiles are all zero: those of an empty group's depth, or of the rows after the last group.
  bool blank;
};

// Tiles go in pairs, one above the other. A group's odd row of tiles is paired sideways, or on average a whole row of tiles
// a group would be idle.
DEVICE int pairs_over(int tile_rows, int tile_columns) { return tile_rows / 2 * tile_columns + tile_rows % 2 * tiles_over(tile_columns, 2); }

// slabs_in_turn is the work that a cluster is dealt, InTurn, where the groups split the depth.
DEVICE int slabs_in_turn(const GroupedShape& s, int slab_depth, int cluster) {
  const int pairs = pairs_over(tiles_over(s.rows, kTileRows), tiles_over(s.columns, kTileColumns));
  const int each = pairs / clusters(), spare = pairs % clusters();
  int slabs = 0;
  for (int group = 0, first = 0, place = cluster; group < s.groups; group++) {
    const int last = __ldg(s.offsets + group);
    slabs += (each + (place < spare)) * max(tiles_over(last - first, slab_depth), 1);
    first = last, place += (place < spare ? clusters() : 0) - spare;
  }
  return slabs;
}

// A GroupWalk finds a cluster's tiles, group after group, reading an offset as it gets to it.
template <bool SplitsDepth, int SlabDepth, typename Dealer>
struct GroupWalk {
  GroupedShape shape;
  Dealer dealer;
  int group = -1, first = 0, last = 0, index = 0;

  DEVICE int tile_rows() const { return group < 0 ? 0 : tiles_over(SplitsDepth ? shape.rows : last - first, kTileRows); }

  DEVICE bool next(GroupedTile& tile) {
    const int columns = tiles_over(shape.columns, kTileColumns);
    const auto pairs = [&] { return pairs_over(tile_rows(), columns); };
    index += dealer.skip();
    while (index >= pairs() && group < shape.groups + !SplitsDepth) {
      index -= pairs(), group++;
      // The shuffle tells the compiler that a warp agrees on the offset, and so on every loop that follows from it.
      first = last, last = __shfl_sync(kAllLanes, group < shape.groups ? __ldg(shape.offsets + group) : shape.rows, 0);
    }
    if (group == shape.groups + !SplitsDepth) return false;
    const int stacked = tile_rows() / 2, sideways = index - stacked * columns;
    TilePlace place = {2 * stacked, 2 * sideways + block_in_cluster()};
    if (sideways < 0) {
      place = banded_tile(index, stacked, columns);
      place.row = 2 * place.row + block_in_cluster();
    }
    const bool blank = SplitsDepth ? first == last : group == shape.groups;
    tile = {group, first, last, place.row * kTileRows, place.column * kTileColumns,
            blank ? 1 : tiles_over(SplitsDepth ? last - first : shape.depth, SlabDepth), sideways < 0, blank};
    return true;
  }

  // output_rows are those of the whole output matrix that the tile's group has, from the tile's first on.
  DEVICE Window output_rows(const GroupedTile& t) const {
    const int start = SplitsDepth ? t.group * shape.rows : t.first;
    return {t.column, start + t.row, SplitsDepth ? start + shape.rows : t.last};
  }
};

// A layout finds a slab of an operand's vectors, of which one box has kBoxVectors. A group has so many of them, and so much depth.
struct Extent {
  int vectors, depth;
};

// GroupRows are the rows of an activation that a group has.
template <int SlabDepth>
struct GroupRows : AlongDepth {
  static constexpr int kBoxVectors = 128;
  static DEVICE Window find(const GroupedTile& t, Extent, int vector, int slab) { return {slab * SlabDepth, t.first + vector, t.last}; }
};

// ExpertRows are the rows of a group's own matrix.
template <int SlabDepth>
struct ExpertRows : AlongDepth {
  static constexpr int kBoxVectors = 128;
  static DEVICE Window find(const GroupedTile& t, Extent e, int vector, int slab) {
    return {slab * SlabDepth, t.group * e.vectors + vector, (t.group + 1) * e.vectors};
  }
};

struct GroupColumns : AcrossDepth {
  static constexpr int kBoxVectors = 64;
  static DEVICE Window find(const GroupedTile& t, Extent, int vector, int slab) { return {vector, t.first + slab * 64, t.last}; }
};

struct ExpertColumns : AcrossDepth {
  static constexpr int kBoxVectors = 64;
  static DEVICE Window find(const GroupedTile& t, Extent e, int vector, int slab) {
    return {vector, t.group * e.depth + slab * 64, (t.group + 1) * e.depth};
  }
};

// Slabs are columns that a cast has transposed: an activation's, or else an expert's.
template <bool OfActivation>
struct Slabs : AlongDepth {
  static constexpr int kBoxVectors = 128;
  static DEVICE int start(const GroupedTile& t, Extent e) {
    return OfActivation ? first_slab(t.group, t.first) : t.group * tiles_over(e.depth, kSlabCodes);
  }
  static DEVICE Window find(const GroupedTile& t, Extent e, int vector, int slab) {
    const int row = (start(t, e) + slab) * e.vectors;
    return {0, row + vector, row + e.vectors};
  }
};

// GroupedFeed is the half of a grouped product that does not depend on its arithmetic.
template <bool SplitsDepth, int SlabDepth, typename Left, typename Right, typename Dealer = InTurn>
struct GroupedFeed : GroupWalk<SplitsDepth, SlabDepth, Dealer> {
  using Tile = GroupedTile;
  const TensorMap &c, &a, &b;

  DEVICE GroupedFeed(const TensorMap& c, const TensorMap& a, const TensorMap& b, GroupedShape shape, Dealer dealer = {})
      : GroupWalk<SplitsDepth, SlabDepth, Dealer>{shape, dealer}, c(c), a(a), b(b) {}

  DEVICE void load(Stage& stage, const Tile& tile, int slab, Barrier& filled) const {
    const GroupedShape& s = this->shape;
    const auto unless_blank = [&](Window w) { return tile.blank ? Window{} : w; };
#pragma unroll
    for (int v = 0; v < kTileRows; v += Left::kBoxVectors) {
      ragged_load(stage.a[v], a, unless_blank(Left::find(tile, {s.rows, s.depth}, tile.row + v, slab)), filled);
    }
    const auto right = [&](int v) { return unless_blank(Right::find(tile, {s.columns, s.depth}, tile.column + v, slab)); };
    constexpr int kShare = kTileColumns / kClusterBlocks;
    if (tile.shares_b) {
#pragma unroll
      for (int box = 0; box < kShare; box += Right::kBoxVectors) {
        const int v = block_in_cluster() * kShare + box;
        ragged_multicast(stage.b[v], b, right(v), filled, kWholeCluster);
      }
    } else {
#pragma unroll 1
      for (int v = 0; v < kTileColumns; v += Right::kBoxVectors) ragged_load(stage.b[v], b, right(v), filled);
    }
  }

  DEVICE auto sender(const Tile& tile) const {
    return [this, w = this->output_rows(tile)](int row, int column, const void* box) { ragged_store(c, {w.column + column, w.row + row, w.end}, box); };
  }
};
