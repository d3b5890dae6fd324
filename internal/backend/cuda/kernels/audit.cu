// The reference that grouped GEMMs are checked against, for device.TileCheck. To be independent of the kernels that it
// checks, it uses no tensor cores, no conversion instructions and none of their headers. tile_check.go launches it.
//
// A "vector" is a row or column of an operand along K, and "depth" is K. Output element (i, j) is the dot product of
// the left operand's vector i and the right operand's vector j.
#include <stdint.h>

namespace {

constexpr int kTile = 128;
constexpr int kThreads = 256;
// A thread stages kSegment elements of one vector of each operand, and computes kThreadTile × kThreadTile outputs.
constexpr int kSegment = 8;
constexpr int kStep = 2 * kSegment;
constexpr int kThreadTile = 8;
// Partial sums restart every kChunkDepth terms, so that their rounding error does not grow with the depth.
constexpr int kChunkDepth = 4096;

enum Recipe { kPlain, kMX, kRowwise, kBlock };

// A Scaling is one block's quantisation: `multiplier` takes a value to its e4m3 element, and `scale` takes it back.
struct alignas(8) Scaling {
  float multiplier, scale;
};

// An Operand is a bf16 matrix seen as vectors. Element k of vector v is bits[v × vector_stride + k × stride]. A
// quantisation block is 2^log_elements elements of each of 2^log_vectors vectors. `scalings` is null for plain bf16.
struct Operand {
  const uint16_t* bits;
  Scaling* scalings;
  int64_t vectors;
  int64_t vector_stride;
  int64_t stride;
  int64_t log_elements;
  int64_t log_vectors;

  __device__ int64_t blocks_across() const { return ((vectors - 1) >> log_vectors) + 1; }
};

// A TileResult is what device.TileCheck returns for one tile. The host's struct has the same layout.
struct TileResult {
  // sums has four totals: the squared errors, the squared references, the number of elements whose operands are not all
  // zero ("live"), and the number whose reference is not finite.
  double sums[4];
  // bad is the position of the first element out of tolerance, or -1.
  double bad, got, want, tolerance;
  // probe is the position of one element and probe_want its reference, by which the host checks this kernel.
  double probe, probe_want;
};

__device__ float bf16_to_float(uint32_t bits) { return __uint_as_float(bits << 16); }

// scaling_of returns the Scaling of a block whose largest magnitude is amax. 448 is the largest e4m3 value. With rceil,
// a power-of-two scale is rounded up so that nothing saturates.
__device__ Scaling scaling_of(float amax, int recipe, bool rceil) {
  if (!isfinite(amax)) {
    return {nanf(""), nanf("")};
  }
  if (recipe == kRowwise) {
    amax = fmaxf(amax, 1e-12f);
    rceil = true;
  }
  if (recipe == kBlock) {
    amax = fmaxf(amax, 1e-4f);
  }
  if (recipe == kBlock && !rceil) {
    return {448 / amax, amax / 448};
  }
  int binade;
  const float fraction = frexpf(amax, &binade);  // 448 is 0.875 × 2^9
  const int exponent = max(binade - 9 + (rceil && fraction > 0.875f), -127);
  return {ldexpf(1, -exponent), ldexpf(1, exponent)};
}

// nearest_e4m3 rounds x to the nearest e4m3 value, and saturates at ±448. e4m3 has 3 mantissa bits, and its least
// normal exponent is -6.
__device__ float nearest_e4m3(float x) {
  const float magnitude = fminf(fabsf(x), 448);
  const int log_step = max(int(__float_as_uint(magnitude) >> 23) - 127, -6) - 3;
  const float steps = rintf(magnitude * __uint_as_float((127 - log_step) << 23));
  return copysignf(steps * __uint_as_float((127 + log_step) << 23), x);
}

// A Segment is consecutive elements of one vector, with zeros outside the operand. It never spans two quantisation
// blocks.
struct Segment {
  uint32_t pairs[kSegment / 2];
  Scaling scaling;
};

// fetch loads the Segment that starts at element k of a vector.
__device__ __forceinline__ Segment fetch(const Operand& operand, int64_t vector, int64_t k, int64_t depth) {
  Segment segment = {{0, 0, 0, 0}, {1, 1}};
  if (vector >= operand.vectors || k >= depth) {
    return segment;
  }
  if (operand.scalings) {
    segment.scaling =
        operand.scalings[(k >> operand.log_elements) * operand.blocks_across() + (vector >> operand.log_vectors)];
  }
  const uint16_t* from = operand.bits + vector * operand.vector_stride + k * operand.stride;
  if (operand.stride == 1 && k + kSegment <= depth && uintptr_t(from) % 16 == 0) {
    const uint4 words = *reinterpret_cast<const uint4*>(from);
    segment.pairs[0] = words.x;
    segment.pairs[1] = words.y;
    segment.pairs[2] = words.z;
    segment.pairs[3] = words.w;
    return segment;
  }
  const int count = depth - k < kSegment ? int(depth - k) : kSegment;
#pragma unroll
  for (int i = 0; i < kSegment; i++) {
    if (i < count) {
      segment.pairs[i / 2] |= uint32_t(*from) << (i % 2 * 16);
    }
    from += operand.stride;
  }
  return segment;
}

// stage decodes a segment into a column of shared memory, and adds its squares to `squares`.
__device__ __forceinline__ void stage(const Segment& segment, bool quantise, float* column, float& squares) {
#pragma unroll
  for (int i = 0; i < kSegment; i++) {
    float x = bf16_to_float(segment.pairs[i / 2] >> (i % 2 * 16));
    if (quantise) {
      x = nearest_e4m3(x * segment.scaling.multiplier) * segment.scaling.scale;
    }
    column[i * kTile] = x;
    squares = fmaf(x, x, squares);
  }
}

// tile_index returns a thread's i-th row or column in the tile. It has four from each half, so that neighbouring
// threads read neighbouring words.
__device__ int tile_index(int thread, int i) { return i / 4 * (kTile / 2) + thread * 4 + i % 4; }

}  // namespace

// audit_scalings computes the Scaling of every quantisation block, with one thread per block.
extern "C" __global__ void audit_scalings(Operand operand, int64_t depth, int recipe, int rceil) {
  const int64_t block = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t first_vector = (block % operand.blocks_across()) << operand.log_vectors;
  const int64_t first = (block / operand.blocks_across()) << operand.log_elements;
  if (first >= depth) {
    return;
  }
  const int64_t end_vector = min(first_vector + (int64_t(1) << operand.log_vectors), operand.vectors);
  const int64_t end = min(first + (int64_t(1) << operand.log_elements), depth);
  int amax = 0;  // as bits, where NaN is the largest
  for (int64_t v = first_vector; v < end_vector; v++) {
    for (int64_t k = first; k < end; k++) {
      amax = max(amax, operand.bits[v * operand.vector_stride + k * operand.stride] & 0x7fff);
    }
  }
  operand.scalings[block] = scaling_of(bf16_to_float(amax), recipe, rceil);
}

// audit_tiles recomputes `out` and compares, with one thread block per tile. An element may be off by bf16's rounding
// plus slack × its typical size, which is ‖left‖ × ‖right‖ / √depth.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    audit_tiles(TileResult* tiles, const uint16_t* out, Operand left, Operand right, int64_t depth, double slack) {
  __shared__ __align__(16) float staged[2][kStep][kTile];
  __shared__ float squares[2][2][kTile];
  __shared__ double partials[4][kThreads];
  __shared__ int first_bad;
  const int t = threadIdx.x;
  const int vector = t % kTile;
  const int half = t / kTile;
  const int64_t column_tiles = (right.vectors + kTile - 1) / kTile;
  const int64_t first_row = blockIdx.x / column_tiles * kTile;
  const int64_t first_column = blockIdx.x % column_tiles * kTile;

  float totals[kThreadTile * kThreadTile] = {};
  float left_squares = 0;
  float right_squares = 0;
  for (int64_t chunk = 0; chunk < depth; chunk += kChunkDepth) {
    float sums[kThreadTile * kThreadTile] = {};
    for (int64_t k = chunk; k < min(chunk + kChunkDepth, depth); k += kStep) {
      const Segment left_segment = fetch(left, first_row + vector, k + half * kSegment, depth);
      const Segment right_segment = fetch(right, first_column + vector, k + half * kSegment, depth);
      __syncthreads();
      stage(left_segment, left.scalings, &staged[0][half * kSegment][vector], left_squares);
      stage(right_segment, right.scalings, &staged[1][half * kSegment][vector], right_squares);
      __syncthreads();
#pragma unroll
      for (int d = 0; d < kStep; d++) {
#pragma unroll
        for (int e = 0; e < kThreadTile * kThreadTile; e++) {
          sums[e] = fmaf(staged[0][d][tile_index(t / 16, e / kThreadTile)],
                         staged[1][d][tile_index(t % 16, e % kThreadTile)], sums[e]);
        }
      }
    }
#pragma unroll
    for (int e = 0; e < kThreadTile * kThreadTile; e++) {
      totals[e] += sums[e];
    }
  }
  squares[0][half][vector] = left_squares;
  squares[1][half][vector] = right_squares;
  if (t == 0) {
    first_bad = kTile * kTile;
  }
  __syncthreads();

  TileResult* tile = tiles + blockIdx.x;
  const int rows = int(min(left.vectors - first_row, int64_t(kTile)));
  const int columns = int(min(right.vectors - first_column, int64_t(kTile)));
  // The probe is an arbitrary element, which differs from tile to tile.
  const int probe_row = (blockIdx.x * 37 + 101) % rows;
  const int probe_column = (blockIdx.x * 59 + 70) % columns;
  const int probe = probe_row * kTile + probe_column;
  const float root_depth = sqrtf(float(max(depth, int64_t(1))));
  double error_squares = 0;
  double want_squares = 0;
  int live = 0;
  int non_finite = 0;
  int bad = kTile * kTile;
  float bad_got = 0;
  float bad_want = 0;
  float bad_tolerance = 0;
#pragma unroll 1
  for (int e = 0; e < kThreadTile * kThreadTile; e++) {
    const int i = tile_index(t / 16, e / kThreadTile);
    const int j = tile_index(t % 16, e % kThreadTile);
    const int position = i * kTile + j;
    if (i >= rows || j >= columns) {
      continue;
    }
    const float want = totals[e];
    const float got = bf16_to_float(out[(first_row + i) * right.vectors + first_column + j]);
    const float left_norm = sqrtf(squares[0][0][i] + squares[0][1][i]);
    const float right_norm = sqrtf(squares[1][0][j] + squares[1][1][j]);
    const float typical_size = left_norm * right_norm / root_depth;
    const float tolerance = 0x1p-8f * fabsf(want) + float(slack) * typical_size;
    if (position == probe) {
      tile->probe = position;
      tile->probe_want = want;
    }
    if (isfinite(want)) {
      error_squares += double(got - want) * (got - want);
      want_squares += double(want) * want;
      live += typical_size > 0;
    } else {
      non_finite++;
    }
    const bool acceptable = isfinite(want) ? fabsf(got - want) <= tolerance : !isfinite(got);
    if (!acceptable && position < bad) {
      bad = position;
      bad_got = got;
      bad_want = want;
      bad_tolerance = tolerance;
    }
  }
  partials[0][t] = error_squares;
  partials[1][t] = want_squares;
  partials[2][t] = live;
  partials[3][t] = non_finite;
  if (bad < kTile * kTile) {
    atomicMin(&first_bad, bad);
  }
  __syncthreads();

  if (t < 4) {
    double sum = 0;
    for (int i = 0; i < kThreads; i++) {
      sum += partials[t][i];
    }
    tile->sums[t] = sum;
  }
  // The thread that found the first bad element reports it. If there is none, thread 0 reports that.
  const bool reports = first_bad == kTile * kTile ? t == 0 : bad == first_bad;
  if (reports) {
    tile->bad = bad < kTile * kTile ? bad : -1;
    tile->got = bad_got;
    tile->want = bad_want;
    tile->tolerance = bad_tolerance;
  }
}

// audit_digest adds a hash of the buffer to *digest. Each thread hashes its elements in order. Every step is a
// bijection, so changing any one element changes the sum.
extern "C" __global__ void audit_digest(unsigned long long* digest, const uint16_t* in, int64_t n) {
  const int64_t first = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  unsigned long long state = first;
  for (int64_t i = first; i < n; i += int64_t(gridDim.x) * blockDim.x) {
    state = ((state << 16) ^ (state >> 48) ^ in[i]) * 0x9e3779b97f4a7c15ull;
    state ^= state >> 29;
  }
  atomicAdd(digest, state);
}
