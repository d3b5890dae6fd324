"""Times PyTorch's copies between pinned memory and a GPU: distance.py DEVICE DIRECTION BYTES.

It prints the library's name. Then, for each line of input, which holds a duration in seconds, it samples for that long
and prints the samples as JSON.
"""

import json
import sys
import time

import torch


def main(device: str, direction: str, size: int) -> None:
    torch.cuda.set_device(device)
    host = torch.randn(size // 4).pin_memory()
    gpu = host.to(device)
    dst, src = (gpu, host) if direction == "host_to_device" else (host, gpu)
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        # Keep the GPU busy while the copy is queued, as Ridgeline's gate kernel does.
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
