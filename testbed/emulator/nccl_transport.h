// The transport of the emulated NCCL. A message is a file that its receiver removes, so ranks may be in any processes.
#pragma once

#include <signal.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "driver.h"

// Result is ncclResult_t.
enum Result { kSuccess, kCudaError, kInvalidArgument = 4, kInvalidUsage, kRemoteError };

struct RankInfo {
  pid_t process;
  int gpu;
  size_t host;
};

struct Communicator {
  std::string name;
  int rank;
  CUcontext context;
  std::vector<RankInfo> ranks_info;
  // sequence_numbers counts the messages so far, by direction (true for sends) and peer.
  std::map<std::pair<bool, int>, uint64_t> sequence_numbers = {};
  int splits = 0;
  std::atomic<Result> error = kSuccess;
};

struct Message {
  Communicator* communicator;
  bool is_send;
  int peer;
  const void* data;
  size_t bytes;
};

// A Batch is what one NCCL group does on one stream, or on the host. All its messages are in flight at once.
struct Batch {
  std::vector<Message> messages;
  std::vector<Work> on_complete;
};

inline std::atomic<const char*> last_error = "";
inline Result fail(Result result, const char* reason) {
  last_error = reason;
  return result;
}

// wait_for_file waits until a file exists, or until it does not. It returns false after an error or a fault.
inline bool wait_for_file(const Message& message, const std::string& file, bool exists) {
  Communicator& comm = *message.communicator;
  while (!comm.error && !comm.context->fault) {
    const bool peer_exited =
        comm.ranks_info[message.peer].process && kill(comm.ranks_info[message.peer].process, 0) != 0;
    if (std::filesystem::exists(file) == exists) {
      return true;
    }
    if (peer_exited) {
      comm.error = fail(kRemoteError, "a peer has exited");
    }
    usleep(100);
  }
  return false;
}

// next_file returns the path for a message. The sender and the receiver derive the same one.
inline std::string next_file(const Message& message) {
  std::lock_guard lock(driver_lock);
  Communicator& comm = *message.communicator;
  const int from = message.is_send ? comm.rank : message.peer;
  const int to = message.is_send ? message.peer : comm.rank;
  const uint64_t sequence = comm.sequence_numbers[{message.is_send, message.peer}]++;
  return comm.name + "-" + std::to_string(from) + "-" + std::to_string(to) + "-" + std::to_string(sequence);
}

// transfer moves a batch's messages, runs its on_complete work, and reports whether it succeeded. A send completes only
// when it has been received, as a large one does in NCCL.
inline bool transfer(const Batch& batch) {
  std::map<const Message*, std::string> sends, receives;
  for (const Message& message : batch.messages) {
    auto& files = message.is_send ? sends : receives;
    files[&message] = next_file(message);
  }
  for (const auto& [message, file] : sends) {
    std::ofstream(file + ".part").write(static_cast<const char*>(message->data), message->bytes);
    std::filesystem::rename(file + ".part", file);
  }
  for (const auto& [message, file] : receives) {
    if (!wait_for_file(*message, file, true)) {
      return false;
    }
    if (std::filesystem::file_size(file) != message->bytes) {
      message->communicator->error = fail(kInvalidUsage, "a send and its receive differ in size");
      return false;
    }
    std::ifstream(file).read(static_cast<char*>(const_cast<void*>(message->data)), message->bytes);
    std::filesystem::remove(file);
  }
  for (const auto& [message, file] : sends) {
    if (!wait_for_file(*message, file, false)) {
      return false;
    }
  }
  for (const Work& work : batch.on_complete) {
    work();
  }
  return true;
}
