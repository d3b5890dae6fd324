// NCCL. A message is a file, which its receiver removes, so ranks may be in any processes.
#include <cuda_bf16.h>
#include <signal.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "driver.h"

enum Result { kSuccess, kCudaError, kInvalidArgument = 4, kInvalidUsage, kRemoteError };

struct UniqueId {
  char name[128];
};

struct Member {
  pid_t process;
  int card;
  size_t host;
};

struct Communicator {
  std::string name;
  int rank;
  CUcontext context;
  std::vector<Member> members;
  std::map<std::pair<bool, int>, uint64_t> counts = {};
  std::atomic<Result> error = kSuccess;
};

struct Message {
  Communicator* communicator;
  bool sent;
  int peer;
  const void* data;
  size_t bytes;
};

// A Batch is what one group does on one stream, or on the host. Its messages all move at once.
struct Batch {
  std::vector<Message> messages;
  std::vector<Work> afterwards;
};

static thread_local int group_depth;
static thread_local std::map<CUstream, Batch> on_streams;
static thread_local Batch on_host;
static std::atomic<const char*> last_error = "";

static Result refuse(Result result, const char* why) { return last_error = why, result; }

static bool await_file(const Message& m, const std::string& file, bool exists) {
  Communicator& c = *m.communicator;
  for (; !c.error && !c.context->fault; usleep(100)) {
    const bool gone = c.members[m.peer].process && kill(c.members[m.peer].process, 0) != 0;
    if (std::filesystem::exists(file) == exists) return true;
    if (gone) c.error = refuse(kRemoteError, "a peer has exited");
  }
  return false;
}

static std::string next_file(const Message& m) {
  std::lock_guard held(driver_lock);
  Communicator& c = *m.communicator;
  const int from = m.sent ? c.rank : m.peer, to = m.sent ? m.peer : c.rank;
  return c.name + "-" + std::to_string(from) + "-" + std::to_string(to) + "-" + std::to_string(c.counts[{m.sent, m.peer}]++);
}

// A send ends only when it has been received, as a large one does in NCCL.
static bool deliver(const Batch& batch) {
  std::map<const Message*, std::string> sends, receives;
  for (const Message& m : batch.messages) (m.sent ? sends : receives)[&m] = next_file(m);
  for (const auto& [m, file] : sends) {
    std::ofstream(file + ".part").write(static_cast<const char*>(m->data), m->bytes);
    std::filesystem::rename(file + ".part", file);
  }
  for (const auto& [m, file] : receives) {
    if (!await_file(*m, file, true)) return false;
    if (std::filesystem::file_size(file) != m->bytes) return m->communicator->error = refuse(kInvalidUsage, "a send and its receive differ in size"), false;
    std::ifstream(file).read(static_cast<char*>(const_cast<void*>(m->data)), m->bytes);
    std::filesystem::remove(file);
  }
  for (const auto& [m, file] : sends) {
    if (!await_file(*m, file, false)) return false;
  }
  for (const Work& work : batch.afterwards) work();
  return true;
}

static Result flush() {
  if (group_depth > 0) return kSuccess;
  const Batch meeting = std::exchange(on_host, {});
  deliver(meeting);
  for (const Message& m : meeting.messages) {
    if (m.communicator->error) return m.communicator->error;
  }
  for (const auto& [stream, batch] : std::exchange(on_streams, {})) {
    const CUcontext context = batch.messages[0].communicator->context;
    // After an error NCCL's kernels never end, and only ncclCommGetAsyncError tells.
    const Work work = [=, batch = batch] {
      for (const bool delivered = deliver(batch); !delivered && !context->fault;) usleep(1000);
    };
    if (call([&, stream = stream] { submit(stream, work); })) return refuse(kCudaError, "the stream cannot be used");
  }
  return kSuccess;
}

// gather brings every rank's bytes to every rank.
static void gather(Batch& batch, Communicator* c, const void* own, void* all, size_t bytes) {
  for (int peer = 0; peer < int(c->members.size()); peer++) {
    batch.messages.push_back({c, true, peer, own, bytes});
    batch.messages.push_back({c, false, peer, static_cast<char*>(all) + peer * bytes, bytes});
  }
}

// reduce takes NCCL's numbers for sum, product, maximum, minimum and mean.
template <typename T, typename Wide = T>
static void reduce(void* out, const void* all, size_t count, size_t ranks, int how) {
  for (size_t i = 0; i < count; i++) {
    Wide a = Wide(static_cast<const T*>(all)[i]);
    for (size_t rank = 1; rank < ranks; rank++) {
      const Wide b = Wide(static_cast<const T*>(all)[rank * count + i]);
      a = how == 1 ? a * b : how == 2 ? std::max(a, b) : how == 3 ? std::min(a, b) : a + b;
    }
    static_cast<T*>(out)[i] = T(how == 4 ? a / Wide(ranks) : a);
  }
}

constexpr size_t kSizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
constexpr decltype(&reduce<float>) kReducers[] = {reduce<int8_t>, reduce<uint8_t>, reduce<int32_t>, reduce<uint32_t>, reduce<int64_t>,
    reduce<uint64_t>, reduce<__half, float>, reduce<float>, reduce<double>, reduce<__nv_bfloat16, float>};

// batch_for is null unless the stream is on the communicator's card, and the buffers are whole.
static Batch* batch_for(Communicator* c, CUstream stream, const void* one, const void* other, size_t bytes) {
  const CUresult status = call([&] {
    stream = stream ? valid(stream) : c->context->legacy;
    require(stream->context == c->context, CUDA_ERROR_INVALID_HANDLE, "the stream is of another card");
    require_mapped(CUdeviceptr(one), bytes), require_mapped(CUdeviceptr(other), bytes);
  });
  return status ? last_error = "the stream is of another card, or a buffer is not within one allocation", nullptr : &on_streams[stream];
}

static Result post(const Message& m, CUstream stream) {
  if (size_t(m.peer) >= m.communicator->members.size()) return refuse(kInvalidArgument, "no such peer");
  Batch* const batch = batch_for(m.communicator, stream, m.data, m.data, m.bytes);
  return batch ? batch->messages.push_back(m), flush() : kInvalidArgument;
}

extern "C" {

Result ncclGetVersion(int* version) { return *version = 22105, kSuccess; }
const char* ncclGetErrorString(Result) { return "emulated NCCL"; }
const char* ncclGetLastError(Communicator*) { return last_error; }
Result ncclCommGetAsyncError(Communicator* c, Result* error) { return *error = c->error, kSuccess; }
Result ncclGroupStart() { return group_depth++, kSuccess; }
Result ncclGroupEnd() { return group_depth ? group_depth--, flush() : refuse(kInvalidUsage, "no group has started"); }
Result ncclSend(const void* from, size_t count, int type, int peer, Communicator* c, CUstream s) { return post({c, true, peer, from, count * kSizes[type]}, s); }
Result ncclRecv(void* to, size_t count, int type, int peer, Communicator* c, CUstream s) { return post({c, false, peer, to, count * kSizes[type]}, s); }

Result ncclGetUniqueId(UniqueId* id) {
  *id = {};
  return snprintf(id->name, sizeof id->name, "nccl-%d-%lu", getpid(), emulator::nanoseconds()), kSuccess;
}

Result ncclCommInitRank(Communicator** result, int ranks, UniqueId id, int rank) {
  if (!current || rank < 0 || rank >= ranks || !id.name[0]) return refuse(kInvalidArgument, "no context, no id or no such rank");
  Communicator* const c = *result = new Communicator{getenv("RIDGELINE_EMULATOR") + std::string("/") + id.name, rank, current, std::vector<Member>(ranks)};
  const char* const host = getenv("NCCL_HOSTID");
  c->members[rank] = {getpid(), current->card, std::hash<std::string>()(host ? host : "")};
  gather(on_host, c, &c->members[rank], c->members.data(), sizeof(Member));
  on_host.afterwards.push_back([c] {
    std::set<std::pair<size_t, int>> cards;
    for (const Member& m : c->members) cards.emplace(m.host, m.card);
    if (cards.size() < c->members.size()) c->error = refuse(kInvalidUsage, "Duplicate GPU detected");
  });
  return flush();
}

Result ncclCommInitAll(Communicator** results, int ranks, const int* devices) {
  UniqueId id;
  const CUcontext before = current;
  ncclGetUniqueId(&id), ncclGroupStart();
  for (int rank = 0; rank < ranks; rank++) {
    if (cuDevicePrimaryCtxRetain(&current, devices[rank])) return refuse(kInvalidArgument, "no such device");
    ncclCommInitRank(&results[rank], ranks, id, rank);
  }
  return current = before, ncclGroupEnd();
}

Result ncclAllReduce(const void* from, void* to, size_t count, int type, int how, Communicator* c, CUstream stream) {
  if (size_t(type) >= std::size(kReducers) || how > 4) return refuse(kInvalidArgument, "the emulator lacks this type or reduction");
  const size_t bytes = count * kSizes[type], ranks = c->members.size();
  Batch* const batch = batch_for(c, stream, from, to, bytes);
  if (!batch) return kInvalidArgument;
  const std::shared_ptr<char[]> all(new char[ranks * bytes]);
  gather(*batch, c, from, all.get(), bytes);
  batch->afterwards.push_back([=] { kReducers[type](to, all.get(), count, ranks, how); });
  return flush();
}

}
