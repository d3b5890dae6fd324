// The reference for a whole MoE layer: plain kernels in f32, which share no code with those that they check. The host
// runs them for one expert at a time.
#include "normal.cuh"

constexpr int kThreads = 256;

// generate sets row i of a matrix to row rows[i] of a bf16 Normal, or to row i if `rows` is null. Column c is multiplied
// by column_scales[c], unless that is null.
KERNEL generate(float* to, int64_t count, int columns, const int* rows, const float* column_scales,
                const int32_t* quantiles, uint64_t key) {
  for (int64_t i = global_thread_id(); i < count * columns; i += grid_thread_count()) {
    const int64_t index = rows ? int64_t(rows[i / columns]) * columns + i % columns : i;
    const float value = round_to(kBF16, normal_at(quantiles, key, index));
    to[i] = column_scales ? value * column_scales[i % columns] : value;
  }
}

// A Strided matrix has element (vector, k) at values[vector × vector_stride + k × k_stride].
struct Strided {
  const float* values;
  int64_t vectors, vector_stride, k_stride;
};

constexpr int kSide = 64;
constexpr int kStep = 16;
constexpr int kEach = 4;
using Slice = float[kStep][kSide + kEach];

// A SliceLoader copies kSide vectors of a matrix to shared memory, kStep elements of each at a time. It holds the next
// slice in registers while the last is multiplied.
struct SliceLoader {
  static constexpr int kLoads = kSide * kStep / kThreads;
  int vectors[kLoads], ks[kLoads];
  // A pointer is null where its vector is outside the matrix.
  const float* pointers[kLoads];
  int64_t k_stride;
  float loaded[kLoads];

  DEVICE SliceLoader(const Strided& from, int64_t first_vector) : k_stride(from.k_stride) {
    for (int load = 0; load < kLoads; load++) {
      // Neighbouring threads read neighbouring elements.
      const int i = threadIdx.x + load * kThreads;
      vectors[load] = k_stride == 1 ? i / kStep : i % kSide;
      ks[load] = k_stride == 1 ? i % kStep : i / kSide;
      const int64_t vector = first_vector + vectors[load];
      pointers[load] = vector < from.vectors ? from.values + vector * from.vector_stride + ks[load] * k_stride : nullptr;
    }
  }

  DEVICE void fetch(int first_k, int depth) {
    for (int load = 0; load < kLoads; load++) {
      loaded[load] = pointers[load] && first_k + ks[load] < depth ? pointers[load][first_k * k_stride] : 0;
    }
  }

  DEVICE void store(Slice& to) const {
    for (int load = 0; load < kLoads; load++) {
      to[ks[load]][vectors[load]] = loaded[load];
    }
  }
};

// multiply sets out[i][j] to the dot product of vector i of `left` and vector j of `right`, or adds that to it.
KERNEL __launch_bounds__(kThreads) multiply(float* out, const Strided left, const Strided right, int depth, int add) {
  __shared__ __align__(16) Slice left_slice;
  __shared__ __align__(16) Slice right_slice;
  const int64_t first_row = int64_t(blockIdx.y) * kSide;
  const int64_t first_column = int64_t(blockIdx.x) * kSide;
  const int row = threadIdx.x / (kSide / kEach) * kEach;
  const int column = threadIdx.x % (kSide / kEach) * kEach;
  float sums[kEach][kEach] = {};
  SliceLoader left_loader(left, first_row);
  SliceLoader right_loader(right, first_column);
  left_loader.fetch(0, depth);
  right_loader.fetch(0, depth);
  for (int first_k = 0; first_k < depth; first_k += kStep) {
    left_loader.store(left_slice);
    right_loader.store(right_slice);
    __syncthreads();
    left_loader.fetch(first_k + kStep, depth);
    right_loader.fetch(first_k + kStep, depth);
#pragma unroll
    for (int k = 0; k < kStep; k++) {
      for (int i = 0; i < kEach; i++) {
        for (int j = 0; j < kEach; j++) {
          sums[i][j] += left_slice[k][row + i] * right_slice[k][column + j];
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < kEach; i++) {
    for (int j = 0; j < kEach; j++) {
      if (first_row + row + i < left.vectors && first_column + column + j < right.vectors) {
        float& to = out[(first_row + row + i) * right.vectors + first_column + column + j];
        to = add ? to + sums[i][j] : sums[i][j];
      }
    }
  }
}

// activate computes up × silu(gate). Each row of up_and_gate has up and then gate.
KERNEL activate(float* activations, const float* up_and_gate, int64_t count, int width) {
  for (int64_t i = global_thread_id(); i < count * width; i += grid_thread_count()) {
    const float* up = up_and_gate + i / width * 2 * width + i % width;
    activations[i] = up[0] * up[width] / (1 + expf(-up[width]));
  }
}

// differentiate replaces up and gate with their gradients, given those of the activations.
KERNEL differentiate(float* up_and_gate, const float* gradients, int64_t count, int width) {
  for (int64_t i = global_thread_id(); i < count * width; i += grid_thread_count()) {
    float* pair = up_and_gate + i / width * 2 * width + i % width;
    const float up = pair[0];
    const float gate = pair[width];
    const float logistic = 1 / (1 + expf(-gate));
    pair[0] = gradients[i] * gate * logistic;
    pair[width] = gradients[i] * up * logistic * (1 + gate * (1 - logistic));
  }
}

// scale_rows multiplies row i by factors[i].
KERNEL scale_rows(float* matrix, const float* factors, int64_t count, int columns) {
  for (int64_t i = global_thread_id(); i < count * columns; i += grid_thread_count()) {
    matrix[i] *= factors[i / columns];
  }
}

// add_rows adds row i of `from` to row targets[i] of `to`, unless that is negative. The targets are distinct.
KERNEL add_rows(float* to, const float* from, const int* targets, int64_t count, int columns) {
  for (int64_t i = global_thread_id(); i < count * columns; i += grid_thread_count()) {
    const int64_t target = targets[i / columns];
    if (target >= 0) {
      to[target * columns + i % columns] += from[i];
    }
  }
}

// dot_rows sets to[targets[i]] to the dot product of two rows i, unless the target is negative. A warp takes each.
KERNEL dot_rows(float* to, const float* a, const float* b, const int* targets, int64_t count, int columns) {
  for (int64_t row = global_thread_id() / kWarpSize; row < count; row += grid_thread_count() / kWarpSize) {
    float sum = 0;
    for (int column = threadIdx.x % kWarpSize; column < columns; column += kWarpSize) {
      sum += a[row * columns + column] * b[row * columns + column];
    }
    sum = warp_reduce_sum(sum);
    if (targets[row] >= 0 && threadIdx.x % kWarpSize == 0) {
      to[targets[row]] = sum;
    }
  }
}

// A CheckedRow mirrors device.CheckedRow.
struct CheckedRow {
  float error_squares, want_squares, products, max_error, max_want;
};

DEVICE float warp_max(float value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(kFullWarpMask, value, distance));
  }
  return value;
}

// compare compares each row of `got`, which is f32 or bf16, with its reference. A warp takes each.
KERNEL compare(CheckedRow* results, const void* got, int is_f32, const float* want, int64_t count, int columns) {
  for (int64_t row = global_thread_id() / kWarpSize; row < count; row += grid_thread_count() / kWarpSize) {
    CheckedRow own = {};
    for (int64_t i = row * columns + threadIdx.x % kWarpSize; i < (row + 1) * columns; i += kWarpSize) {
      const float value = is_f32 ? static_cast<const float*>(got)[i] : float(static_cast<const bf16*>(got)[i]);
      const float error = value - want[i];
      own.error_squares += error * error;
      own.want_squares += want[i] * want[i];
      own.products += value * want[i];
      own.max_error = fmaxf(own.max_error, fabsf(error));
      own.max_want = fmaxf(own.max_want, fabsf(want[i]));
    }
    const CheckedRow all = {warp_reduce_sum(own.error_squares), warp_reduce_sum(own.want_squares),
                            warp_reduce_sum(own.products), warp_max(own.max_error), warp_max(own.max_want)};
    if (threadIdx.x % kWarpSize == 0) {
      results[row] = all;
    }
  }
}
