// The cards, and their primary contexts.
#include <algorithm>
#include <sstream>

#include "driver.h"

static std::vector<int> visible;
static std::map<CUdevice, CUcontext> primaries;

static long setting(const char* variable, long otherwise) { return getenv(variable) ? atol(getenv(variable)) : otherwise; }
unsigned emulator::sms() { return setting("RIDGELINE_EMULATOR_SMS", 4); }
Links links() { return Links(setting("RIDGELINE_EMULATOR_PEERS", kNVLink)); }
bool is_visible(int card) { return std::ranges::count(visible, card) > 0; }
static size_t memory_bytes() { return setting("RIDGELINE_EMULATOR_MIB", 2048) << 20; }

CUresult call(const Work& body) try {
  std::lock_guard held(driver_lock);
  return body(), CUDA_SUCCESS;
} catch (Refusal refusal) {
  return refusal.status;
}

CUresult in_context(const Work& body) {
  return call([&] {
    require(live<CUctx_st>.contains(current), CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
    await(current, [] { return true; });
    body();
  });
}

void await(CUcontext context, const std::function<bool()>& done) {
  changed.wait(driver_lock, done);
  if (context->fault) throw Refusal{context->fault};
}

static int card(CUdevice device) {
  require(size_t(device) < visible.size(), CUDA_ERROR_INVALID_DEVICE, "no such device, or no cuInit");
  return visible[device];
}

CUresult cuInit(unsigned) {
  return call([] {
    const int cards = setting("RIDGELINE_EMULATOR_GPUS", 4);
    const char* chosen = getenv("CUDA_VISIBLE_DEVICES");
    visible.clear();
    for (int i = 0; i < cards && !chosen; i++) visible.push_back(i);
    std::istringstream list(chosen ? chosen : "");
    for (int i; list >> i && i >= 0 && i < cards; list.ignore()) visible.push_back(i);
    require(!visible.empty(), CUDA_ERROR_NO_DEVICE, "no device");
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call([&] {
#define IS(name, value) {CU_DEVICE_ATTRIBUTE_##name, value}
    // The clocks are unknown, so that no emulated card is held to a theoretical speed.
    const std::map<CUdevice_attribute, int> known = {
        IS(COMPUTE_CAPABILITY_MAJOR, 7), IS(COMPUTE_CAPABILITY_MINOR, 5), IS(MULTIPROCESSOR_COUNT, emulator::sms()),
        IS(MAX_THREADS_PER_MULTIPROCESSOR, kThreadsPerSM), IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, kSharedPerSM),
        IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kSharedPerSM), IS(L2_CACHE_SIZE, 512 << 10), IS(CLOCK_RATE, 0),
        IS(MEMORY_CLOCK_RATE, 0), IS(GLOBAL_MEMORY_BUS_WIDTH, 256), IS(INTEGRATED, 0)};
    card(device), require(known.contains(attribute), CUDA_ERROR_INVALID_VALUE, "the emulator lacks this attribute");
    *value = known.at(attribute);
  });
}

CUresult cuDriverGetVersion(int* version) { return call([&] { *version = CUDA_VERSION; }); }
CUresult cuGetErrorString(CUresult status, const char** text) { return call([&] { *text = reasons[status]; }); }
CUresult cuDeviceGetCount(int* count) { return call([&] { *count = visible.size(); }); }
CUresult cuDeviceGet(CUdevice* device, int index) { return call([&] { card(index), *device = index; }); }
CUresult cuDeviceGetName(char* name, int room, CUdevice device) { return call([&] { card(device), snprintf(name, room, "Emulated GPU"); }); }
CUresult cuDeviceGetPCIBusId(char* id, int room, CUdevice device) { return call([&] { snprintf(id, room, "EEEE:%02X:00.0", 0xe0 + card(device)); }); }
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) { return call([&] { memset(uuid, 0xe0 + card(device), sizeof *uuid); }); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return call([&] { card(device), *bytes = memory_bytes(); }); }
CUresult cuMemGetInfo(size_t* free, size_t* total) { return in_context([&] { *total = memory_bytes(), *free = *total - current->allocated; }); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call([&] {
    CUcontext& primary = primaries[device];
    if (!primary) primary = adopt(new CUctx_st{card(device)}), primary->legacy = new_stream(primary, true);
    primary->references++, *context = primary;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call([&] {
    if (--valid(primaries[device])->references > 0) return;
    const CUcontext context = std::exchange(primaries[device], nullptr);
    context->fault = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    retire(context);
    for (CUstream stream : std::set(live<CUstream_st>)) {
      if (stream->context == context) retire(stream), changed.wait(driver_lock, [&] { return stream->finished == stream->queued; });
    }
    free_all(context);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) { return call([&] { current = context ? valid(context) : nullptr; }); }
CUresult cuCtxGetCurrent(CUcontext* context) { return call([&] { *context = current; }); }

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  char own[16];
  for (*device = 0; cuDeviceGetPCIBusId(own, sizeof own, *device) == CUDA_SUCCESS; ++*device) {
    if (strcasecmp(own, id) == 0) return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) { return call([&] { *can = card(device) != card(peer) && links() >= kPCIe; }); }

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to) {
  return call([&] {
    require(card(from) != card(to), CUDA_ERROR_INVALID_DEVICE, "a card is not its own peer");
    *value = links() >= (attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED ? kNVLink : kPCIe);
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
  return in_context([&] {
    require(valid(peer) != current && links() >= kPCIe, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "these cards are not peers");
    require(current->peers.insert(peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled");
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return in_context([&] { require(current->peers.erase(peer), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access is not enabled"); });
}
