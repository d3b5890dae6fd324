// What follows each of an MoE layer's products. It takes the product in bf16, from shared memory on Hopper and from
// global memory elsewhere.
#pragma once

#include "rows.cuh"

// layer_products.go has the same numbers.
enum EpilogueKind : int {
  // kWeigh multiplies each row by its routing weight.
  kWeigh,
  // kSwiGLU makes activations of two products: up and gate.
  kSwiGLU,
  // kSwiGLUBackward takes dY·W, which is the activations' gradient but for the routing weight.
  kSwiGLUBackward,
};

struct Epilogue {
  // `out` gets the weighted rows, the activations, or the cast of the gradients of up and gate.
  Rows out;
  // weights has a routing weight for each row. If it is null they are 1.
  const float* weights;
  // Each row of `saved` has up and then gate. kSwiGLU stores them unless it is null, and kSwiGLUBackward replaces them
  // with their gradients.
  bf16* saved;
  // kSwiGLUBackward also stores the weighted activations and, unless the pointer is null, each block's part of the
  // routing weight's gradient.
  bf16* weighted_activations;
  float* weight_gradients;
  EpilogueKind kind;
  // columns is those of one product.
  int columns;
};
static_assert(sizeof(Epilogue) == 72);

DEVICE float sigmoid(float x) {
  constexpr float kLog2E = 1.44269504f;
  float power, result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(-kLog2E * x));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(1 + power));
  return result;
}

// An EpilogueWarp finishes one block of the rows [first, end), of which there are at most kMaxRows. Each half of the
// warp takes every other row. Casts is false where no cast is ever asked for.
template <bool Casts>
struct EpilogueWarp {
  static constexpr int kMaxRows = 2 * kWarpSize;
  const Epilogue& epilogue;
  int first, end, column;
  // Lane i holds the routing weights of the rows first + i and first + 32 + i.
  float first_weight = 1, second_weight = 1;

  // The constructor starts the loads that do not depend on the product.
  DEVICE EpilogueWarp(const Epilogue& epilogue, int first, int end, int block_column)
      : epilogue(epilogue), first(first), end(block_column < epilogue.columns ? end : first),
        column(block_column + threadIdx.x % kBlockLanes * kLaneElements) {
    const int row = first + threadIdx.x % kWarpSize;
    if (epilogue.weights && row < end) {
      first_weight = epilogue.weights[row];
    }
    if (epilogue.weights && row + kWarpSize < end) {
      second_weight = epilogue.weights[row + kWarpSize];
    }
  }

  DEVICE bool in_row() const { return column < epilogue.columns; }
  DEVICE float weight(int row) const {
    return __shfl_sync(kFullWarpMask, row - first < kWarpSize ? first_weight : second_weight, (row - first) % kWarpSize);
  }
  DEVICE Words* saved(int64_t row, int half) const {
    return reinterpret_cast<Words*>(epilogue.saved + (2 * row + half) * epilogue.columns + column);
  }

  DEVICE void cast_and_store(int row, int first_column, const Words& words) const {
    Rows out = epilogue.out;
    if (!Casts) {
      out.scales = nullptr;
      out.quantiser = kUnquantised;
    }
    const Rows::Piece piece = out.cast(words);
    if (row < end) {
      out.store(row, first_column + column, piece, in_row());
    }
  }

  // for_each_row calls finish(row, load(row)), with InFlight loads under way. Where the rows run out, or the columns, it
  // passes zeros.
  template <int InFlight, typename Load, typename Finish>
  DEVICE void for_each_row(Load load, Finish finish) const {
    const int half = threadIdx.x % kWarpSize / kBlockLanes;
#pragma unroll 1
    for (int start = first; start < end; start += 2 * InFlight) {
      decltype(load(0)) loaded[InFlight] = {};
#pragma unroll
      for (int i = 0; i < InFlight; i++) {
        if (start + 2 * i + half < end && in_row()) {
          loaded[i] = load(start + 2 * i + half);
        }
      }
#pragma unroll
      for (int i = 0; i < InFlight; i++) {
        finish(start + 2 * i + half, loaded[i]);
      }
    }
  }

  // weigh takes product(row), which returns the lane's Words. Its output is never cast.
  template <typename Product>
  DEVICE void weigh(Product product) const {
    for_each_row<4>(product, [&](int row, const Words& words) {
      const float factor = weight(row);
      Floats values = widen(words);
#pragma unroll
      for (float& value : values.at) {
        value *= factor;
      }
      if (row < end && in_row()) {
        reinterpret_cast<Words*>(epilogue.out.values + int64_t(row) * epilogue.out.pitch)[column / kLaneElements] =
            narrow(values);
      }
    });
  }

  struct Inputs {
    Words up, gate, gradient;
  };

  // swiglu takes product(row, half), where half is 0 for up and 1 for gate.
  template <typename Product>
  DEVICE void swiglu(Product product) const {
    const auto load = [&](int row) { return Inputs{product(row, 0), product(row, 1)}; };
    for_each_row<2>(load, [&](int row, const Inputs& inputs) {
      if (epilogue.saved && row < end && in_row()) {
        *saved(row, 0) = inputs.up;
        *saved(row, 1) = inputs.gate;
      }
      Floats values = widen(inputs.up);
      const Floats gate = widen(inputs.gate);
#pragma unroll
      for (int i = 0; i < kLaneElements; i++) {
        values.at[i] *= gate.at[i] * sigmoid(gate.at[i]);
      }
      cast_and_store(row, 0, narrow(values));
    });
  }

  // prefetch_saved brings what swiglu_backward will read into L2.
  DEVICE void prefetch_saved() const {
    for (int row = first + threadIdx.x % kWarpSize / kBlockLanes; row < end && in_row(); row += 2) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(saved(row, threadIdx.x % 2)));
    }
  }

  template <typename Product>
  DEVICE void swiglu_backward(Product product) const {
    const auto load = [&](int row) { return Inputs{*saved(row, 0), *saved(row, 1), product(row)}; };
    for_each_row<Casts ? 2 : 4>(load, [&](int row, const Inputs& inputs) { differentiate(row, inputs); });
  }

  DEVICE void differentiate(int row, const Inputs& inputs) const {
    const float factor = weight(row);
    const Floats up = widen(inputs.up);
    const Floats gate = widen(inputs.gate);
    const Floats gradient = widen(inputs.gradient);
    Floats weighted, up_gradient, gate_gradient;
    float dot = 0;
#pragma unroll
    for (int i = 0; i < kLaneElements; i++) {
      const float logistic = sigmoid(gate.at[i]);
      const float silu = gate.at[i] * logistic;
      const float activation = up.at[i] * silu;
      const float activation_gradient = factor * gradient.at[i];
      dot += gradient.at[i] * activation;
      weighted.at[i] = factor * activation;
      up_gradient.at[i] = activation_gradient * silu;
      gate_gradient.at[i] = activation_gradient * up.at[i] * (logistic + silu * (1 - logistic));
    }
    const Words up_words = narrow(up_gradient);
    const Words gate_words = narrow(gate_gradient);
    if (row < end && in_row()) {
      *saved(row, 0) = up_words;
      *saved(row, 1) = gate_words;
      *reinterpret_cast<Words*>(epilogue.weighted_activations + int64_t(row) * epilogue.columns + column) =
          narrow(weighted);
    }
    const int blocks = count_blocks(epilogue.columns);
    dot = warp_reduce_sum(dot, kBlockLanes);
    if (epilogue.weight_gradients && row < end && column % kBlockElements == 0) {
      epilogue.weight_gradients[int64_t(row) * blocks + column / kBlockElements] = dot;
    }
    if (Casts && epilogue.out.values) {
      cast_and_store(row, 0, up_words);
      cast_and_store(row, epilogue.out.scales ? blocks * kBlockElements : epilogue.columns, gate_words);
    }
  }
};
