"""`make demo`: the softmax example, compiled, simulated, checked against NumPy and run natively."""

import os
import pathlib
import time
from collections.abc import Callable

import numpy as np
from softmax import reference, softmax_kernel

import asc
from asc.runtime import config

ROWS, COLS = 4096, 1024
OUTPUT = pathlib.Path(__file__).resolve().parents[1] / "build" / "demo" / "softmax.cpp"


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> None:
    x = np.random.default_rng(0).standard_normal((ROWS, COLS), dtype=np.float32)
    out = np.empty_like(x)
    expected = reference(x.astype(np.float64))
    arguments = (x, out, ROWS, COLS, 4, COLS)

    print(f"Softmax of {ROWS}x{COLS} float32 for {config.get_platform().value}, on {asc.get_num_threads()} threads")
    print("Times are this machine's; nothing here ran on an Ascend device.\n")
    print(f"{'':36}{'compile':>10}{'run':>11}   largest relative error")
    for backend, meaning in (("Model", "simulated, race checks on"), ("CPU", "native code")):
        config.set_platform(backend)
        compiling = milliseconds(lambda: softmax_kernel.compile(*arguments, always_compile=True), repeats=1)
        out.fill(np.nan)
        running = milliseconds(lambda: softmax_kernel[48](*arguments), repeats=10)
        np.testing.assert_allclose(out, expected, rtol=2e-6)
        error = np.abs(out / expected - 1).max()
        print(f"  {backend:7}{meaning:27}{compiling:7.1f} ms{running:8.2f} ms   {error:.1e}, against NumPy in float64")
    print(f"  {'NumPy':7}{'float32, one thread':37}{milliseconds(lambda: reference(x), repeats=10):8.2f} ms\n")

    compiled = softmax_kernel.compile(*arguments)
    OUTPUT.parent.mkdir(parents=True, exist_ok=True)
    OUTPUT.write_text(compiled.ascendc, encoding="utf-8")
    print(f"Kernel:   {os.path.relpath(softmax_kernel.fn.__code__.co_filename)}")
    print(f"Ascend C: {os.path.relpath(OUTPUT)} ({compiled.memory['UB'] / 1024:.1f} KiB of the Unified Buffer)")


if __name__ == "__main__":
    main()
