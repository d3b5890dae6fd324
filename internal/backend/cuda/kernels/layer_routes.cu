// Sorts the slots of an MoE layer by expert, with a stable counting sort. The same routes always give the same order, so
// that sums over rows come out the same too.
#include "layer/routes.cuh"

constexpr int kThreads = 1024;

// count_chunks gives a warp each chunk. A slot's place gets its position among the chunk's slots for the same expert.
DEVICE void count_chunks(const Routes& routes) {
  const int lane = threadIdx.x % kWarpSize;
  for (int chunk = global_thread_id() / kWarpSize; chunk < routes.chunks(); chunk += grid_thread_count() / kWarpSize) {
    int* counts = routes.chunk_counts + int64_t(chunk) * routes.experts;
    const int first = chunk * routes.chunk_slots + lane;
    int next_expert = routes.expert_of(first);
    for (int expert = lane; expert < routes.experts; expert += kWarpSize) {
      counts[expert] = 0;
    }
    for (int slot = first; slot < first + routes.chunk_slots; slot += kWarpSize) {
      __syncwarp();
      const int expert = next_expert;
      next_expert = routes.expert_of(slot + kWarpSize);
      const unsigned same_expert = __match_any_sync(kFullWarpMask, expert);
      const int before = expert >= 0 && slot > first ? counts[expert] : 0;
      __syncwarp();
      if (expert >= 0) {
        counts[expert] = before + __popc(same_expert);
        routes.places[slot].row = before + __popc(same_expert & ((1u << lane) - 1));
      }
    }
  }
}

// sum_chunks replaces each chunk's counts with those of the chunks before it, and gives the totals to every intra-node
// rank.
DEVICE void sum_chunks(const Routes& routes) {
  constexpr int kInFlight = 16;
  for (int expert = threadIdx.x; expert < routes.experts; expert += kThreads) {
    int total = 0;
    for (int first = 0; first < routes.chunks(); first += kInFlight) {
      int* counts = routes.chunk_counts + int64_t(first) * routes.experts + expert;
      const int left = routes.chunks() - first;
      int loaded[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        loaded[i] = i < left ? counts[i * routes.experts] : 0;
      }
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        if (i < left) {
          counts[i * routes.experts] = total;
        }
        total += loaded[i];
      }
    }
#pragma unroll 1
    for (int peer = 0; peer < routes.ranks; peer++) {
      if (!routes.is_inter_node(peer)) {
        routes.counts[routes.shift_to(peer) / int(sizeof(int)) + routes.rank * routes.experts + expert] = total;
      }
    }
  }
}

// exclusive_scan sets sums[i] to the sum of value(0) to value(i - 1), for i from 0 to count. The whole block must call
// it.
template <typename Value>
DEVICE void exclusive_scan(int* sums, int count, Value value) {
  __shared__ int warp_totals[kThreads / kWarpSize];
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  int total = 0;
  for (int first = 0; first <= count; first += kThreads) {
    const int i = first + threadIdx.x;
    const int own = i < count ? value(i) : 0;
    const int in_warp = warp_prefix_sum(own);
    if (lane == kWarpSize - 1) {
      warp_totals[warp] = in_warp;
    }
    __syncthreads();
    const int earlier_warps = warp_reduce_sum(lane < warp ? warp_totals[lane] : 0);
    if (i <= count) {
      sums[i] = total + earlier_warps + in_warp - own;
    }
    total += warp_reduce_sum(warp_totals[lane]);
    __syncthreads();
  }
}

// lay_out_messages finds the rows that wait to be sent to inter-node ranks, and the segments that come from them.
DEVICE void lay_out_messages(const Routes& routes) {
  const int local = routes.local_experts();
  const auto local_expert = [&](int segment) { return routes.rank * local + segment % local; };
  exclusive_scan(routes.first_rows, routes.experts, [&](int expert) {
    return routes.is_inter_node(expert / local) ? routes.counts[routes.rank * routes.experts + expert] : 0;
  });
  exclusive_scan(routes.segment_starts, routes.experts, [&](int segment) {
    const int sender = segment / local;
    return routes.is_inter_node(sender) ? routes.counts[sender * routes.experts + local_expert(segment)] : 0;
  });
  for (int i = threadIdx.x; i < routes.experts; i += kThreads) {
    routes.first_rows[i] += routes.capacity;
    routes.segment_rows[i] = routes.first_row(i / local, local_expert(i));
  }
}

// lay_out finds where each expert's rows start, from all ranks' counts.
DEVICE void lay_out(const Routes& routes) {
  const int local = routes.local_experts();
  exclusive_scan(routes.starts, routes.experts, [&](int expert) { return routes.rows_from(routes.ranks, expert); });
  if (routes.segment_starts) {
    lay_out_messages(routes);
  }
  for (int expert = threadIdx.x; expert < routes.experts; expert += kThreads) {
    if (!routes.is_inter_node(expert / local)) {
      routes.first_rows[expert] = routes.first_row(routes.rank, expert);
    }
    if (expert >= local) {
      continue;
    }
    const int* starts = routes.starts + routes.rank * local;
    const int end = starts[expert + 1] - starts[0];
    routes.offsets[expert] = min(end, routes.capacity);
    if (end > routes.capacity && expert == local - 1) {
      *routes.overflow = static_cast<unsigned long long>(end) << 32 | expert;
    }
  }
}

// place_slots gives each slot its row, and the row its routing weight. A row for which there is no room is dropped, and
// its rank reports that.
DEVICE void place_slots(const Routes& routes) {
  for (int64_t thread = global_thread_id(); thread < routes.slots; thread += grid_thread_count()) {
    const int slot = thread;
    const int expert = routes.expert_of(slot);
    Place place = {0, -1};
    if (expert >= 0) {
      const int owner = expert / routes.local_experts();
      const int in_earlier_chunks = routes.chunk_counts[int64_t(slot / routes.chunk_slots) * routes.experts + expert];
      const int64_t row = routes.first_rows[expert] + in_earlier_chunks + routes.places[slot].row;
      if (routes.is_inter_node(owner)) {
        place = {0, row};
      } else if (row < routes.capacity) {
        place = {routes.shift_to(owner), row};
      }
    }
    routes.places[slot] = place;
    if (place.row < 0) {
      continue;
    }
    routes.row_weights[place.shift / int(sizeof(float)) + place.row] = routes.weights[slot];
    if (routes.token_of_row) {
      routes.token_of_row[place.row] = slot / routes.top_k;
    }
  }
}

// A Step is a part of the sort. layer_routes.go has the same numbers.
enum Step { kCount, kSum, kLayOut, kPlace };

// route runs the steps from `first` to `last`. It needs a grid of one block, unless it runs only kCount or only kPlace.
KERNEL __launch_bounds__(kThreads) route(const Routes routes, int first, int last) {
  follow_previous_kernel();
#pragma unroll 1
  for (int step = first; step <= last; step++) {
    if (step == kCount) {
      count_chunks(routes);
    } else if (step == kSum) {
      sum_chunks(routes);
    } else if (step == kLayOut) {
      lay_out(routes);
    } else {
      place_slots(routes);
    }
    __syncthreads();
  }
}

// move_rows moves the rows that came from inter-node ranks, from row `first` of an array on, to their experts' rows. With
// `back` it does the reverse. A warp takes a row, which is whole words.
KERNEL __launch_bounds__(256) move_rows(const Routes routes, char* array, int row_bytes, int first, int back) {
  follow_previous_kernel();
  const int received = routes.segment_starts[routes.experts];
  for (int i = global_thread_id() / kWarpSize; i < received; i += grid_thread_count() / kWarpSize) {
    // The row's segment is the last that starts at or before it.
    int segment = 0;
    for (int step = 1 << (31 - __clz(routes.experts)); step > 0; step /= 2) {
      if (segment + step < routes.experts && routes.segment_starts[segment + step] <= i) {
        segment += step;
      }
    }
    const int64_t row = routes.segment_rows[segment] + i - routes.segment_starts[segment];
    if (row >= routes.capacity) {
      continue;
    }
    char* in_message = array + int64_t(first + i) * row_bytes;
    char* in_expert = array + row * row_bytes;
    const auto copy = [&](auto unit) {
      using Unit = decltype(unit);
      const Unit* from = reinterpret_cast<const Unit*>(back ? in_expert : in_message);
      Unit* to = reinterpret_cast<Unit*>(back ? in_message : in_expert);
      for (int at = threadIdx.x % kWarpSize; at < row_bytes / int(sizeof(Unit)); at += kWarpSize) {
        to[at] = from[at];
      }
    };
    if (row_bytes % sizeof(uint4) == 0) {
      copy(uint4{});
    } else {
      copy(uint32_t{});
    }
  }
}
