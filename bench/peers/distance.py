"""PyTorch's side of an alternation of pinned transfers: DEVICE DIRECTION BYTES.

It prints the library's name, then answers each line of input, a length in seconds, with that long a block of samples.
"""

import json
import sys
import time

import torch


def main(device: str, direction: str, size: int) -> None:
    torch.cuda.set_device(device)
    host = torch.randn(size // 4).pin_memory()
    card = host.to(device)
    dst, src = (card, host) if direction == "host_to_device" else (host, card)
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        # The card is kept busy while the copy is queued, as it is behind our gate.
        torch.cuda._sleep(500_000)
        start.record()
        dst.copy_(src, non_blocking=True)
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1e3

    sample()
    print(json.dumps(f"PyTorch {torch.__version__}"), flush=True)
    for line in sys.stdin:
        end = time.perf_counter() + float(line)
        samples = [sample()]
        while time.perf_counter() < end:
            samples.append(sample())
        print(json.dumps(samples), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
