// How NCCL's ranks talk. A message is a file, which its receiver removes, so ranks may be in any processes.
#pragma once

#include <signal.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "driver.h"

enum Result { kSuccess, kCudaError, kInvalidArgument = 4, kInvalidUsage, kRemoteError };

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
  int splits = 0;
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

inline std::atomic<const char*> last_error = "";
inline Result refuse(Result result, const char* why) { return last_error = why, result; }

inline bool await_file(const Message& m, const std::string& file, bool exists) {
  Communicator& c = *m.communicator;
  for (; !c.error && !c.context->fault; usleep(100)) {
    const bool gone = c.members[m.peer].process && kill(c.members[m.peer].process, 0) != 0;
    if (std::filesystem::exists(file) == exists) return true;
    if (gone) c.error = refuse(kRemoteError, "a peer has exited");
  }
  return false;
}

inline std::string next_file(const Message& m) {
  std::lock_guard held(driver_lock);
  Communicator& c = *m.communicator;
  const int from = m.sent ? c.rank : m.peer, to = m.sent ? m.peer : c.rank;
  return c.name + "-" + std::to_string(from) + "-" + std::to_string(to) + "-" + std::to_string(c.counts[{m.sent, m.peer}]++);
}

// A send ends only when it has been received, as a large one does in NCCL.
inline bool deliver(const Batch& batch) {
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
