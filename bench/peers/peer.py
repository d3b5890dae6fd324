"""One side of an alternation with a Python library.

It prints the library's name, then answers each line of input, a length in seconds, with that long a block of samples.
Between blocks it sleeps on its input.
"""

import json
import sys
import time
from collections.abc import Callable

Sampler = Callable[[], float]


def scipy_spmv(rows: int) -> tuple[str, Sampler]:
    import numpy as np
    import scipy
    import scipy.sparse

    starts = np.frombuffer(sys.stdin.buffer.read(4 * (rows + 1)), np.int32).copy()
    entries = int(starts[-1])
    # The copies put the arrays in NumPy's own memory, which asks for huge pages as ours does.
    columns = np.frombuffer(sys.stdin.buffer.read(4 * entries), np.int32).copy()
    values = np.frombuffer(sys.stdin.buffer.read(8 * entries), np.float64).astype(np.float32)
    matrix = scipy.sparse.csr_matrix((values, columns, starts), shape=(rows, rows))
    x = np.random.default_rng(1).standard_normal(rows, np.float32)

    def sample() -> float:
        start = time.perf_counter()
        matrix.dot(x)
        return time.perf_counter() - start

    return f"SciPy {scipy.__version__}", sample


def torch_triad(device: str, n: int) -> tuple[str, Sampler]:
    import torch

    torch.cuda.set_device(device)
    a, b, c = (torch.randn(n, device=device) for _ in range(3))
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        # The card is kept busy while the launch is queued, as it is behind our gate.
        torch.cuda._sleep(500_000)
        start.record()
        torch.add(b, c, alpha=3, out=a)
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1e3

    return f"PyTorch {torch.__version__}", sample


def main(args: list[str]) -> None:
    name, sample = scipy_spmv(int(args[1])) if args[0] == "scipy-spmv" else torch_triad(args[1], int(args[2]))
    sample()
    print(json.dumps(name), flush=True)
    for line in sys.stdin.buffer:
        sample()
        samples = []
        end = time.perf_counter() + float(line)
        while time.perf_counter() < end:
            samples.append(sample())
        print(json.dumps(samples), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
