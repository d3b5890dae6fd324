// Device and pinned memory. An allocation is a file in memory, so that other processes can map it, between guard pages.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "driver.h"

enum class Kind { kDevice, kImported, kPinned, kRegistered };

struct Allocation {
  Kind kind;
  CUcontext context;
  size_t bytes;
  int file = -1;
};

struct Exported {
  pid_t process;
  int file, card;
  size_t bytes;
};

constexpr size_t kAlignment = 256, kPage = 4096, kGuard = 1 << 20;
static std::map<CUdeviceptr, Allocation> allocations;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
static char* host(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

static const Allocation* holding(CUdeviceptr address, size_t bytes = 1) {
  auto found = allocations.upper_bound(address);
  return found-- != allocations.begin() && address + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

void require_mapped(CUdeviceptr address, size_t bytes) {
  require(bytes == 0 || holding(address, bytes), CUDA_ERROR_INVALID_VALUE, "the bytes are not within one allocation");
}

bool reachable(CUcontext context, CUdeviceptr address) {
  const Allocation* a = holding(address);
  return !a || a->kind >= Kind::kPinned || a->context == context || context->peers.contains(a->context);
}

// The allocation ends as near to the guard as its alignment lets it.
static CUdeviceptr map(const Allocation& a) {
  const size_t span = round_up(a.bytes, kPage);
  char* const pages = static_cast<char*>(mmap(nullptr, span + 2 * kGuard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + kGuard;
  const bool mapped = mmap(pages, span, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, a.file, 0) == pages;
  require(mapped, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  return allocations.emplace(CUdeviceptr(pages + span - round_up(a.bytes, kAlignment)), a).first->first;
}

static CUdeviceptr allocate(Kind kind, size_t bytes) {
  forbid_in_capture();
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  const int file = memfd_create("emulated", MFD_CLOEXEC);
  require(ftruncate(file, round_up(bytes, kPage)) == 0, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of files");
  const CUdeviceptr address = map({kind, current, bytes, file});
  memset(host(address), uint8_t(emulator::kGarbage), round_up(bytes, kAlignment));
  return address;
}

static void unmap(CUdeviceptr address) {
  const Allocation a = allocations.extract(address).mapped();
  if (a.kind == Kind::kRegistered) return;
  if (a.kind == Kind::kDevice) a.context->allocated -= a.bytes;
  // Most callers drop the status of a free, so this could not be one.
  if (std::any_of(host(address + a.bytes), host(address + round_up(a.bytes, kAlignment)), [](char c) { return c != char(emulator::kGarbage); })) {
    fprintf(stderr, "emulator: something wrote just past an allocation of %zu bytes\n", a.bytes), _exit(1);
  }
  munmap(host(address / kPage * kPage - kGuard), round_up(a.bytes, kPage) + 2 * kGuard);
  close(a.file);
}

static CUresult release(Kind kind, CUdeviceptr address) {
  return in_context([&] {
    forbid_in_capture(), drain(current);
    require(allocations.contains(address) && allocations[address].kind == kind, CUDA_ERROR_INVALID_VALUE, "no such allocation");
    unmap(address);
  });
}

void free_all(CUcontext context) {
  for (const auto& [address, a] : std::map(allocations)) {
    if (a.context == context) unmap(address);
  }
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  size_t free = 0, total;
  cuMemGetInfo(&free, &total);
  return in_context([&] {
    require(bytes <= free, CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    *address = allocate(Kind::kDevice, bytes), current->allocated += bytes;
  });
}

CUresult cuMemHostRegister(void* address, size_t bytes, unsigned) {
  return in_context([&] {
    require(!holding(CUdeviceptr(address)), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is already registered");
    allocations[CUdeviceptr(address)] = {Kind::kRegistered, current, bytes};
  });
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) { return in_context([&] { *address = host(allocate(Kind::kPinned, bytes)); }); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pinned, unsigned) { return in_context([&] { require_mapped(*address = CUdeviceptr(pinned), 1); }); }
CUresult cuMemFree(CUdeviceptr address) { return release(Kind::kDevice, address); }
CUresult cuMemFreeHost(void* address) { return release(Kind::kPinned, CUdeviceptr(address)); }
CUresult cuMemHostUnregister(void* address) { return release(Kind::kRegistered, CUdeviceptr(address)); }
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return release(Kind::kImported, address); }

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return in_context([&] {
    const Allocation* a = holding(address);
    require(a && a->kind == Kind::kDevice, CUDA_ERROR_INVALID_VALUE, "only device memory can be exported");
    const Exported exported = {getpid(), a->file, a->context->card, a->bytes};
    memcpy(&(*handle = {}), &exported, sizeof exported);
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return in_context([&] {
    Exported from;
    memcpy(&from, &handle, sizeof from);
    require(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUDA_ERROR_INVALID_VALUE, "the flags must enable peer access");
    require(from.process != getpid(), CUDA_ERROR_INVALID_CONTEXT, "a process cannot open its own handle");
    require(is_visible(from.card), CUDA_ERROR_INVALID_DEVICE, "the handle's card is hidden from this process, as by a cgroup");
    require(from.card == current->card || links() >= kPCIe, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "these cards are not peers");
    const int file = open(("/proc/" + std::to_string(from.process) + "/fd/" + std::to_string(from.file)).c_str(), O_RDWR | O_CLOEXEC);
    require(file >= 0, CUDA_ERROR_INVALID_HANDLE, "the handle's memory is gone");
    *address = map({Kind::kImported, current, from.bytes, file});
  });
}

// Pageable memory is read before the call returns, but may not have reached the card by then. Writing it waits.
static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream, bool from_host, bool to_host, bool waits) {
  return in_context([&] {
    const bool staged = from_host && !holding(from), pageable = to_host && !holding(to);
    require_mapped(from, staged ? 0 : bytes), require_mapped(to, pageable ? 0 : bytes);
    if (waits) forbid_in_capture(), enqueue(resolve(stream), [] {}), drain(resolve(stream));
    if (staged) return submit(stream, [to, held = std::string(host(from), bytes)] { held.copy(host(to), held.size()); });
    submit(stream, [=] { memmove(host(to), host(from), bytes); });
    if (waits || pageable) drain(resolve(stream));
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t n) { return copy(to, CUdeviceptr(from), n, nullptr, true, false, true); }
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t n) { return copy(CUdeviceptr(to), from, n, nullptr, false, true, true); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t n, CUstream s) { return copy(to, CUdeviceptr(from), n, s, true, false, false); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t n, CUstream s) { return copy(CUdeviceptr(to), from, n, s, false, true, false); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) { return copy(to, from, n, s, false, false, false); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) { return copy(to, from, n, s, true, true, false); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t n) { return cuMemcpyDtoDAsync(to, from, n, nullptr); }
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t n, CUstream s) { return cuMemcpyDtoDAsync(to, from, n, s); }

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* c) {
  return in_context([&] {
    require(c->srcMemoryType == CU_MEMORYTYPE_DEVICE && c->dstMemoryType == CU_MEMORYTYPE_HOST, CUDA_ERROR_NOT_SUPPORTED, "the emulator only reads in 2D");
    forbid_in_capture(), enqueue(current->legacy, [] {}), drain(current->legacy);
    for (size_t y = 0; y < c->Height; y++) {
      const CUdeviceptr from = c->srcDevice + (c->srcY + y) * c->srcPitch + c->srcXInBytes;
      require_mapped(from, c->WidthInBytes);
      memcpy(static_cast<char*>(c->dstHost) + (c->dstY + y) * c->dstPitch + c->dstXInBytes, host(from), c->WidthInBytes);
    }
  });
}

template <typename T>
static CUresult fill(CUdeviceptr to, T value, size_t count, CUstream stream) {
  return in_context([&] {
    require_mapped(to, count * sizeof(T));
    submit(stream, [=] { std::fill_n(reinterpret_cast<T*>(to), count, value); });
  });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t n) { return fill(to, value, n, nullptr); }
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t n) { return fill(to, value, n, nullptr); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t n, CUstream s) { return fill(to, value, n, s); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t n, CUstream s) { return fill(to, value, n, s); }
