// Events, and the graphs that streams are captured into.
#include "driver.h"

// A Moment is one recording of an event.
struct Moment {
  CUstream stream;
  uint64_t position, nanoseconds = 0;
  bool passed() const { return stream->finished >= position; }
};

struct CUevent_st {
  CUcontext context;
  unsigned flags;
  std::shared_ptr<Moment> latest = nullptr;
  // An event that was last recorded in a capture is only an edge of that graph, which this stands for.
  CUevent edge = nullptr;
  CUgraph graph = nullptr;
};

struct CUgraph_st {
  CUstream origin;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<std::pair<CUstream, Node>> nodes = {};
};

// Each stream that joined the capture has a stand-in, so that branches run at once.
struct CUgraphExec_st {
  CUgraph graph;
  std::map<CUstream, CUstream> branches = {};
};

void place(CUstream stream, Node node) {
  if (stream->capture) stream->capture->nodes.emplace_back(stream, node);
  else node(stream);
}

void forbid_in_capture() {
  for (CUstream stream : live<CUstream_st>) {
    const CUgraph graph = stream->capture;
    if (!graph || graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    require(graph->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && graph->thread != std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a synchronous call during capture");
  }
}

static void record(CUevent event, CUstream stream) {
  const auto moment = std::make_shared<Moment>(stream, stream->queued + 1);
  enqueue(stream, [=] { moment->nanoseconds = emulator::nanoseconds(); });
  event->latest = moment, event->edge = nullptr;
}

static void wait_for(CUevent event, CUstream stream) {
  if (const auto moment = event->latest) enqueue(stream, [=] { call([&] { changed.wait(driver_lock, [&] { return moment->passed(); }); }); });
}

static std::shared_ptr<Moment> latest(CUevent event) {
  require(!valid(event)->edge, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture, and not as external");
  return event->latest;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return in_context([&] {
    stream = resolve(stream);
    require(valid(event)->context == stream->context, CUDA_ERROR_INVALID_HANDLE, "the event and the stream are of different contexts");
    require(stream->capture || !flags, CUDA_ERROR_ILLEGAL_STATE, "an external record outside a capture");
    if (stream->capture && !flags) event->graph = stream->capture, event = event->edge = new CUevent_st{stream->context, 0};
    place(stream, [=](CUstream on) { record(event, on); });
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return in_context([&] {
    stream = resolve(stream);
    if (valid(event)->edge && event->graph->origin->capture == event->graph) stream->capture = event->graph, event = event->edge;
    else require(!latest(event) || !stream->capture || flags, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture waits for work outside it");
    place(stream, [=](CUstream on) { wait_for(event, on); });
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  return in_context([&] {
    const auto from = latest(start), to = latest(stop);
    require(from && to && start->context == stop->context && !((start->flags | stop->flags) & CU_EVENT_DISABLE_TIMING),
            CUDA_ERROR_INVALID_HANDLE, "the events must be recorded, with timing, in one context");
    require(from->passed() && to->passed(), CUDA_ERROR_NOT_READY, "not ready");
    *milliseconds = int64_t(to->nanoseconds - from->nanoseconds) / 1e6;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context([&] {
    if (const auto moment = latest(event)) await(event->context, [&] { return moment->passed(); });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) { return in_context([&] { *event = adopt(new CUevent_st{current, flags}); }); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return cuEventRecordWithFlags(event, stream, 0); }
CUresult cuEventQuery(CUevent event) { return in_context([&] { require(!latest(event) || event->latest->passed(), CUDA_ERROR_NOT_READY, "not ready"); }); }
CUresult cuEventDestroy(CUevent event) { return call([&] { retire(event); }); }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return in_context([&] {
    require(resolve(stream) != current->legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    stream->capture = new CUgraph_st{stream, mode};
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* result) {
  return in_context([&] {
    const CUgraph graph = resolve(stream)->capture;
    require(graph && graph->origin == stream, CUDA_ERROR_ILLEGAL_STATE, "no capture began on this stream");
    require(graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED || graph->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
    for (CUstream joined : live<CUstream_st>) {
      if (joined->capture == graph) joined->capture = nullptr;
    }
    *result = adopt(graph);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* result, CUgraph graph, unsigned long long) {
  return in_context([&] {
    const CUgraphExec executable = *result = adopt(new CUgraphExec_st{valid(graph)});
    for (const auto& [stream, node] : graph->nodes) {
      if (stream != graph->origin && !executable->branches.contains(stream)) executable->branches[stream] = new_stream(stream->context, false);
    }
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return in_context([&] {
    const CUgraph graph = valid(executable)->graph;
    stream = resolve(stream);
    require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph is launched during capture");
    require(stream->context == graph->origin->context, CUDA_ERROR_INVALID_HANDLE, "the graph and the stream are of different contexts");
    for (const auto& [captured, node] : graph->nodes) node(captured == graph->origin ? stream : executable->branches[captured]);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call([&] {
    for (const auto& [captured, branch] : valid(executable)->branches) retire(branch);
    retire(executable);
  });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) { return in_context([&] { valid(executable), resolve(stream); }); }
CUresult cuGraphDestroy(CUgraph graph) { return call([&] { retire(graph); }); }
