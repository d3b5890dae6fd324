// Runs blocks. A block's threads are fibres of one OS thread, and each runs until it has to wait for another,
// so a missing barrier shows at once. Odd blocks run theirs backwards, for the races that go the other way.
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

// switch_stack saves the registers that x86-64 calls preserve, and resumes another stack.
extern "C" [[gnu::visibility("hidden")]] void switch_stack(void** save, void* resume);
asm(R"(.pushsection .text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi); mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax; jmp *%rax
.popsection)");

namespace {

enum State { kReady, kInWarp, kAtBarrier, kDone };

struct Fibre {
  void* stack;
  uint3 index;
  State state = kReady;
  unsigned group = 0;   // the mask of an exchange, or the id of a barrier
  unsigned source = 0;  // the lane to read, or the threads that a barrier waits for
  uint64_t given = 0;
  emulator::Exchanged got = {};
};

constexpr size_t kStackBytes = (64 << 10) + 192;  // the odd part spreads the stacks over the cache's sets
struct Memory {
  alignas(1024) char shared[kSharedPerSM];
  alignas(16) char stacks[kThreadsPerSM][kStackBytes];
};
std::vector<Memory*> spare;

struct Block {
  const Launch& launch;
  unsigned sm;
  Memory* memory = nullptr;
  std::vector<Fibre> fibres = {};
  Fibre* running = nullptr;
  void* scheduler = nullptr;
  unsigned polls = 0;
};
__thread Block* block;

bool failed() { return block->launch.function.context->fault; }

emulator::Exchanged suspend(State state, unsigned group = 0, unsigned source = 0, uint64_t given = 0) {
  Fibre& self = *block->running;
  self.state = state, self.group = group, self.source = source, self.given = given;
  switch_stack(&self.stack, block->scheduler);
  return self.got;
}

void fibre_main() {
  block->launch.function.kernel->run(const_cast<void**>(block->launch.arguments.data()));
  suspend(kDone);
}

void report(CUresult status, const char* why) {
  char* text;
  if (asprintf(&text, "%s in %s, block %u,%u, thread %u,%u", why, block->launch.function.kernel->name, blockIdx.x, blockIdx.y, threadIdx.x, threadIdx.y) < 0) abort();
  call([&] {
    if (!failed()) reasons[status] = text, block->launch.function.context->fault = status;
  });
}

// finish_exchanges frees each group of a warp's lanes that is complete.
bool finish_exchanges(Fibre* warp, unsigned lanes) {
  bool freed = false;
  for (unsigned first = 0; first < lanes; first++) {
    if (warp[first].state != kInWarp) continue;
    const unsigned mask = warp[first].group;
    unsigned here = 0, missing = 0, ballot = 0;
    for (unsigned i = 0; i < lanes; i++) {
      if (!(mask >> i & 1) || warp[i].state == kDone) continue;
      (warp[i].state == kInWarp && warp[i].group == mask ? here : missing) |= 1u << i;
      ballot |= unsigned(warp[i].given != 0) << i;
    }
    for (unsigned i = 0; i < lanes && !missing; i++) {
      if (!(here >> i & 1)) continue;
      warp[i].got = {here >> warp[i].source & 1 ? warp[warp[i].source].given : emulator::kGarbage, ballot};
      warp[i].state = kReady, freed = true;
    }
  }
  return freed;
}

// finish_barriers frees the threads of each barrier that is complete, and returns how many have not returned.
unsigned finish_barriers() {
  unsigned alive = 0, arrived[16] = {}, votes[16] = {};
  for (const Fibre& f : block->fibres) {
    alive += f.state != kDone;
    if (f.state == kAtBarrier) arrived[f.group]++, votes[f.group] += f.given;
  }
  bool stuck = alive > 0;
  for (Fibre& f : block->fibres) {
    if (f.state == kAtBarrier && arrived[f.group] >= (f.source ? f.source : alive)) f.state = kReady, f.got.value = votes[f.group];
    stuck &= f.state != kReady;
  }
  if (stuck) report(CUDA_ERROR_LAUNCH_FAILED, "threads wait for each other for ever");
  return alive;
}

// A warp gets well ahead of the rest, but not for ever, since it may be spinning.
void run_warp(Fibre* warp, unsigned lanes, bool backwards) {
  for (unsigned turn = 0, polls = block->polls; turn < 64; turn++) {
    for (unsigned i = 0; i < lanes; i++) {
      Fibre& f = warp[backwards ? lanes - 1 - i : i];
      if (f.state == kReady) threadIdx = f.index, block->running = &f, switch_stack(&block->scheduler, f.stack);
    }
    block->running = nullptr;
    if (!finish_exchanges(warp, lanes) || block->polls != polls) return;
  }
}

void run_block(bool backwards) {
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z, warps = (threads + 31) / 32;
  memset(block->memory->shared, uint8_t(emulator::kGarbage), block->launch.shared_bytes);
  block->fibres.clear();
  for (unsigned t = 0; t < threads; t++) {
    void** const top = reinterpret_cast<void**>(std::end(block->memory->stacks[t]));
    top[-2] = reinterpret_cast<void*>(fibre_main);  // above six registers, and aligned as after a call
    block->fibres.push_back({top - 8, {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y}});
  }
  unsigned spins = 0;
  do {
    block->polls = 0;
    for (unsigned w = 0; w < warps; w++) {
      const unsigned first = 32 * (backwards ? warps - 1 - w : w);
      run_warp(&block->fibres[first], std::min(32u, threads - first), backwards);
    }
    if (block->polls && ++spins % 32 == 0) usleep(20);
  } while (finish_barriers() && !failed());
}

struct sigaction go_handlers[NSIG];

// The alignment sanitiser's trap is an illegal instruction.
void on_signal(int signal, siginfo_t* info, void* context) {
  if (!block || !block->running) return go_handlers[signal].sa_sigaction(signal, info, context);
  if (signal == SIGFPE) emulator::fault(CUDA_ERROR_LAUNCH_FAILED, "integer division by zero");
  if (signal == SIGILL) emulator::fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access");
  emulator::fault(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal access");
}

[[gnu::constructor]] void catch_faults() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int signal : {SIGSEGV, SIGILL, SIGFPE}) sigaction(signal, &action, &go_handlers[signal]);
}

}  // namespace

void run_blocks(const Launch& launch, unsigned sm, std::atomic<uint64_t>& next) {
  Block own = {launch, sm};
  call([&] {
    if (spare.empty()) spare.push_back(new Memory);
    own.memory = spare.back(), spare.pop_back();
  });
  block = &own, blockDim = launch.block, gridDim = launch.grid;
  for (uint64_t i; (i = next++) < uint64_t(gridDim.x) * gridDim.y * gridDim.z && !failed();) {
    blockIdx = {unsigned(i % gridDim.x), unsigned(i / gridDim.x % gridDim.y), unsigned(i / gridDim.x / gridDim.y)};
    run_block(i % 2);
  }
  block = nullptr;
  call([&] { spare.push_back(own.memory); });
}

emulator::Exchanged emulator::exchange(unsigned mask, uint64_t value, unsigned source_lane) {
  if (!(mask >> lane() & 1)) fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a lane is not in its own mask");
  return suspend(kInWarp, mask, source_lane, value);
}

int emulator::barrier(int id, int threads, bool vote) { return suspend(kAtBarrier, id % 16, threads, vote).value; }
void emulator::poll() { block->polls++, suspend(kReady); }
void emulator::fault(CUresult status, const char* why) { report(status, why), suspend(kDone), abort(); }
unsigned emulator::lane() { return (block->running - block->fibres.data()) % 32; }
unsigned emulator::sm() { return block->sm; }
void* emulator::dynamic_shared() { return block->memory->shared; }
uint64_t emulator::nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }
