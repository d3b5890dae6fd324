// Copies matrices into ones whose rows start on lines of 128 bytes. TMA cannot read rows that are not aligned to 16
// bytes, and it makes two requests for a k-tile's row that crosses a line.
#include "hopper/barrier.cuh"
#include "hopper/divisor.cuh"
#include "shifted_pack.cuh"

// A Padding mirrors paddedOperand in gemm_hopper_pad.go. `from` is aligned to 16 bytes.
struct Padding {
  uint4* to;
  const uint8_t* from;
  int64_t rows;
};

// A warp copies one segment of a row, which is kLanePacks packs for each lane.
constexpr int kLanePacks = 4;

// copy_last_bytes copies the pack at byte `start` singly, so that nothing is read past the matrix's end.
DEVICE void copy_last_bytes(uint4* to, const uint8_t* from, int64_t start, int64_t end) {
  for (int i = 0; i < 16 && start + i < end; i++) {
    reinterpret_cast<uint8_t*>(to)[i] = from[start + i];
  }
}

// pad_rows pads the operand that blockIdx.y names. Bytes past a row's end are arbitrary, since TMA stops there.
KERNEL pad_rows(Padding first, Padding second, int64_t row_bytes, int64_t pitch_packs, Divisor row_segments) {
  wait_for_previous_kernel();
  const Padding matrix = blockIdx.y == 0 ? first : second;
  const int segment = global_thread_id() / kWarpSize;
  const int row = row_segments.quotient(segment);
  if (row >= matrix.rows) {
    return;
  }
  const int64_t segment_in_row = segment - row * row_segments.value;
  const int64_t first_pack = segment_in_row * kLanePacks * kWarpSize + threadIdx.x % kWarpSize;
  const int64_t row_start = row * row_bytes;
  const int64_t end = matrix.rows * row_bytes;
  const uint4* from = reinterpret_cast<const uint4*>(matrix.from) + row_start / 16;
  uint4* to = matrix.to + row * pitch_packs;
  const auto is_in_row = [&](int64_t pack) { return 16 * pack < row_bytes; };
  const auto can_load_two = [&](int64_t pack) { return 16 * (row_start / 16 + pack + 2) <= end; };
  uint4 low[kLanePacks];
  uint4 high[kLanePacks];
#pragma unroll
  for (int i = 0; i < kLanePacks; i++) {
    const int64_t pack = first_pack + i * kWarpSize;
    if (is_in_row(pack) && can_load_two(pack)) {
      low[i] = from[pack];
      high[i] = from[pack + 1];
    }
  }
#pragma unroll
  for (int i = 0; i < kLanePacks; i++) {
    const int64_t pack = first_pack + i * kWarpSize;
    if (is_in_row(pack) && can_load_two(pack)) {
      to[pack] = shifted_pack(low[i], high[i], row_start % 16);
    } else if (is_in_row(pack)) {
      copy_last_bytes(to + pack, matrix.from, row_start + 16 * pack, end);
    }
  }
}
