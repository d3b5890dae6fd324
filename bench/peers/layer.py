"""Times whole MoE layers in PyTorch on one GPU: layer.py time|compile DEVICE CASE...

A case is PASS,EXPERTS,TOP_K,HIDDEN,WIDTH,TOKENS, and its pass is fwd or fwd_bwd. The layer is bf16, with uniform routes
that are given beforehand.

`time` runs it eager and compiled, each back to back for long enough to meet the card's power limit. It prints a line of
JSON for each case: the faster one's name and its samples, or an error.
`compile` only fills PyTorch's cache, and takes few experts so that many such processes fit on the card at once.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config
from torch import Tensor

Layer = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]

WARMUP_SECONDS = 0.1
SAMPLE_SECONDS = 0.3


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


compiled_layer: Layer = torch.compile(layer, dynamic=False)


def make_step(
    backward: bool, experts: int, top_k: int, hidden: int, width: int, tokens: int
) -> Callable[[Layer], object]:
    """Allocates the operands, and returns a function that runs one pass of a layer on them."""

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
    for name, function in ("eager", layer), ("compiled", compiled_layer):
        step(function)
        sample(step, function, WARMUP_SECONDS)
        samples[name] = sample(step, function, SAMPLE_SECONDS)
    faster = min(samples, key=lambda name: statistics.median(samples[name]))
    return {"name": f"PyTorch {torch.__version__}, {faster}", "seconds": samples[faster]}


def main(action: str, device: str, *cases: str) -> None:
    torch.cuda.set_device(device)
    # Kernels are tuned anew by the process that times them, since those that compile share the card.
    torch._inductor.config.autotune_local_cache = False
    for case in cases:
        passes, *sizes = case.split(",")
        experts, top_k, hidden, width, tokens = map(int, sizes)
        backward = passes == "fwd_bwd"
        if action == "compile":
            make_step(backward, min(experts, top_k + 1), top_k, hidden, width, tokens)(compiled_layer)
            continue
        try:
            reply = time_case(make_step(backward, experts, top_k, hidden, width, tokens))
        except torch.OutOfMemoryError as error:
            reply = {"error": str(error).partition(". ")[0]}
        print(json.dumps(reply), flush=True)
        # PyTorch compiles a function for only a few sizes, and then runs it eagerly.
        torch._dynamo.reset()
        gc.collect()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main(*sys.argv[1:])
