// Streams, each of which is a thread that works through a queue.
#include <signal.h>

#include "driver.h"

// Signals for the process are left to Go's threads.
std::thread quiet_thread(Work work) {
  sigset_t others, before;
  sigfillset(&others);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&others, fault);
  pthread_sigmask(SIG_SETMASK, &others, &before);
  std::thread thread(work);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

static void serve(CUstream stream) {
  for (std::unique_lock held(driver_lock);; stream->finished++, changed.notify_all()) {
    changed.wait(held, [&] { return !stream->queue.empty() || !live<CUstream_st>.contains(stream); });
    if (stream->queue.empty()) return;
    const Work work = std::move(stream->queue.front());
    stream->queue.pop_front();
    held.unlock();
    if (!stream->context->fault) work();
    held.lock();
  }
}

CUstream new_stream(CUcontext context, bool blocking) {
  const CUstream stream = adopt(new CUstream_st{context, blocking});
  quiet_thread([=] { serve(stream); }).detach();
  return stream;
}

CUstream resolve(CUstream stream) { return !stream || stream == CU_STREAM_LEGACY ? current->legacy : valid(stream); }

// The legacy stream and the blocking ones wait for each other's earlier work.
void enqueue(CUstream stream, Work work) {
  const CUstream legacy = stream->context->legacy;
  std::map<CUstream, uint64_t> earlier;
  for (CUstream other : live<CUstream_st>) {
    if (other->context != stream->context || !other->blocking || !stream->blocking || (other == legacy) == (stream == legacy)) continue;
    require(!other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for one that is being captured");
    earlier[other] = other->queued;
  }
  stream->queued++;
  stream->queue.push_back([=] {
    for (auto mark : earlier) call([&] { changed.wait(driver_lock, [&] { return mark.first->finished >= mark.second; }); });
    work();
  });
  changed.notify_all();
}

void submit(CUstream stream, Work work) {
  place(resolve(stream), [=](CUstream on) { enqueue(on, work); });
}

static CUstream uncaptured(CUstream stream) {
  require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream that is being captured cannot be waited for");
  return stream;
}

void drain(CUstream stream) {
  await(stream->context, [stream, queued = uncaptured(stream)->queued] { return stream->finished >= queued; });
}

void drain(CUcontext context) {
  for (CUstream stream : std::set(live<CUstream_st>)) {
    if (stream->context == context && !stream->capture) drain(stream);
  }
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return in_context([&] { *stream = new_stream(current, !(flags & CU_STREAM_NON_BLOCKING)); }); }
CUresult cuStreamDestroy(CUstream stream) { return call([&] { retire(stream); }); }
CUresult cuStreamSynchronize(CUstream stream) { return in_context([&] { forbid_in_capture(), drain(resolve(stream)); }); }

CUresult cuStreamQuery(CUstream stream) {
  return in_context([&] {
    stream = uncaptured(resolve(stream));
    // A caller that polls would otherwise take a core from the work that it waits for.
    const bool idle = changed.wait_for(driver_lock, std::chrono::microseconds(200), [&] { return stream->finished == stream->queued; });
    require(idle, CUDA_ERROR_NOT_READY, "not ready"), drain(stream);
  });
}

CUresult cuCtxSynchronize() {
  return in_context([] {
    for (CUstream stream : live<CUstream_st>) {
      if (stream->context == current) uncaptured(stream);
    }
    drain(current);
  });
}
