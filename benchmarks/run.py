"""`make bench`: the example kernels on both backends beside PyTorch eager. docs/performance.md gives the method."""

import argparse
import dataclasses
import itertools
import json
import os
import pathlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import torch

import asc
from asc.runtime import config

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "examples"))
from add import add_kernel
from gelu import gelu_kernel
from softmax import softmax_kernel

ROWS, COLS, BLOCKS, TILE = 4096, 1024, 48, 4096
BACKENDS = ("CPU", "Model")
MOST_MODEL_RATIO, MOST_COMPILE_MS = 20, 150
CALLS_PER_ROUND = 5
# PyTorch's workers spin for some milliseconds after a call, and would take the cores from whoever runs next.
SETTLE_SECONDS = 0.03


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    least_speedup: float
    launch: Callable[[int], None]  # Takes the tile's size, so that a new size is a changed kernel.
    eager: Callable[[], object]
    exact: torch.Tensor


def make_cases(out: torch.Tensor) -> list[Case]:
    x, y = torch.randn((2, ROWS, COLS), generator=torch.Generator().manual_seed(0))
    return [
        Case(
            "add",
            0.9,
            lambda tile: add_kernel[BLOCKS](x, y, out, x.numel(), tile),
            lambda: torch.add(x, y, out=out),
            x.double() + y.double(),
        ),
        Case(
            "gelu",
            1.5,
            lambda tile: gelu_kernel[BLOCKS](x, out, x.numel(), tile),
            lambda: torch.ops.aten.gelu.out(x, approximate="tanh", out=out),
            torch.nn.functional.gelu(x.double(), approximate="tanh"),
        ),
        Case(
            "softmax",
            1.5,
            lambda tile: softmax_kernel[BLOCKS](x, out, ROWS, COLS, TILE // COLS, tile // (TILE // COLS)),
            lambda: torch.softmax(x, 1, out=out),
            torch.softmax(x.double(), 1),
        ),
    ]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def measure(case: Case, out: torch.Tensor, rounds: int) -> dict[str, float]:
    """The median time of each contender, and of a first launch on each backend. They take turns."""
    times: dict[str, list[float]] = {name: [] for name in ("PyTorch", *BACKENDS)}
    for index, name in itertools.product(range(rounds), times):
        work = case.eager if name == "PyTorch" else lambda: case.launch(TILE)
        if name in BACKENDS:
            config.set_platform(name)
        if index == 0:
            out.fill_(torch.nan)
            work()
            torch.testing.assert_close(out.double(), case.exact, rtol=2e-6, atol=1e-6)
        time.sleep(SETTLE_SECONDS)
        work()
        times[name] += [milliseconds(work) for _ in range(CALLS_PER_ROUND)]
    for backend in BACKENDS:
        config.set_platform(backend)
        time.sleep(SETTLE_SECONDS)
        tiles = range(TILE + 256, TILE + 6 * 256, 256)
        times[f"{backend} first launch"] = [milliseconds(lambda tile=tile: case.launch(tile)) for tile in tiles]  # type: ignore[misc]
    return {name: statistics.median(values) for name, values in times.items()}


def verdicts(case: Case, times: dict[str, float]) -> dict[str, bool]:
    return {
        f"CPU at least {case.least_speedup}x PyTorch": times["PyTorch"] / times["CPU"] >= case.least_speedup,
        f"Model within {MOST_MODEL_RATIO}x PyTorch's time": times["Model"] / times["PyTorch"] <= MOST_MODEL_RATIO,
        f"first launch under {MOST_COMPILE_MS} ms": all(
            times[f"{backend} first launch"] < MOST_COMPILE_MS for backend in BACKENDS
        ),
    }


def print_row(case: Case, times: dict[str, float]) -> None:
    missed = [target for target, holds in verdicts(case, times).items() if not holds]
    print(
        f"{case.name:9}{times['PyTorch']:8.2f}{times['CPU']:8.2f}{times['PyTorch'] / times['CPU']:8.2f}x"
        f"{times['Model']:9.2f}{times['Model'] / times['PyTorch']:8.2f}x"
        f"{times['CPU first launch']:11.1f}{times['Model first launch']:8.1f}   "
        + (f"MISSED: {'; '.join(missed)}" if missed else "met")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=asc.get_num_threads(), help="for both sides (default: all)")
    parser.add_argument("--rounds", type=int, default=15, help="turns that each contender gets")
    parser.add_argument("--json", action="store_true", help="print the milliseconds as JSON")
    options = parser.parse_args()
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    torch.set_num_threads(options.threads)
    asc.set_num_threads(options.threads)

    out = torch.empty(ROWS, COLS)
    cases = make_cases(out)
    with tempfile.TemporaryDirectory() as os.environ["PYASC_CACHE_DIR"]:
        results = {case.name: measure(case, out, options.rounds) for case in cases}
    if options.json:
        print(json.dumps({"version": 1, "threads": options.threads, "milliseconds": results}, indent=2))
        return
    print(f"{ROWS}x{COLS} float32, {options.threads} threads, PyTorch {torch.__version__} eager; median milliseconds\n")
    print(f"{'':51}  changed kernel on")
    print(f"{'':9}{'PyTorch':>8}{'CPU':>8}{'speed-up':>9}{'Model':>9}{'time':>9}{'CPU':>11}{'Model':>8}   targets")
    for case in cases:
        print_row(case, results[case.name])


if __name__ == "__main__":
    main()
