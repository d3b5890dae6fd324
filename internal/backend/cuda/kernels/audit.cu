// The reference that grouped products are checked against: op.Audit. To be independent of the kernels that it checks,
// it has no tensor cores, no conversion instructions and none of their headers.
#include <stdint.h>

namespace {

constexpr int kTile = 128, kThreads = 256;
// A thread stages kRun elements of one vector on each side, and has kOwn × kOwn of the tile's elements.
constexpr int kRun = 8, kStep = 2 * kRun, kOwn = 8;
// Sums start afresh after so many terms, so that their rounding does not grow with the depth.
constexpr int kStint = 4096;

enum Recipe { kPlain, kMX, kRowwise, kBlock };

// The multiplier takes a value to its e4m3 element, and the scale takes that back.
struct alignas(8) Scaling {
  float multiplier, scale;
};

// Element k of vector v is bits[v × vector_stride + k × stride]. A block is 2^log_elements of each of 2^log_vectors vectors.
struct Operand {
  const uint16_t* bits;
  Scaling* scalings;
  int64_t vectors, vector_stride, stride, log_elements, log_vectors;

  __device__ int64_t blocks_across() const { return ((vectors - 1) >> log_vectors) + 1; }
};

// The twin of op.AuditedTile.
struct Audited {
  double sums[4];  // the errors' squares, the references' squares, the live elements and those not finite
  double bad, got, want, tolerance, probe, probe_want;
};

__device__ float widen(uint32_t bits) { return __uint_as_float(bits << 16); }

__device__ Scaling scaling_of(float amax, int recipe, bool rceil) {
  if (!isfinite(amax)) return {nanf(""), nanf("")};
  if (recipe == kRowwise) amax = fmaxf(amax, 1e-12f), rceil = true;
  if (recipe == kBlock) amax = fmaxf(amax, 1e-4f);
  if (recipe == kBlock && !rceil) return {448 / amax, amax / 448};
  int binade;
  const float fraction = frexpf(amax, &binade);  // 448 is 0.875 × 2^9
  const int exponent = max(binade - 9 + (rceil && fraction > 0.875f), -127);
  return {ldexpf(1, -exponent), ldexpf(1, exponent)};
}

__device__ float nearest_e4m3(float x) {
  const float size = fminf(fabsf(x), 448);
  const int log_step = max(int(__float_as_uint(size) >> 23) - 127, -6) - 3;
  return copysignf(rintf(size * __uint_as_float((127 - log_step) << 23)) * __uint_as_float((127 + log_step) << 23), x);
}

// A Run is zero outside the operand. It never spans two blocks.
struct Run {
  uint32_t pairs[kRun / 2];
  Scaling scaling;
};

__device__ __forceinline__ Run fetch(const Operand& o, int64_t vector, int64_t k, int64_t depth) {
  Run run = {{0, 0, 0, 0}, {1, 1}};
  if (vector >= o.vectors || k >= depth) return run;
  if (o.scalings) run.scaling = o.scalings[(k >> o.log_elements) * o.blocks_across() + (vector >> o.log_vectors)];
  const uint16_t* from = o.bits + vector * o.vector_stride + k * o.stride;
  if (o.stride == 1 && k + kRun <= depth && uintptr_t(from) % 16 == 0) {
    const uint4 whole = *reinterpret_cast<const uint4*>(from);
    run.pairs[0] = whole.x, run.pairs[1] = whole.y, run.pairs[2] = whole.z, run.pairs[3] = whole.w;
    return run;
  }
  const int count = depth - k < kRun ? int(depth - k) : kRun;
#pragma unroll
  for (int i = 0; i < kRun; i++, from += o.stride) {
    if (i < count) run.pairs[i / 2] |= uint32_t(*from) << (i % 2 * 16);
  }
  return run;
}

// stage decodes a run into a column of shared memory, and adds up its squares.
__device__ __forceinline__ void stage(const Run& run, bool quantise, float* column, float& squares) {
#pragma unroll
  for (int i = 0; i < kRun; i++) {
    float x = widen(run.pairs[i / 2] >> (i % 2 * 16));
    if (quantise) x = nearest_e4m3(x * run.scaling.multiplier) * run.scaling.scale;
    column[i * kTile] = x;
    squares = fmaf(x, x, squares);
  }
}

// own is a thread's row or column i: four from each half of the tile, so that neighbours read neighbouring words.
__device__ int own(int seat, int i) { return i / 4 * (kTile / 2) + seat * 4 + i % 4; }

}  // namespace

// A thread has one block.
extern "C" __global__ void audit_scalings(Operand o, int64_t depth, int recipe, int rceil) {
  const int64_t block = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t first_vector = block % o.blocks_across() << o.log_vectors, first = block / o.blocks_across() << o.log_elements;
  if (first >= depth) return;
  const int64_t end_vector = min(first_vector + (int64_t(1) << o.log_vectors), o.vectors);
  const int64_t end = min(first + (int64_t(1) << o.log_elements), depth);
  int amax = 0;  // as bits, where NaN is the largest
  for (int64_t v = first_vector; v < end_vector; v++) {
    for (int64_t k = first; k < end; k++) amax = max(amax, o.bits[v * o.vector_stride + k * o.stride] & 0x7fff);
  }
  o.scalings[block] = scaling_of(widen(amax), recipe, rceil);
}

// A block of threads has one tile.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    audit_tiles(Audited* tiles, const uint16_t* out, Operand left, Operand right, int64_t depth, double slack) {
  __shared__ __align__(16) float staged[2][kStep][kTile];
  __shared__ float squares[2][2][kTile];
  __shared__ double shares[4][kThreads];
  __shared__ int first_bad;
  const int t = threadIdx.x, vector = t % kTile, half = t / kTile;
  const int64_t across = (right.vectors + kTile - 1) / kTile;
  const int64_t top = blockIdx.x / across * kTile, edge = blockIdx.x % across * kTile;

  float totals[kOwn * kOwn] = {}, left_squares = 0, right_squares = 0;
  for (int64_t stint = 0; stint < depth; stint += kStint) {
    float sums[kOwn * kOwn] = {};
    for (int64_t k = stint; k < min(stint + kStint, depth); k += kStep) {
      const Run l = fetch(left, top + vector, k + half * kRun, depth), r = fetch(right, edge + vector, k + half * kRun, depth);
      __syncthreads();
      stage(l, left.scalings, &staged[0][half * kRun][vector], left_squares);
      stage(r, right.scalings, &staged[1][half * kRun][vector], right_squares);
      __syncthreads();
#pragma unroll
      for (int d = 0; d < kStep; d++) {
#pragma unroll
        for (int e = 0; e < kOwn * kOwn; e++) {
          sums[e] = fmaf(staged[0][d][own(t / 16, e / kOwn)], staged[1][d][own(t % 16, e % kOwn)], sums[e]);
        }
      }
    }
#pragma unroll
    for (int e = 0; e < kOwn * kOwn; e++) totals[e] += sums[e];
  }
  squares[0][half][vector] = left_squares, squares[1][half][vector] = right_squares;
  if (t == 0) first_bad = kTile * kTile;
  __syncthreads();

  Audited* tile = tiles + blockIdx.x;
  const int rows = int(min(left.vectors - top, int64_t(kTile))), columns = int(min(right.vectors - edge, int64_t(kTile)));
  const int probe = (blockIdx.x * 37 + 101) % rows * kTile + (blockIdx.x * 59 + 70) % columns;
  const float root_depth = sqrtf(float(max(depth, int64_t(1))));
  double error_squares = 0, want_squares = 0;
  int live = 0, non_finite = 0, bad = kTile * kTile;
  float bad_got = 0, bad_want = 0, bad_tolerance = 0;
#pragma unroll 1
  for (int e = 0; e < kOwn * kOwn; e++) {
    const int i = own(t / 16, e / kOwn), j = own(t % 16, e % kOwn), place = i * kTile + j;
    if (i >= rows || j >= columns) continue;
    const float want = totals[e], got = widen(out[(top + i) * right.vectors + edge + j]);
    const float usual = sqrtf(squares[0][0][i] + squares[0][1][i]) * sqrtf(squares[1][0][j] + squares[1][1][j]) / root_depth;
    const float tolerance = 0x1p-8f * fabsf(want) + float(slack) * usual;
    if (place == probe) tile->probe = place, tile->probe_want = want;
    if (isfinite(want)) {
      error_squares += double(got - want) * (got - want), want_squares += double(want) * want, live += usual > 0;
    } else {
      non_finite++;
    }
    const bool right_enough = isfinite(want) ? fabsf(got - want) <= tolerance : !isfinite(got);
    if (!right_enough && place < bad) bad = place, bad_got = got, bad_want = want, bad_tolerance = tolerance;
  }
  shares[0][t] = error_squares, shares[1][t] = want_squares, shares[2][t] = live, shares[3][t] = non_finite;
  if (bad < kTile * kTile) atomicMin(&first_bad, bad);
  __syncthreads();

  if (t < 4) {
    double sum = 0;
    for (int i = 0; i < kThreads; i++) sum += shares[t][i];
    tile->sums[t] = sum;
  }
  if (first_bad == kTile * kTile ? t == 0 : bad == first_bad) {
    tile->bad = bad < kTile * kTile ? bad : -1, tile->got = bad_got, tile->want = bad_want, tile->tolerance = bad_tolerance;
  }
}

// Each thread hashes its elements in order. Every step is one to one, so no single change leaves the sum as it was.
extern "C" __global__ void audit_digest(unsigned long long* digest, const uint16_t* in, int64_t n) {
  const int64_t first = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  unsigned long long state = first;
  for (int64_t i = first; i < n; i += int64_t(gridDim.x) * blockDim.x) {
    state = (state << 16 ^ state >> 48 ^ in[i]) * 0x9e3779b97f4a7c15ull;
    state ^= state >> 29;
  }
  atomicAdd(digest, state);
}
