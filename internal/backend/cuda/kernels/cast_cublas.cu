// Quantises bf16 matrices to FP8 (e4m3) in the layouts that cuBLASLt takes, on any GPU. The results are "codes", which
// are the FP8 bytes, and scales. They match package lowp bit for bit.
//
// A "vector" is a line of the matrix along the GEMM's K dimension: a row, or in a transposing cast a column. Each group
// of rows gets its own matrix of codes, stored vector by vector, and its own scales. A thread block casts a tile of
// 128 × 128, and each of its threads casts 32 consecutive elements of two vectors.
#include <cuda_fp8.h>

#include "mx.cuh"

constexpr int kTile = 128;
constexpr int kThreads = 256;
constexpr int kBlocksPerTile = kTile / kMXBlock;
// kRun is how many codes make one 16-byte store.
constexpr int kRun = 16;

// Mode is what one scale covers, as in cublasLtMatmulMatrixScale_t: 32 elements (kMX), a whole vector, 128 elements, or
// a tile. kAmax is not a layout, but the pass before kOuterVector, which finds each vector's largest magnitude (amax).
enum class Mode { kMX, kAmax, kOuterVector, kVector128, kTile128 };

// A Strip is up to kTile rows of a group. It mirrors castStrip in grouped_cublas_casts.go.
struct Strip {
  int64_t first_row, rows;  // of the whole group
  int64_t index;            // of the strip in its group
  int64_t codes, scales;    // the byte offsets of the group's codes and scales
};

// Cast holds a kernel's arguments. With rceil, a power-of-two scale is rounded up.
struct Cast {
  const bf16* from;
  const Strip* strips;
  int64_t columns;
  bool rceil;
  uint8_t* codes;
  uint8_t* scales;
  // amax is laid out as the scales of kOuterVector, and is zero before kAmax.
  uint8_t* amax;
};

// A Place locates a thread's elements in its group's matrix. Depth is the position along a vector.
template <bool Transposed>
struct Place {
  Strip strip;
  // The group has `vectors` vectors, whose codes are `pitch` apart.
  int64_t vectors, pitch;
  int64_t vector_tile, depth_tile;

  DEVICE Place(const Cast& cast) {
    const unsigned column_tiles = (cast.columns + kTile - 1) / kTile;
    const unsigned column_tile = blockIdx.x % column_tiles;
    strip = cast.strips[blockIdx.x / column_tiles];
    vectors = Transposed ? cast.columns : strip.rows;
    pitch = Transposed ? (strip.rows + kTile - 1) / kTile * kTile : cast.columns;
    vector_tile = Transposed ? column_tile : strip.index;
    depth_tile = Transposed ? strip.index : column_tile;
  }

  // in_tile returns where in the tile the thread's vector i is, and block which 32 of its elements the thread has.
  DEVICE int in_tile(int i) const {
    return Transposed ? threadIdx.x % (kTile / 2) * 2 + i : threadIdx.x / kBlocksPerTile + i * (kTile / 2);
  }
  DEVICE int block() const { return Transposed ? threadIdx.x / (kTile / 2) : threadIdx.x % kBlocksPerTile; }
  DEVICE int64_t vector(int i) const { return vector_tile * kTile + in_tile(i); }
  DEVICE int64_t depth() const { return depth_tile * kTile + block() * kMXBlock; }
  DEVICE int64_t depth_tiles() const { return (pitch + kTile - 1) / kTile; }
};

// Elements holds a thread's elements, two to a word. Those outside the group are zero.
template <bool Transposed>
struct Elements {
  uint32_t words[kMXBlock] = {};

  DEVICE Elements(const Cast& cast, const Place<Transposed>& at) {
    const bf16* const group = cast.from + at.strip.first_row * cast.columns;
    if constexpr (Transposed) {
      const bf16* const first = group + at.depth() * cast.columns + at.vector(0);
      const int rows = at.vector(0) < at.vectors ? int(at.strip.rows - at.depth()) : 0;
#pragma unroll
      for (int row = 0; row < kMXBlock; row++) {
        if (row < rows) {
          words[row] = __ldg(reinterpret_cast<const uint32_t*>(first + row * cast.columns));
        }
      }
    } else {
      constexpr int kPacks = kMXBlock / Pack<bf16>::kCount;
#pragma unroll
      for (int pack = 0; pack < 2 * kPacks; pack++) {
        const int64_t row = at.vector(pack / kPacks);
        const int64_t column = at.depth() + pack % kPacks * Pack<bf16>::kCount;
        if (row < at.vectors && column < cast.columns) {
          const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(group + row * cast.columns + column));
          memcpy(&words[4 * pack], &loaded, sizeof(loaded));
        }
      }
    }
  }

  // at returns element e of vector i.
  DEVICE float at(int i, int e) const {
    const uint32_t word = words[Transposed ? e : (i * kMXBlock + e) / 2];
    const bool high = Transposed ? i : e % 2;
    return __uint_as_float(high ? word & 0xffff0000 : word << 16);
  }

  // amax returns the largest of a vector's bf16 bit patterns without their signs.
  DEVICE uint32_t amax(int i) const {
    uint32_t largest = 0;
#pragma unroll
    for (int e = 0; e < kMXBlock; e++) {
      largest = max(largest, __float_as_uint(at(i, e)) & 0x7fffffff);
    }
    return largest >> 16;
  }
};

// A Scaling's multiplier takes a value to its code, and its scale takes the code back.
struct Scaling {
  float multiplier, scale;
};

// power_scaling returns the Scaling for a power-of-two scale, given as its biased exponent (e8m0).
DEVICE Scaling power_scaling(uint32_t e8m0) {
  return {e8m0 == kNaNScale ? scale_value(kNaNScale) : scale_reciprocal(e8m0), scale_value(e8m0)};
}

DEVICE Scaling rowwise_scaling(uint32_t amax) {
  constexpr uint32_t kSmallestScale = 127 - 48;
  return power_scaling(max(mx_scale(amax, true), kSmallestScale));
}

DEVICE Scaling block_scaling(uint32_t amax, bool rceil) {
  constexpr float kSmallestAmax = 1e-4f;
  const uint32_t e8m0 = mx_scale(max(amax, __float_as_uint(kSmallestAmax) >> 16), true);
  if (rceil || e8m0 == kNaNScale) {
    return power_scaling(e8m0);
  }
  const float largest = fmaxf(__uint_as_float(amax << 16), kSmallestAmax);
  return {__fdiv_rn(kE4M3Max, largest), __fdiv_rn(largest, kE4M3Max)};
}

// share_amax replaces each of a thread's two maxima by that of the vector's part of the tile, or of the whole tile.
template <bool WholeTile, bool Transposed>
DEVICE void share_amax(uint32_t (&amax)[2], const Place<Transposed>& at) {
  __shared__ uint32_t largest[kTile];
  if (threadIdx.x < kTile) {
    largest[threadIdx.x] = 0;
  }
  __syncthreads();
  if constexpr (WholeTile) {
    atomicMax(&largest[0], max(amax[0], amax[1]));
  } else {
    atomicMax(&largest[at.in_tile(0)], amax[0]);
    atomicMax(&largest[at.in_tile(1)], amax[1]);
  }
  __syncthreads();
  amax[0] = largest[WholeTile ? 0 : at.in_tile(0)];
  amax[1] = largest[WholeTile ? 0 : at.in_tile(1)];
}

// store_scale stores the scale of the thread's vector i, if it is this thread's to store, and returns its multiplier.
template <Mode M, bool Transposed>
DEVICE float store_scale(const Cast& cast, const Place<Transposed>& at, int i, uint32_t amax) {
  uint8_t* const scales = cast.scales + at.strip.scales;
  if constexpr (M == Mode::kMX) {
    // A tile's scales are together, and those outside the matrix must be zero.
    const uint32_t e8m0 = mx_scale(amax, cast.rceil);
    const int64_t tile = at.vector_tile * at.depth_tiles() + at.depth_tile;
    scales[tile * kTile * kBlocksPerTile + at.in_tile(i) % 32 * 16 + at.in_tile(i) / 32 * 4 + at.block()] = e8m0;
    return power_scaling(e8m0).multiplier;
  }
  const Scaling scaling = M == Mode::kOuterVector ? rowwise_scaling(amax) : block_scaling(amax, cast.rceil);
  float* const floats = reinterpret_cast<float*>(scales);
  const bool starts_vector = at.block() == 0 && at.vector(i) < at.vectors;
  if (M == Mode::kOuterVector && starts_vector && at.depth_tile == 0) {
    floats[at.vector(i)] = scaling.scale;
  }
  if (M == Mode::kVector128 && starts_vector) {
    floats[at.depth_tile * at.vectors + at.vector(i)] = scaling.scale;
  }
  if (M == Mode::kTile128 && starts_vector && at.in_tile(i) == 0) {
    floats[at.vector_tile * ((at.depth_tiles() + 3) / 4 * 4) + at.depth_tile] = scaling.scale;
  }
  return scaling.multiplier;
}

template <bool Transposed>
DEVICE void store_codes(const Cast& cast, const Place<Transposed>& at, const Elements<Transposed>& elements, int i,
                        float multiplier) {
  uint8_t* const to = cast.codes + at.strip.codes + at.vector(i) * at.pitch + at.depth();
#pragma unroll
  for (int first = 0; first < kMXBlock; first += kRun) {
    Pack<uint16_t> codes;
#pragma unroll
    for (int e = 0; e < kRun; e += 2) {
      const float2 pair = {elements.at(i, first + e) * multiplier, elements.at(i, first + e + 1) * multiplier};
      codes.at[e / 2] = __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, __NV_E4M3);
    }
    if (at.vector(i) < at.vectors && at.depth() + first < at.pitch) {
      *reinterpret_cast<Pack<uint16_t>*>(to + first) = codes;
    }
  }
}

template <Mode M, bool Transposed>
DEVICE void cast_tile(const Cast& cast) {
  const Place<Transposed> at(cast);
  const Elements<Transposed> elements(cast, at);
  uint32_t amax[2] = {elements.amax(0), elements.amax(1)};
  if constexpr (M != Mode::kMX && M != Mode::kOuterVector) {
    share_amax<M == Mode::kTile128>(amax, at);
  }
#pragma unroll
  for (int i = 0; i < 2; i++) {
    // The scales, and so the maxima, are allocated for whole tiles.
    uint32_t* const vector_amax = reinterpret_cast<uint32_t*>(cast.amax + at.strip.scales) + at.vector(i);
    if constexpr (M == Mode::kAmax) {
      if (at.block() == 0) {
        atomicMax(vector_amax, amax[i]);
      }
    } else {
      const float multiplier = store_scale<M>(cast, at, i, M == Mode::kOuterVector ? *vector_amax : amax[i]);
      store_codes(cast, at, elements, i, multiplier);
    }
  }
}

#define CAST(name, mode, transposed)                                                                              \
  KERNEL __launch_bounds__(kThreads, 3) name(const bf16* from, const Strip* strips, int64_t columns, int rceil,   \
                                             uint8_t* codes, uint8_t* scales, uint8_t* amax) {                    \
    cast_tile<mode, transposed>({from, strips, columns, rceil != 0, codes, scales, amax});                        \
  }
CAST(cast_rows_mx, Mode::kMX, false)
CAST(cast_columns_mx, Mode::kMX, true)
CAST(cast_rows_amax, Mode::kAmax, false)
CAST(cast_columns_amax, Mode::kAmax, true)
CAST(cast_rows_outer_vector, Mode::kOuterVector, false)
CAST(cast_columns_outer_vector, Mode::kOuterVector, true)
CAST(cast_rows_vector128, Mode::kVector128, false)
CAST(cast_columns_vector128, Mode::kVector128, true)
CAST(cast_rows_tile128, Mode::kTile128, false)
CAST(cast_columns_tile128, Mode::kTile128, true)
