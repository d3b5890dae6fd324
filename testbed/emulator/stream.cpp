// Streams. Each is a thread that works through a queue.
#include <signal.h>

#include "driver.h"

std::thread start_masked_thread(Work work) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  std::thread thread(work);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return thread;
}

static void serve(CUstream stream) {
  std::unique_lock lock(driver_lock);
  while (true) {
    state_changed.wait(lock, [&] { return !stream->queue.empty() || !live_handles<CUstream_st>.contains(stream); });
    if (stream->queue.empty()) {
      return;
    }
    const Work work = std::move(stream->queue.front());
    stream->queue.pop_front();
    lock.unlock();
    if (!stream->context->fault) {
      work();
    }
    lock.lock();
    stream->finished++;
    state_changed.notify_all();
  }
}

CUstream new_stream(CUcontext context, bool blocking) {
  const CUstream stream = register_handle(new CUstream_st{context, blocking});
  start_masked_thread([=] { serve(stream); }).detach();
  return stream;
}

CUstream resolve(CUstream stream) {
  return !stream || stream == CU_STREAM_LEGACY ? current_context->legacy : checked_handle(stream);
}

// enqueue adds work to a stream. The legacy stream and the blocking streams wait for each other's earlier work.
void enqueue(CUstream stream, Work work) {
  const CUstream legacy = stream->context->legacy;
  std::map<CUstream, uint64_t> dependencies;
  for (CUstream other : live_handles<CUstream_st>) {
    const bool both_blocking = other->blocking && stream->blocking;
    const bool one_is_legacy = (other == legacy) != (stream == legacy);
    if (other->context != stream->context || !both_blocking || !one_is_legacy) {
      continue;
    }
    require(!other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
            "the legacy stream would wait for one that is being captured");
    dependencies[other] = other->queued;
  }
  stream->queued++;
  stream->queue.push_back([=] {
    for (auto dependency : dependencies) {
      locked_call(
          [&] { state_changed.wait(driver_lock, [&] { return dependency.first->finished >= dependency.second; }); });
    }
    work();
  });
  state_changed.notify_all();
}

void submit(CUstream stream, Work work) {
  run_or_capture(resolve(stream), [=](CUstream target) { enqueue(target, work); });
}

static CUstream require_not_captured(CUstream stream) {
  require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "a stream that is being captured cannot be waited for");
  return stream;
}

void synchronize(CUstream stream) {
  wait_until(stream->context,
             [stream, queued = require_not_captured(stream)->queued] { return stream->finished >= queued; });
}

void synchronize(CUcontext context) {
  for (CUstream stream : std::set(live_handles<CUstream_st>)) {
    if (stream->context == context && !stream->capture) {
      synchronize(stream);
    }
  }
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return context_call([&] { *stream = new_stream(current_context, !(flags & CU_STREAM_NON_BLOCKING)); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return locked_call([&] { unregister_handle(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return context_call([&] {
    forbid_in_capture();
    synchronize(resolve(stream));
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return context_call([&] {
    stream = require_not_captured(resolve(stream));
    // A caller that polls would otherwise take a core from the work that it waits for.
    const bool idle = state_changed.wait_for(driver_lock, std::chrono::microseconds(200),
                                             [&] { return stream->finished == stream->queued; });
    require(idle, CUDA_ERROR_NOT_READY, "not ready");
    synchronize(stream);
  });
}

CUresult cuCtxSynchronize() {
  return context_call([] {
    for (CUstream stream : live_handles<CUstream_st>) {
      if (stream->context == current_context) {
        require_not_captured(stream);
      }
    }
    synchronize(current_context);
  });
}
