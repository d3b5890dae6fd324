// FFTs that are too long for one block, by the four-step algorithm: the N1·N2 points are a matrix, and two passes
// transform its columns. Both passes are in one launch, and the second follows the first closely through the batch, so
// that it finds the intermediate result in L2. That result is kept in `out`, where the second pass overwrites it.
// fft_model.go mirrors the indexing.
#include "fft_exchange.cuh"
#include "watchdog.cuh"

constexpr int kThreads = 256;
// A tile is the neighbouring columns that one block transforms in one pass.
constexpr int kTilePoints = kThreads * kPerThread;

// A Tile has columns of Rows points. A group of threads shares each column, and its thread number `group_lane` holds
// rows group_lane, group_lane + kGroupSize, ...
template <int Rows>
struct Tile {
  static constexpr int kGroupSize = Rows / kPerThread;
  static constexpr int kColumns = kThreads / kGroupSize;

  struct Place {
    int column;
    int group_lane;
  };

  // across_rows gives neighbouring threads neighbouring columns, and down_columns gives them neighbouring rows.
  static DEVICE Place across_rows() { return {int(threadIdx.x % kColumns), int(threadIdx.x / kColumns)}; }
  static DEVICE Place down_columns() { return {int(threadIdx.x / kGroupSize), int(threadIdx.x % kGroupSize)}; }

  // transform does each column's FFT, in stages of radix kGroupSize and 32. Threads start at across_rows, and end at
  // `place`. Padding is how many neighbouring threads have the same group_lane there.
  template <int Padding>
  static DEVICE void transform(float2 (&v)[kPerThread], Place place, float* words) {
    constexpr int kButterflies = kPerThread / kGroupSize;
    constexpr int kPitch = kPerThread * kColumns + Padding % kWarpSize;
    stage<kGroupSize, 1, kGroupSize>(v, across_rows().group_lane);
    exchange(
        v, words, [&](int i) { return i / kButterflies * kPitch + i % kButterflies * kThreads + threadIdx.x; },
        [&](int i) { return place.group_lane * kPitch + i * kColumns + place.column; });
    stage<kPerThread, kGroupSize, kGroupSize>(v, place.group_lane);
  }
};

// first_pass transforms a tile of the input, which has N1 rows of N2 points, and writes its columns as rows.
template <int N1, int N2>
DEVICE void first_pass(float2* out, const float2* in, int tile, float* words) {
  using T = Tile<N1>;
  const auto from = T::across_rows();
  const auto to = T::down_columns();
  in += from.group_lane * N2 + tile * T::kColumns + from.column;
  out += (tile * T::kColumns + to.column) * N1 + to.group_lane;
  float2 v[kPerThread];
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    v[i] = __ldcs(in + i * T::kGroupSize * N2);
  }
  T::template transform<kWarpSize / T::kGroupSize>(v, to, words);
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    out[i * T::kGroupSize] = v[i];
  }
}

// second_pass twiddles and transforms, in place, a tile of the first pass's N2 rows of N1 points.
template <int N1, int N2>
DEVICE void second_pass(float2* points, int tile, float* words) {
  using T = Tile<N2>;
  const auto place = T::across_rows();
  const int column = tile * T::kColumns + place.column;
  points += place.group_lane * N1 + column;
  float2 v[kPerThread];
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    v[i] = __ldcg(points + i * T::kGroupSize * N1);
  }
  twiddle<true>(v, T::kGroupSize * column, N1 * N2, place.group_lane * column);
  T::template transform<T::kColumns>(v, place, words);
#pragma unroll
  for (int i = 0; i < kPerThread; i++) {
    __stcs(points + i * T::kGroupSize * N1, v[i]);
  }
}

// A Task is one pass over one of the batch's tiles.
struct Task {
  unsigned tile;
  bool is_second_pass;
};

// next_task gives a block its task, by the order in which blocks start: `lag` tiles of the first pass, then the two
// passes in turns, and then the rest of the second. `lag` is at least the tiles of one transform, so a block waits only
// for blocks that have already started, and cannot deadlock.
DEVICE Task next_task(unsigned* started, unsigned lag) {
  const unsigned ticket = atomicInc(started, gridDim.x - 1);
  if (ticket < lag) {
    return {ticket, false};
  }
  if (ticket >= gridDim.x - lag) {
    return {ticket - gridDim.x / 2, true};
  }
  const unsigned turn = ticket - lag;
  return turn % 2 == 0 ? Task{turn / 2, true} : Task{lag + turn / 2, false};
}

// wait_for returns once the counter has reached `count`.
DEVICE void wait_for(const unsigned* counter, unsigned count, Watchdog watchdog) {
  const uint64_t deadline = now_ns() + Watchdog::kTimeoutNs;
  while (load_acquire(counter) < count) {
    if (now_ns() > deadline) {
      watchdog.abort_kernel();
    }
  }
}

// fft_two_pass does one task of transforms of N1·N2 points. `started` counts blocks. Each transform's `progress` counts
// the tiles that have ended its first pass, and then those that have begun its second. Every counter wraps to 0 at its
// last increment, ready for the next launch.
template <int N1, int N2>
DEVICE void fft_two_pass(float2* out, const float2* in, unsigned* started, unsigned* progress, unsigned lag,
                         Watchdog watchdog) {
  constexpr unsigned kTiles = N1 * N2 / kTilePoints;
  __shared__ float words[kTilePoints + kThreads];
  __shared__ Task shared_task;
  if (threadIdx.x == 0) {
    const Task task = next_task(started, lag);
    shared_task = task;
    if (task.is_second_pass) {
      wait_for(progress + task.tile / kTiles, kTiles, watchdog);
      atomicInc(progress + task.tile / kTiles, 2 * kTiles - 1);
    }
  }
  __syncthreads();
  const Task task = shared_task;
  const unsigned transform = task.tile / kTiles;
  const int64_t start = int64_t(transform) * N1 * N2;
  if (task.is_second_pass) {
    second_pass<N1, N2>(out + start, task.tile % kTiles, words);
    return;
  }
  first_pass<N1, N2>(out + start, in + start, task.tile % kTiles, words);
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicInc(progress + transform, 2 * kTiles - 1);
  }
}

#define TWO_PASS(N1, N2)                                                                                       \
  KERNEL __launch_bounds__(kThreads, 2) fft_two_pass_##N1##x##N2(                                              \
      float2* out, const float2* in, unsigned* started, unsigned* progress, unsigned lag, Watchdog watchdog) { \
    fft_two_pass<N1, N2>(out, in, started, progress, lag, watchdog);                                           \
  }
TWO_PASS(512, 64)
TWO_PASS(512, 128)
TWO_PASS(512, 256)
TWO_PASS(512, 512)
TWO_PASS(512, 1024)
TWO_PASS(1024, 1024)
