"""Times BLIS's GEMM, SciPy's SpMV or PyTorch's triad, in turns with Ridgeline's own kernel.

It prints the library's name. Then, for each line of input, which holds a duration in seconds, it samples for that long
and prints the samples as JSON. Between requests it blocks on its input, and so uses no CPU.
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable

Sampler = Callable[[], float]

# CBLAS's enum values.
ROW_MAJOR = 101
NO_TRANS = 111
TRANS = 112


def timed(call: Callable[[], object]) -> Sampler:
    def sample() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return sample


def blis_gemm(dtype: str, n: int, threads: int) -> tuple[str, Sampler]:
    import numpy as np

    blis = ctypes.CDLL(os.environ.get("RIDGELINE_BLIS") or "libblis.so.4")
    blis.bli_init()
    blis.bli_arch_string.restype = ctypes.c_char_p
    blis.bli_info_get_version_str.restype = ctypes.c_char_p
    kernels = blis.bli_arch_string(blis.bli_arch_query_id()).decode()
    if kernels == "generic":
        sys.exit("this BLIS has no kernels for this CPU: name the nearest in BLIS_ARCH_TYPE")
    if threads > 1 and not blis.bli_info_get_enable_threading():
        sys.exit("this BLIS was built without threads")
    blis.bli_thread_set_num_threads(ctypes.c_int64(threads))

    gemm = blis.cblas_sgemm if dtype == "f32" else blis.cblas_dgemm
    real = ctypes.c_float if dtype == "f32" else ctypes.c_double
    a, b, c = np.random.default_rng(1).standard_normal((3, n, n)).astype(real)
    # The pointers keep the arrays alive.
    a_ptr, b_ptr, c_ptr = (matrix.ctypes.data_as(ctypes.c_void_p) for matrix in (a, b, c))
    sample = timed(lambda: gemm(ROW_MAJOR, NO_TRANS, TRANS, n, n, n, real(1), a_ptr, n, b_ptr, n, real(0), c_ptr, n))
    sample()
    if not np.allclose(c[-1], (b * a[-1]).sum(axis=1), atol=1e-5 * n):
        sys.exit("BLIS gave a wrong product")
    return f"BLIS {blis.bli_info_get_version_str().decode()} {kernels}", sample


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
    return f"SciPy {scipy.__version__}", timed(lambda: matrix.dot(x))


def torch_triad(device: str, n: int) -> tuple[str, Sampler]:
    import torch

    torch.cuda.set_device(device)
    a, b, c = (torch.randn(n, device=device) for _ in range(3))
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        # Keep the GPU busy while the launch is queued, as Ridgeline's gate kernel does.
        torch.cuda._sleep(500_000)
        start.record()
        torch.add(b, c, alpha=3, out=a)
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1e3

    return f"PyTorch {torch.__version__}", sample


def main(args: list[str]) -> None:
    if args[0] == "blis-gemm":
        name, sample = blis_gemm(args[1], int(args[2]), int(args[3]))
    elif args[0] == "scipy-spmv":
        name, sample = scipy_spmv(int(args[1]))
    else:
        name, sample = torch_triad(args[1], int(args[2]))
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
