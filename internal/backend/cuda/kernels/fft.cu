// Batched forward FFTs, all in Stockham's form, which needs no bit reversal. fft_model.go mirrors the indexing.
#include "butterfly.cuh"

constexpr int kThreads = 256;

// One radix-2 stage through global memory. `done` is the length of the transforms that earlier stages finished.
KERNEL fft_baseline(float2* out, const float2* in, int64_t points, int n, int done) {
  if (grid_thread() >= points / 2) return;
  const int j = grid_thread() & (n / 2 - 1), k = j & (done - 1);
  const int64_t start = (grid_thread() - j) * 2;
  const float2 a = in[start + j], b = in[start + j + n / 2] * root(k, 2 * done);
  out[start + 2 * j - k] = a + b;
  out[start + 2 * j - k + done] = a - b;
}

// One spare point in 17 keeps a radix-16 stage's strided stores out of each other's banks.
__host__ DEVICE constexpr int padded(int i) { return i + (i >> 4); }

// A Team of threads transforms N points. Member t holds points t, t + kSize, t + 2·kSize, ... before and after.
template <int N>
struct Team {
  static constexpr int kEach = N < 16 ? N : 16, kSize = N / kEach;

  // Every thread of the block must call transform. exchange is the team's padded(N) points of shared memory.
  template <int Done = 1>
  static DEVICE void transform(float2 (&v)[kEach], int member, float2* exchange) {
    constexpr int kRadix = N / Done < kEach ? N / Done : kEach, kButterflies = kEach / kRadix;
#pragma unroll
    for (int b = 0; b < kButterflies; b++) {
      float2 points[kRadix];
#pragma unroll
      for (int q = 0; q < kRadix; q++) points[q] = v[b + q * kButterflies];
      if constexpr (Done > 1) twiddle(points, (member + b * kSize) & (Done - 1), Done * kRadix);
      butterfly(points);
#pragma unroll
      for (int q = 0; q < kRadix; q++) v[b + q * kButterflies] = points[q];
    }
    if constexpr (Done * kRadix < N) {
      const int k = member & (Done - 1);
      if constexpr (Done > 1) __syncthreads();
#pragma unroll
      for (int q = 0; q < kRadix; q++) exchange[padded((member - k) * kRadix + k) + padded(q * Done)] = v[q];
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kEach; i++) v[i] = exchange[padded(member) + padded(i * kSize)];
      transform<Done * kRadix>(v, member, exchange);
    }
  }
};

// fft_whole reads and writes each point once, for N up to 4096.
template <int N>
DEVICE void fft_whole(float2* out, const float2* in, int64_t points) {
  constexpr int kEach = Team<N>::kEach, kSize = Team<N>::kSize, kPoints = kThreads * kEach;
  // A small team's own accesses would not coalesce, so the block moves its points through shared memory.
  constexpr bool kStaged = kSize < 8;
  __shared__ float2 exchange[padded(kPoints)];
  const int64_t start = int64_t(blockIdx.x) * kPoints;
  const int count = min(points - start, int64_t(kPoints));
  const int team_start = threadIdx.x / kSize * N, member = threadIdx.x % kSize;
  const auto own = [&](int i) { return team_start + member + i * kSize; };
  const auto coalesced = [&](int i) { return kStaged ? i * kThreads + int(threadIdx.x) : own(i); };
  const auto present = [&](int i) { return (kStaged ? coalesced(i) : team_start) < count; };

  float2 v[kEach];
  const auto trade = [&](auto from, auto to) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kEach; i++) exchange[padded(from(i))] = v[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kEach; i++) v[i] = exchange[padded(to(i))];
    __syncthreads();
  };
#pragma unroll
  for (int i = 0; i < kEach; i++) v[i] = present(i) ? in[start + coalesced(i)] : float2{};
  if constexpr (kStaged) trade(coalesced, own);
  Team<N>::transform(v, member, exchange + padded(team_start));
  if constexpr (kStaged) trade(own, coalesced);
#pragma unroll
  for (int i = 0; i < kEach; i++) {
    if (present(i)) out[start + coalesced(i)] = v[i];
  }
}

// fft_columns is a stage of radix N of a longer transform, of n points. Two of them make the transform.
// Neighbouring lanes take neighbouring columns, so that the strided accesses fill whole sectors.
template <int N>
DEVICE void fft_columns(float2* out, const float2* in, int n, int done) {
  constexpr int kSize = Team<N>::kSize, kTeams = kThreads / kSize, kAbreast = kTeams < 8 ? kTeams : 8;
  constexpr int kPitch = (padded(N) + 15) / 16 * 16 + 16 / kAbreast;
  __shared__ float2 exchange[kTeams * kPitch];
  const int member = threadIdx.x / kAbreast % kSize;
  const int team = threadIdx.x / (kAbreast * kSize) * kAbreast + threadIdx.x % kAbreast;
  const int columns = n / N;
  const int64_t index = int64_t(blockIdx.x) * kTeams + team;
  const int column = index & (columns - 1), k = column & (done - 1);
  const int64_t start = (index - column) * N;

  float2 v[16];
#pragma unroll
  for (int i = 0; i < 16; i++) v[i] = in[start + column + (member + i * kSize) * columns];
  if (done > 1) {
    const float2 shared_factor = root(member * k, n);
    twiddle(v, kSize * k, n);
#pragma unroll
    for (int i = 0; i < 16; i++) v[i] = v[i] * shared_factor;
  }
  Team<N>::transform(v, member, exchange + team * kPitch);
#pragma unroll
  for (int i = 0; i < 16; i++) out[start + (column - k) * N + k + (member + i * kSize) * done] = v[i];
}

#define WHOLE(N)                                                                                      \
  KERNEL __launch_bounds__(kThreads, 4) fft_whole_##N(float2* out, const float2* in, int64_t points) { \
    fft_whole<N>(out, in, points);                                                                    \
  }
#define COLUMNS(N)                                                                                       \
  KERNEL __launch_bounds__(kThreads, 3) fft_columns_##N(float2* out, const float2* in, int n, int done) { \
    fft_columns<N>(out, in, n, done);                                                                    \
  }
WHOLE(2) WHOLE(4) WHOLE(8) WHOLE(16) WHOLE(32) WHOLE(64) WHOLE(128) WHOLE(256) WHOLE(512) WHOLE(1024) WHOLE(2048) WHOLE(4096)
COLUMNS(64) COLUMNS(128) COLUMNS(256) COLUMNS(512) COLUMNS(1024)
