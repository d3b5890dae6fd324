// NCCL's calls, each of which becomes messages.
#include <cuda_bf16.h>

#include "mail.h"

struct UniqueId {
  char name[128];
};

static thread_local int group_depth;
static thread_local std::map<CUstream, Batch> on_streams;
static thread_local Batch on_host;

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

// gather brings every rank's bytes to every rank. With a stride, each gets other bytes.
static void gather(Batch& batch, Communicator* c, const void* own, void* all, size_t bytes, size_t stride = 0) {
  for (int peer = 0; peer < int(c->members.size()); peer++) {
    batch.messages.push_back({c, true, peer, static_cast<const char*>(own) + peer * stride, bytes});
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

// batch_for is null unless the stream is on the communicator's card, and the buffer is whole.
static Batch* batch_for(Communicator* c, CUstream stream, const void* buffer, size_t bytes) {
  const CUresult status = call([&] {
    stream = stream ? valid(stream) : c->context->legacy;
    require(stream->context == c->context, CUDA_ERROR_INVALID_HANDLE, "the stream is of another card");
    require_mapped(CUdeviceptr(buffer), bytes);
  });
  return status ? last_error = "the stream is of another card, or a buffer is not within one allocation", nullptr : &on_streams[stream];
}

static Result post(const Message& m, CUstream stream) {
  if (size_t(m.peer) >= m.communicator->members.size()) return refuse(kInvalidArgument, "no such peer");
  Batch* const batch = batch_for(m.communicator, stream, m.data, m.bytes);
  return batch ? batch->messages.push_back(m), flush() : kInvalidArgument;
}

// A rank that is to keep no result has a null `to`.
static Result reduction(const void* from, size_t stride, void* to, size_t count, int type, int how, Communicator* c, CUstream stream) {
  if (size_t(type) >= std::size(kReducers) || how > 4) return refuse(kInvalidArgument, "the emulator lacks this type or reduction");
  const size_t bytes = count * kSizes[type], ranks = c->members.size();
  Batch* const batch = batch_for(c, stream, from, (ranks - 1) * stride + bytes);
  if (!batch) return kInvalidArgument;
  const std::shared_ptr<char[]> all(new char[ranks * bytes]);
  gather(*batch, c, from, all.get(), bytes, stride);
  batch->afterwards.push_back([=] { kReducers[type](to, all.get(), to ? count : 0, ranks, how); });
  return flush();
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

Result ncclCommSplit(Communicator* parent, int colour, int key, Communicator** result, void*) {
  using Vote = std::array<int, 3>;
  const auto votes = std::make_shared<std::vector<Vote>>(parent->members.size(), Vote{colour, key, parent->rank});
  gather(on_host, parent, &votes->at(parent->rank), votes->data(), sizeof(Vote));
  on_host.afterwards.push_back([=] {
    const std::string name = parent->name + "." + std::to_string(parent->splits++) + "." + std::to_string(colour);
    Communicator* const c = *result = new Communicator{name, 0, parent->context, {}};
    for (const auto& [its_colour, its_key, rank] : std::set(votes->begin(), votes->end())) {
      if (rank == parent->rank) c->rank = c->members.size();
      if (its_colour == colour) c->members.push_back(parent->members[rank]);
    }
  });
  return flush();
}

Result ncclAllReduce(const void* from, void* to, size_t count, int type, int how, Communicator* c, CUstream stream) {
  return reduction(from, 0, to, count, type, how, c, stream);
}

Result ncclReduce(const void* from, void* to, size_t count, int type, int how, int root, Communicator* c, CUstream stream) {
  return reduction(from, 0, c->rank == root ? to : nullptr, count, type, how, c, stream);
}

Result ncclReduceScatter(const void* from, void* to, size_t count, int type, int how, Communicator* c, CUstream stream) {
  return reduction(from, count * kSizes[type], to, count, type, how, c, stream);
}

Result ncclAllGather(const void* from, void* to, size_t count, int type, Communicator* c, CUstream stream) {
  Batch* const batch = batch_for(c, stream, from, count * kSizes[type]);
  return batch ? gather(*batch, c, from, to, count * kSizes[type]), flush() : kInvalidArgument;
}

Result ncclBroadcast(const void* from, void* to, size_t count, int type, int root, Communicator* c, CUstream stream) {
  ncclGroupStart();
  for (size_t peer = 0; peer < c->members.size() && c->rank == root; peer++) ncclSend(from, count, type, peer, c, stream);
  const Result posted = ncclRecv(to, count, type, root, c, stream);
  return std::max(posted, ncclGroupEnd());
}

}
