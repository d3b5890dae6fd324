// Where the rows of an MoE layer go. A slot is one of a token's top_k choices of expert.
//
// A rank keeps the rows of all its experts together, ordered by expert, then by the rank that sent them, then by token.
// Every rank lays its memory out alike, so a peer's row is at a constant distance from the same row here. Rows for
// inter-node ranks wait after the experts' rows, in the same arrays, until the host sends them.
#pragma once

#include "rows.cuh"

// A Place is where a slot's row is: `shift` bytes from that row of this rank's arrays. The row is negative if the slot
// has no expert.
struct alignas(16) Place {
  int64_t shift, row;
};

// Routes mirrors routesArgument in layer_routes.go.
struct Routes {
  // The inputs have an entry for each slot.
  const int* indices;
  const float* weights;
  // rank_memory has the address of each rank's memory, or null for an inter-node rank. With one rank it is null itself.
  char* const* rank_memory;
  // overflow is State::overflow of moe/arguments.cuh, or null with one rank.
  unsigned long long* overflow;

  // Slots are counted in chunks. chunk_counts is [chunk][expert], and `counts` is [rank][expert].
  int *chunk_counts, *counts;
  // `starts` sums the rows of all earlier experts, and has one entry more than there are experts.
  int* starts;
  // first_rows has, for each expert, the row that this rank's first goes to.
  int* first_rows;
  // A segment is the rows that one inter-node rank sends to one local expert. These two are [rank][local expert], and
  // say where it starts among the rows received, and among the experts' rows.
  int *segment_starts, *segment_rows;

  // `offsets` has the end of each local expert's rows. token_of_row is null with several ranks.
  Place* places;
  int *offsets, *token_of_row;
  float* row_weights;

  int rank, ranks, experts, top_k;
  int slots, chunk_slots;
  // `capacity` is the room for the experts' rows.
  int capacity;

  DEVICE int local_experts() const { return experts / ranks; }
  DEVICE int chunks() const { return (slots + chunk_slots - 1) / chunk_slots; }
  DEVICE bool is_inter_node(int peer) const { return rank_memory && !rank_memory[peer]; }
  DEVICE int64_t shift_to(int peer) const { return rank_memory ? rank_memory[peer] - rank_memory[rank] : 0; }

  // expert_of returns a slot's expert, or -1.
  DEVICE int expert_of(int slot) const {
    const int expert = slot < slots ? indices[slot] : -1;
    return expert >= 0 && expert < experts ? expert : -1;
  }

  // rows_from counts the rows that the first so many ranks send to an expert.
  DEVICE int rows_from(int senders, int expert) const {
    int rows = 0;
    for (int sender = 0; sender < senders; sender++) {
      rows += counts[sender * experts + expert];
    }
    return rows;
  }

  // first_row returns the row, on an expert's rank, of the first that `sender` sends to it.
  DEVICE int first_row(int sender, int expert) const {
    return starts[expert] - starts[expert - expert % local_experts()] + rows_from(sender, expert);
  }
};
static_assert(sizeof(Routes) == 144);
