"""Times MoE dispatch or combine in PyTorch on one GPU: moe.py DEVICE dispatch|combine EXPERTS TOP_K HIDDEN TOKENS.

It prints the library's name. Then, for each line of input, which holds a duration in seconds, it samples for that long
and prints the samples as JSON. Each sample replays a CUDA graph, so that Python's own time is left out.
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
    """Gathers each slot's output, whose position is already known, and sums by weight."""
    outputs = torch.randn(tokens * top_k, hidden, device="cuda", dtype=torch.bfloat16)
    weights = torch.rand(tokens, top_k, 1, device="cuda", dtype=torch.bfloat16)
    positions = routing(experts, top_k, tokens).argsort().argsort()
    return lambda: (outputs[positions].view(tokens, top_k, hidden) * weights).sum(1)


def main(device: str, call: str, *sizes: str) -> None:
    torch.cuda.set_device(device)
    builders = {"dispatch": dispatch, "combine": combine}
    step = builders[call](*map(int, sizes))
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        # Keep the GPU busy while the launch is queued, as Ridgeline's gate kernel does.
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
