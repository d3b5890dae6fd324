"""PyTorch's side of dispatch or combine on one GPU: moe.py DEVICE dispatch|combine EXPERTS TOP_K HIDDEN TOKENS.

It prints the library's name, then answers each line of input, a length in seconds, with that long a block of samples.
Between blocks it sleeps on its input. Each sample replays a graph, so that Python's own time is left out.
"""

import json
import sys
import time
from collections.abc import Callable

import torch


def routing(experts: int, top_k: int, tokens: int) -> torch.Tensor:
    return torch.rand(tokens, experts, device="cuda").topk(top_k).indices.flatten()


def dispatch(experts: int, top_k: int, hidden: int, tokens: int) -> Callable[[], object]:
    """Sorts the slots by expert and gathers their rows, each of fp8 values and an f32 scale for every 128."""
    rows = torch.randint(255, (tokens, hidden + hidden // 32), device="cuda", dtype=torch.uint8)
    indices = routing(experts, top_k, tokens)
    return lambda: rows[indices.argsort() // top_k]


def combine(experts: int, top_k: int, hidden: int, tokens: int) -> Callable[[], object]:
    """Gathers each slot's output, whose place is already known, and sums by weight."""
    outputs = torch.randn(tokens * top_k, hidden, device="cuda", dtype=torch.bfloat16)
    weights = torch.rand(tokens, top_k, 1, device="cuda", dtype=torch.bfloat16)
    places = routing(experts, top_k, tokens).argsort().argsort()
    return lambda: (outputs[places].view(tokens, top_k, hidden) * weights).sum(1)


def main(device: str, call: str, *sizes: str) -> None:
    torch.cuda.set_device(device)
    step = {"dispatch": dispatch, "combine": combine}[call](*map(int, sizes))
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        # The card is kept busy while the launch is queued, as it is behind our gate.
        torch.cuda._sleep(500_000)
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1e3

    print(json.dumps(f"PyTorch {torch.__version__}"), flush=True)
    for line in sys.stdin:
        sample()
        samples = []
        end = time.perf_counter() + float(line)
        while time.perf_counter() < end:
            samples.append(sample())
        print(json.dumps(samples), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
