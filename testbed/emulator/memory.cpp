// Device and pinned memory. Each allocation is a memfd, so that other processes can map it, and lies between guard
// pages.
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

struct IpcHandle {
  pid_t process;
  int file, gpu;
  size_t bytes;
};

constexpr size_t kAlignment = 256;
constexpr size_t kPage = 4096;
constexpr size_t kGuard = 1 << 20;
static std::map<CUdeviceptr, Allocation> allocations;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
static char* host_pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

// find_allocation returns the allocation that contains all of a range, or null.
static const Allocation* find_allocation(CUdeviceptr address, size_t bytes = 1) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) {
    return nullptr;
  }
  --found;
  const bool contains = address + bytes <= found->first + found->second.bytes;
  return contains ? &found->second : nullptr;
}

void require_mapped(CUdeviceptr address, size_t bytes) {
  require(bytes == 0 || find_allocation(address, bytes), CUDA_ERROR_INVALID_VALUE,
          "the bytes are not within one allocation");
}

bool reachable(CUcontext context, CUdeviceptr address) {
  const Allocation* allocation = find_allocation(address);
  const bool on_host = !allocation || allocation->kind >= Kind::kPinned;
  return on_host || allocation->context == context || context->peers.contains(allocation->context);
}

// map_allocation maps an allocation so that it ends as close to the guard pages as its alignment allows.
static CUdeviceptr map_allocation(const Allocation& allocation) {
  const size_t span = round_up(allocation.bytes, kPage);
  void* const reserved = mmap(nullptr, span + 2 * kGuard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* const pages = static_cast<char*>(reserved) + kGuard;
  const bool mapped =
      mmap(pages, span, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, allocation.file, 0) == pages;
  require(mapped, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  const CUdeviceptr address = CUdeviceptr(pages + span - round_up(allocation.bytes, kAlignment));
  allocations.emplace(address, allocation);
  return address;
}

static CUdeviceptr allocate(Kind kind, size_t bytes) {
  forbid_in_capture();
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  const int file = memfd_create("emulated", MFD_CLOEXEC);
  require(ftruncate(file, round_up(bytes, kPage)) == 0, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of files");
  const CUdeviceptr address = map_allocation({kind, current_context, bytes, file});
  memset(host_pointer(address), uint8_t(emulator::kPoison), round_up(bytes, kAlignment));
  return address;
}

static void unmap(CUdeviceptr address) {
  const Allocation allocation = allocations.extract(address).mapped();
  if (allocation.kind == Kind::kRegistered) {
    return;
  }
  if (allocation.kind == Kind::kDevice) {
    allocation.context->allocated -= allocation.bytes;
  }
  // An overrun into the alignment padding ends the process, because most callers ignore the status of a free.
  char* const padding = host_pointer(address + allocation.bytes);
  char* const padding_end = host_pointer(address + round_up(allocation.bytes, kAlignment));
  const bool overrun = std::any_of(padding, padding_end, [](char byte) { return byte != char(emulator::kPoison); });
  if (overrun) {
    fprintf(stderr, "emulator: something wrote just past an allocation of %zu bytes\n", allocation.bytes);
    _exit(1);
  }
  munmap(host_pointer(address / kPage * kPage - kGuard), round_up(allocation.bytes, kPage) + 2 * kGuard);
  close(allocation.file);
}

static CUresult release(Kind kind, CUdeviceptr address) {
  return context_call([&] {
    forbid_in_capture();
    synchronize(current_context);
    require(allocations.contains(address) && allocations[address].kind == kind, CUDA_ERROR_INVALID_VALUE,
            "no such allocation");
    unmap(address);
  });
}

void free_all(CUcontext context) {
  for (const auto& [address, allocation] : std::map(allocations)) {
    if (allocation.context == context) {
      unmap(address);
    }
  }
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  size_t free = 0;
  size_t total;
  cuMemGetInfo(&free, &total);
  return context_call([&] {
    require(bytes <= free, CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    *address = allocate(Kind::kDevice, bytes);
    current_context->allocated += bytes;
  });
}

CUresult cuMemHostRegister(void* address, size_t bytes, unsigned) {
  return context_call([&] {
    require(!find_allocation(CUdeviceptr(address)), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
            "the memory is already registered");
    allocations[CUdeviceptr(address)] = {Kind::kRegistered, current_context, bytes};
  });
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) {
  return context_call([&] { *address = host_pointer(allocate(Kind::kPinned, bytes)); });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pinned, unsigned) {
  return context_call([&] {
    *address = CUdeviceptr(pinned);
    require_mapped(*address, 1);
  });
}

CUresult cuMemFree(CUdeviceptr address) { return release(Kind::kDevice, address); }
CUresult cuMemFreeHost(void* address) { return release(Kind::kPinned, CUdeviceptr(address)); }
CUresult cuMemHostUnregister(void* address) { return release(Kind::kRegistered, CUdeviceptr(address)); }
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return release(Kind::kImported, address); }

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return context_call([&] {
    const Allocation* allocation = find_allocation(address);
    require(allocation && allocation->kind == Kind::kDevice, CUDA_ERROR_INVALID_VALUE,
            "only device memory can be exported");
    const IpcHandle exported = {getpid(), allocation->file, allocation->context->gpu, allocation->bytes};
    *handle = {};
    memcpy(handle, &exported, sizeof exported);
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return context_call([&] {
    IpcHandle from;
    memcpy(&from, &handle, sizeof from);
    require(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUDA_ERROR_INVALID_VALUE, "the flags must enable peer access");
    require(from.process != getpid(), CUDA_ERROR_INVALID_CONTEXT, "a process cannot open its own handle");
    require(is_visible(from.gpu), CUDA_ERROR_INVALID_DEVICE,
            "the handle's GPU is hidden from this process, as by a cgroup");
    require(from.gpu == current_context->gpu || peer_link() >= kPCIe, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
            "these GPUs are not peers");
    const std::string path = "/proc/" + std::to_string(from.process) + "/fd/" + std::to_string(from.file);
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    require(file >= 0, CUDA_ERROR_INVALID_HANDLE, "the handle's memory is gone");
    *address = map_allocation({Kind::kImported, current_context, from.bytes, file});
  });
}

// copy implements every one-dimensional memcpy. As in CUDA, a pageable source is staged before the call returns, but
// may not have reached the GPU by then. A copy to pageable memory is synchronous.
static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream, bool from_host, bool to_host,
                     bool synchronous) {
  return context_call([&] {
    const bool staged = from_host && !find_allocation(from);
    const bool pageable = to_host && !find_allocation(to);
    require_mapped(from, staged ? 0 : bytes);
    require_mapped(to, pageable ? 0 : bytes);
    if (synchronous) {
      forbid_in_capture();
      enqueue(resolve(stream), [] {});
      synchronize(resolve(stream));
    }
    if (staged) {
      return submit(stream, [to, staging = std::string(host_pointer(from), bytes)] {
        staging.copy(host_pointer(to), staging.size());
      });
    }
    submit(stream, [=] { memmove(host_pointer(to), host_pointer(from), bytes); });
    if (synchronous || pageable) {
      synchronize(resolve(stream));
    }
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t n) {
  return copy(to, CUdeviceptr(from), n, nullptr, true, false, true);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t n) {
  return copy(CUdeviceptr(to), from, n, nullptr, false, true, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t n, CUstream s) {
  return copy(to, CUdeviceptr(from), n, s, true, false, false);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t n, CUstream s) {
  return copy(CUdeviceptr(to), from, n, s, false, true, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
  return copy(to, from, n, s, false, false, false);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t n, CUstream s) {
  return copy(to, from, n, s, true, true, false);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t n) { return cuMemcpyDtoDAsync(to, from, n, nullptr); }
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t n, CUstream s) {
  return cuMemcpyDtoDAsync(to, from, n, s);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* params) {
  return context_call([&] {
    require(params->srcMemoryType == CU_MEMORYTYPE_DEVICE && params->dstMemoryType == CU_MEMORYTYPE_HOST,
            CUDA_ERROR_NOT_SUPPORTED, "the emulator only reads in 2D");
    forbid_in_capture();
    enqueue(current_context->legacy, [] {});
    synchronize(current_context->legacy);
    for (size_t y = 0; y < params->Height; y++) {
      const CUdeviceptr from = params->srcDevice + (params->srcY + y) * params->srcPitch + params->srcXInBytes;
      require_mapped(from, params->WidthInBytes);
      memcpy(static_cast<char*>(params->dstHost) + (params->dstY + y) * params->dstPitch + params->dstXInBytes,
             host_pointer(from), params->WidthInBytes);
    }
  });
}

template <typename T>
static CUresult fill(CUdeviceptr to, T value, size_t count, CUstream stream) {
  return context_call([&] {
    require_mapped(to, count * sizeof(T));
    submit(stream, [=] { std::fill_n(reinterpret_cast<T*>(to), count, value); });
  });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t n) { return fill(to, value, n, nullptr); }
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t n) { return fill(to, value, n, nullptr); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t n, CUstream s) { return fill(to, value, n, s); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t n, CUstream s) { return fill(to, value, n, s); }
