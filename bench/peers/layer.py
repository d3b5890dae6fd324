"""Times whole MoE layers in PyTorch on one GPU: layer.py DEVICE CASE...

A case is PASS,EXPERTS,TOP_K,HIDDEN,WIDTH,TOKENS, and its pass is fwd or fwd_bwd. The layer is bf16, with uniform routes
that are given beforehand.

It runs eager and compiled, each back to back for long enough to meet the card's power limit. The output is a line of
JSON for each case: the faster one's name and its samples, or an error.
"""

import gc
import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

Layer = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]

WARMUP_SECONDS = 0.1
SAMPLE_SECONDS = 0.3


class Case(NamedTuple):
    backward: bool
    experts: int
    top_k: int
    hidden: int
    width: int
    tokens: int


def parse_case(text: str) -> Case:
    passes, *sizes = text.split(",")
    return Case(passes == "fwd_bwd", *map(int, sizes))


class Gather(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Copies row index[i] to row i, where inverse lists each row's copies. Autograd's gradient would be slower."""

    @staticmethod
    def forward(context: Any, rows: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        context.save_for_backward(inverse)
        return rows[index]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (inverse,) = context.saved_tensors
        copies = gradient[inverse]
        return copies.sum(1) if inverse.dim() == 2 else copies, None, None


def layer(x: Tensor, w_in: Tensor, w_out: Tensor, gates: Tensor, routes: Tensor) -> Tensor:
    tokens, top_k = routes.shape
    experts, slots = routes.flatten().sort()
    ends = torch.searchsorted(experts, torch.arange(w_in.shape[0], device=x.device), right=True, out_int32=True)
    rows = torch.empty_like(slots).scatter_(0, slots, torch.arange(tokens * top_k, device=x.device))
    dispatched = Gather.apply(x, slots // top_k, rows.view(tokens, top_k))
    up, gate = torch._grouped_mm(dispatched, w_in.transpose(1, 2), offs=ends).chunk(2, dim=1)
    outputs = torch._grouped_mm(up * torch.nn.functional.silu(gate), w_out.transpose(1, 2), offs=ends)
    return (Gather.apply(outputs, rows, slots).view(tokens, top_k, -1) * gates.unsqueeze(2)).sum(1)


def compile_layer() -> Layer:
    # No tuning is cached, since the processes that fill the cache share the card.
    options: dict[str, Any] = {"autotune_local_cache": False, "compile_threads": 1}
    compiled: Layer = torch.compile(layer, dynamic=False, options=options)
    return compiled


def make_step(case: Case) -> Callable[[Layer], object]:
    """Allocates the operands, and returns a function that runs one pass of a layer on them."""
    backward, experts, top_k, hidden, width, tokens = case

    def normal(deviation: float, *shape: int) -> Tensor:
        return torch.empty(shape, device="cuda", dtype=torch.bfloat16).normal_(std=deviation)

    scores, routes = torch.rand(tokens, experts, device="cuda").topk(top_k)
    inputs = [
        normal(1, tokens, hidden),
        normal(hidden**-0.5, experts, 2 * width, hidden),
        normal(width**-0.5, experts, hidden, width),
        scores.softmax(1).bfloat16(),
    ]
    x, w_in, w_out, gates = (each.requires_grad_(backward) for each in inputs)
    # One compilation then serves any number of experts. Only the search for their rows depends on it.
    torch._dynamo.maybe_mark_dynamic(w_in, 0)
    torch._dynamo.maybe_mark_dynamic(w_out, 0)
    dy = normal(1, tokens, hidden)

    def step(function: Layer) -> object:
        y = function(x, w_in, w_out, gates, routes)
        return torch.autograd.grad(y, inputs, dy) if backward else y

    return step


def sample(step: Callable[[Layer], object], function: Layer, seconds: float) -> list[float]:
    """Returns the seconds of each call. The host stays a few calls ahead, so that its own time is hidden."""
    ahead = 4
    events: list[torch.cuda.Event] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(events) < 2 * ahead:
        step(function)
        events.append(torch.cuda.Event(enable_timing=True))
        events[-1].record()
        if len(events) > ahead:
            events[-1 - ahead].synchronize()
    torch.cuda.synchronize()
    return [first.elapsed_time(second) / 1e3 for first, second in zip(events, events[1:], strict=False)]


def time_case(step: Callable[[Layer], object]) -> dict[str, object]:
    samples = {}
    for name, function in ("eager", layer), ("compiled", compile_layer()):
        step(function)
        sample(step, function, WARMUP_SECONDS)
        samples[name] = sample(step, function, SAMPLE_SECONDS)
    faster = min(samples, key=lambda name: statistics.median(samples[name]))
    return {"name": f"PyTorch {torch.__version__}, {faster}", "seconds": samples[faster]}


def compile_case(device: str, case: Case) -> None:
    """Fills PyTorch's cache on disk. It takes few experts, so that every case fits on the card at once."""
    torch.cuda.set_device(device)
    make_step(case._replace(experts=min(case.experts, case.top_k + 1)))(compile_layer())


def compile_all(device: str, cases: list[Case]) -> None:
    """Compiles each case in a process of its own. It forks, and so must come before any use of CUDA."""
    processes = [multiprocessing.get_context("fork").Process(target=compile_case, args=(device, c)) for c in cases]
    for process in processes:
        process.start()
    # Meanwhile this process loads the compiler too, which takes seconds.
    compile_case(device, Case(backward=True, experts=4, top_k=2, hidden=256, width=128, tokens=64))
    for process in processes:
        process.join()


def main(device: str, *texts: str) -> None:
    cases = [parse_case(text) for text in texts]
    compile_all(device, cases)
    for case in cases:
        # PyTorch compiles a function for only a few sizes, and then runs it eagerly.
        torch._dynamo.reset()
        gc.collect()
        torch.cuda.empty_cache()
        try:
            reply = time_case(make_step(case))
        except torch.OutOfMemoryError as error:
            reply = {"error": str(error).partition(". ")[0]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
