// The kernels of an MoE layer that pass once over its rows: dispatch, combine, and the epilogues where no product has
// them fused.
#include "hopper/divisor.cuh"
#include "layer/epilogue.cuh"
#include "layer/routes.cuh"

constexpr int kThreads = 256;
// kInFlight is how many of a token's slots a thread works on at once.
constexpr int kInFlight = 8;

// Tokens is a rank's tokens in bf16, or their gradients. It mirrors tokensArgument in layer_exchange.go.
struct Tokens {
  bf16* values;
  // `places` has top_k for each token. If it is null, token t has the one row t.
  const Place* places;
  int count, hidden, top_k;
  // `lanes` is how many threads take a token, in whole blocks.
  Divisor lanes;

  DEVICE int token() const { return lanes.quotient(global_thread_id()); }
  DEVICE int column() const { return (int(global_thread_id()) - token() * lanes.value) * kLaneElements; }
  DEVICE Words* words(bf16* matrix) const {
    return reinterpret_cast<Words*>(matrix + int64_t(token()) * hidden + column());
  }

  DEVICE Place place(int slot) const {
    if (slot >= top_k || token() >= count) {
      return {0, -1};
    }
    return places ? places[token() * top_k + slot] : Place{0, token()};
  }
};
static_assert(sizeof(Tokens) == 40);

// dispatch casts each token once, and stores it in the row of each of its slots.
KERNEL __launch_bounds__(kThreads) dispatch(const Tokens tokens, const Rows to) {
  follow_previous_kernel();
  const bool in_row = tokens.column() < tokens.hidden;
  const Rows::Piece piece = to.cast(in_row && tokens.token() < tokens.count ? *tokens.words(tokens.values) : Words{});
  for (int first = 0; first < tokens.top_k; first += kInFlight) {
    Place places[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      places[i] = tokens.place(first + i);
    }
#pragma unroll
    for (const Place& place : places) {
      if (place.row >= 0) {
        to.store(place.row, tokens.column(), piece, in_row, place.shift);
      }
    }
  }
}

// combine sums each token's rows in f32, in the order of its slots. Last comes its row of `shared`, unless that is null.
KERNEL __launch_bounds__(kThreads) combine(const Tokens tokens, const bf16* rows, bf16* shared) {
  follow_previous_kernel();
  if (tokens.token() >= tokens.count || tokens.column() >= tokens.hidden) {
    return;
  }
  Floats sums = {};
  const auto add = [&](const Words& words) {
    const Floats values = widen(words);
#pragma unroll
    for (int i = 0; i < kLaneElements; i++) {
      sums.at[i] += values.at[i];
    }
  };
  const Words last = shared ? *tokens.words(shared) : Words{};
  for (int first = 0; first < tokens.top_k; first += kInFlight) {
    uint4 loaded[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      const Place place = tokens.place(first + i);
      const bf16* from = rows + place.shift / int(sizeof(bf16)) + place.row * tokens.hidden + tokens.column();
      if (place.row >= 0) {
        loaded[i] = __ldcg(reinterpret_cast<const uint4*>(from));
      }
    }
#pragma unroll
    for (const uint4& row : loaded) {
      add({row.x, row.y, row.z, row.w});
    }
  }
  add(last);
  *tokens.words(tokens.values) = narrow(sums);
}

// combine_weight_gradients gives each slot the sum of its row's parts, of which there is one for each block.
KERNEL __launch_bounds__(kThreads)
    combine_weight_gradients(float* gradients, const Place* places, int slots, const float* parts, int blocks) {
  follow_previous_kernel();
  if (global_thread_id() >= slots) {
    return;
  }
  const Place place = places[global_thread_id()];
  float sum = 0;
  for (int block = 0; block < blocks && place.row >= 0; block++) {
    sum += __ldcg(parts + place.shift / int(sizeof(float)) + place.row * blocks + block);
  }
  gradients[global_thread_id()] = sum;
}

// apply_epilogue finishes the first *rows rows of a product. It may work in place. A warp takes one block of kWarpRows
// rows.
KERNEL __launch_bounds__(kThreads) apply_epilogue(const Epilogue epilogue, const bf16* product, const int* rows) {
  constexpr int kWarpRows = 8;
  follow_previous_kernel();
  const int blocks = count_blocks(epilogue.columns);
  const int64_t warp = global_thread_id() / kWarpSize;
  const int first = warp / blocks * kWarpRows;
  const EpilogueWarp<true> rows_of_warp(epilogue, first, min(first + kWarpRows, *rows), warp % blocks * kBlockElements);
  const auto load = [&](int64_t row) {
    return *reinterpret_cast<const Words*>(product + row * epilogue.columns + rows_of_warp.column);
  };
  if (epilogue.kind == kWeigh) {
    rows_of_warp.weigh(load);
  } else if (epilogue.kind == kSwiGLU) {
    rows_of_warp.swiglu([&](int64_t row, int half) { return load(2 * row + half); });
  } else {
    rows_of_warp.swiglu_backward(load);
  }
}
