// What a kernel and the driver that runs it know of each other.
#pragma once

#include <cuda.h>
#include <vector_types.h>

#include <cstdint>

#pragma GCC visibility push(default)

[[gnu::tls_model("initial-exec")]] extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

struct Parameter {
  unsigned size;
  bool is_pointer;
};

// A module exports one Kernel for each __global__ function.
struct Kernel {
  const char* name;
  unsigned most_threads;
  void (*run)(void** arguments);
  const Parameter* parameters;  // up to one of size 0
};

struct Exchanged {
  uint64_t value;   // the source lane's
  unsigned ballot;  // the lanes whose value is not 0
};

// exchange waits for the lanes of the mask that have not returned.
Exchanged exchange(unsigned mask, uint64_t value, unsigned source_lane);
// barrier returns how many threads voted. 0 threads means all that have not returned.
int barrier(int id, int threads, bool vote);
// poll lets others run. A spinning thread reaches it through a clock, a sleep, an atomic or a load that bypasses L1.
void poll();
[[noreturn]] void fault(CUresult status, const char* why);

unsigned lane();
unsigned sm();
unsigned sms();
void* dynamic_shared();
uint64_t nanoseconds();

constexpr uint64_t kGarbage = 0xcbcbcbcbcbcbcbcb;  // large, whatever type it is read as

}  // namespace emulator

#pragma GCC visibility pop
