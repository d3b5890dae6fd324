// Events, and the graphs that streams are captured into.
#include "driver.h"

// An EventRecord is one recording of an event, at a position in a stream's queue.
struct EventRecord {
  CUstream stream;
  uint64_t position;
  uint64_t nanoseconds = 0;
  bool completed() const { return stream->finished >= position; }
};

struct CUevent_st {
  CUcontext context;
  unsigned flags;
  std::shared_ptr<EventRecord> latest = nullptr;
  // An event that was last recorded in a capture is only an edge of that graph. `edge` is the internal event that
  // implements it.
  CUevent edge = nullptr;
  CUgraph graph = nullptr;
};

struct CUgraph_st {
  CUstream origin;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<std::pair<CUstream, GraphNode>> nodes = {};
};

// An executable graph has a stream of its own for each stream that joined the capture, so that branches run
// concurrently.
struct CUgraphExec_st {
  CUgraph graph;
  std::map<CUstream, CUstream> branches = {};
};

void run_or_capture(CUstream stream, GraphNode node) {
  if (stream->capture) {
    stream->capture->nodes.emplace_back(stream, node);
  } else {
    node(stream);
  }
}

void forbid_in_capture() {
  for (CUstream stream : live_handles<CUstream_st>) {
    const CUgraph graph = stream->capture;
    if (!graph || graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
      continue;
    }
    const bool thread_local_mode = graph->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    require(thread_local_mode && graph->thread != std::this_thread::get_id(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "a synchronous call during capture");
  }
}

static void record(CUevent event, CUstream stream) {
  const auto recorded = std::make_shared<EventRecord>(stream, stream->queued + 1);
  enqueue(stream, [=] { recorded->nanoseconds = emulator::nanoseconds(); });
  event->latest = recorded;
  event->edge = nullptr;
}

static void wait_for(CUevent event, CUstream stream) {
  const auto recorded = event->latest;
  if (!recorded) {
    return;
  }
  enqueue(stream,
          [=] { locked_call([&] { state_changed.wait(driver_lock, [&] { return recorded->completed(); }); }); });
}

static std::shared_ptr<EventRecord> latest(CUevent event) {
  require(!checked_handle(event)->edge, CUDA_ERROR_CAPTURED_EVENT,
          "the event was recorded in a capture, and not as external");
  return event->latest;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return context_call([&] {
    stream = resolve(stream);
    require(checked_handle(event)->context == stream->context, CUDA_ERROR_INVALID_HANDLE,
            "the event and the stream are of different contexts");
    require(stream->capture || !flags, CUDA_ERROR_ILLEGAL_STATE, "an external record outside a capture");
    if (stream->capture && !flags) {
      event->graph = stream->capture;
      event->edge = new CUevent_st{stream->context, 0};
      event = event->edge;
    }
    run_or_capture(stream, [=](CUstream target) { record(event, target); });
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return context_call([&] {
    stream = resolve(stream);
    const bool joins_capture = checked_handle(event)->edge && event->graph->origin->capture == event->graph;
    if (joins_capture) {
      stream->capture = event->graph;
      event = event->edge;
    } else {
      require(!latest(event) || !stream->capture || flags, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
              "a capture waits for work outside it");
    }
    run_or_capture(stream, [=](CUstream target) { wait_for(event, target); });
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  return context_call([&] {
    const auto from = latest(start);
    const auto to = latest(stop);
    const bool timed = !((start->flags | stop->flags) & CU_EVENT_DISABLE_TIMING);
    require(from && to && start->context == stop->context && timed, CUDA_ERROR_INVALID_HANDLE,
            "the events must be recorded, with timing, in one context");
    require(from->completed() && to->completed(), CUDA_ERROR_NOT_READY, "not ready");
    *milliseconds = int64_t(to->nanoseconds - from->nanoseconds) / 1e6;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return context_call([&] {
    const auto recorded = latest(event);
    if (recorded) {
      wait_until(event->context, [&] { return recorded->completed(); });
    }
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return context_call([&] { *event = register_handle(new CUevent_st{current_context, flags}); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) { return cuEventRecordWithFlags(event, stream, 0); }
CUresult cuEventQuery(CUevent event) {
  return context_call(
      [&] { require(!latest(event) || event->latest->completed(), CUDA_ERROR_NOT_READY, "not ready"); });
}

CUresult cuEventDestroy(CUevent event) {
  return locked_call([&] { unregister_handle(event); });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return context_call([&] {
    require(resolve(stream) != current_context->legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the legacy stream cannot be captured");
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    stream->capture = new CUgraph_st{stream, mode};
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* result) {
  return context_call([&] {
    const CUgraph graph = resolve(stream)->capture;
    require(graph && graph->origin == stream, CUDA_ERROR_ILLEGAL_STATE, "no capture began on this stream");
    require(graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED || graph->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
    for (CUstream joined : live_handles<CUstream_st>) {
      if (joined->capture == graph) {
        joined->capture = nullptr;
      }
    }
    *result = register_handle(graph);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* result, CUgraph graph, unsigned long long) {
  return context_call([&] {
    const CUgraphExec executable = register_handle(new CUgraphExec_st{checked_handle(graph)});
    *result = executable;
    for (const auto& [stream, node] : graph->nodes) {
      if (stream != graph->origin && !executable->branches.contains(stream)) {
        executable->branches[stream] = new_stream(stream->context, false);
      }
    }
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return context_call([&] {
    const CUgraph graph = checked_handle(executable)->graph;
    stream = resolve(stream);
    require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph is launched during capture");
    require(stream->context == graph->origin->context, CUDA_ERROR_INVALID_HANDLE,
            "the graph and the stream are of different contexts");
    for (const auto& [captured, node] : graph->nodes) {
      node(captured == graph->origin ? stream : executable->branches[captured]);
    }
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return locked_call([&] {
    for (const auto& [captured, branch] : checked_handle(executable)->branches) {
      unregister_handle(branch);
    }
    unregister_handle(executable);
  });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return context_call([&] {
    checked_handle(executable);
    resolve(stream);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return locked_call([&] { unregister_handle(graph); });
}
