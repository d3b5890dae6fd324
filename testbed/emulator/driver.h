// The driver's objects, and how a call uses them. One lock guards them all.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "block.h"

using Work = std::function<void()>;
// A Node queues something on a stream: at once, or at each launch of the graph that captured it.
using Node = std::function<void(CUstream)>;

constexpr unsigned kThreadsPerSM = 1024, kBlocksPerSM = 16, kSharedPerSM = 64 << 10, kSharedPerBlock = 48 << 10;

// Over PCIe, peers have no atomics.
enum Links { kNoPeers, kPCIe, kNVLink };
Links links();
bool is_visible(int card);

struct CUctx_st {
  int card;  // whatever CUDA_VISIBLE_DEVICES calls it
  int references = 0;
  CUstream legacy = nullptr;
  std::set<CUcontext> peers = {};
  size_t allocated = 0;
  unsigned resident_threads = 0;
  // A fault ends every kernel of the context, and fails every later call.
  std::atomic<CUresult> fault = CUDA_SUCCESS;
};

struct CUstream_st {
  CUcontext context;
  bool blocking;
  std::deque<Work> queue = {};
  uint64_t queued = 0, finished = 0;
  CUgraph capture = nullptr;
};

struct CUfunc_st {
  CUcontext context;
  void* library;
  const emulator::Kernel* kernel;
  unsigned most_shared = kSharedPerBlock;
};

struct Launch {
  CUfunc_st function;
  uint3 grid, block;
  unsigned shared_bytes;
  std::vector<void*> arguments = {};
  std::vector<std::shared_ptr<void>> copies = {};
};

struct Refusal {
  CUresult status;
};

inline std::mutex driver_lock;
inline auto& changed = *new std::condition_variable_any;  // destroying it at exit would wait for the streams
inline thread_local CUcontext current;
// reasons are what cuGetErrorString says: the latest cause of each status.
inline std::map<CUresult, const char*> reasons;

inline void require(bool met, CUresult status, const char* why) {
  if (!met) reasons[status] = why, throw Refusal{status};
}

// Objects are never deleted, so that queued work may outlive them and a stale handle is never taken for a new one.
template <typename T>
inline std::set<T*> live;
template <typename T>
T* adopt(T* object) { return live<T>.insert(object), object; }
template <typename T>
T* valid(T* handle) { return require(live<T>.contains(handle), CUDA_ERROR_INVALID_HANDLE, "the handle is not a live one"), handle; }
template <typename T>
void retire(T* handle) { live<T>.erase(valid(handle)), changed.notify_all(); }

// call is the body of an entry point, and in_context that of one that needs a sound current context.
CUresult call(const Work& body);
CUresult in_context(const Work& body);
void await(CUcontext context, const std::function<bool()>& done);
std::thread quiet_thread(Work work);

CUstream new_stream(CUcontext context, bool blocking);
CUstream resolve(CUstream stream);
void enqueue(CUstream stream, Work work);
void drain(CUstream stream);
void drain(CUcontext context);
// submit is enqueue, unless the stream is being captured.
void submit(CUstream stream, Work work);
void place(CUstream stream, Node node);
void forbid_in_capture();

// reachable is false for memory of another card that the context has no access to.
bool reachable(CUcontext context, CUdeviceptr address);
void require_mapped(CUdeviceptr address, size_t bytes);
void free_all(CUcontext context);

void run_blocks(const Launch& launch, unsigned sm, std::atomic<uint64_t>& next);
