"""PyAsc's profiler. Durations are this machine's, on the `CPU` backend, and say nothing about a chip."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
from collections.abc import Iterable, Iterator

import numpy as np

from ..runtime import config
from ..runtime._launch_log import listeners

__all__ = ["Profiler", "ProfilingResult", "ProfilingTask", "task_time_median"]

_KERNEL_TYPES = ("AI_CORE", "AI_VECTOR_CORE", "AIV_SQE", "MIX_AIC", "MIX_AIV", "KERNEL_AIVEC", "KERNEL_AICORE", "CPU")


@dataclasses.dataclass(frozen=True)
class ProfilingTask:
    """One launch."""

    id: int
    name: str
    type: str
    duration: float  # Microseconds.


@dataclasses.dataclass(frozen=True)
class ProfilingResult:
    """The launches between one `start` and its `stop`."""

    tasks: list[ProfilingTask]
    run_id: str
    stored_at: datetime.datetime


def _expect_cpu() -> None:
    if config.get_backend() is not config.Backend.CPU:
        raise RuntimeError(
            "`Profiler` times launches on the CPU backend; how long the simulator takes says nothing about a kernel\n"
            'help: use set_platform("CPU"), or `openasc run --backend CPU`'
        )


class Profiler:
    """Records launches from every thread. It writes no files, so `result_path` is only kept."""

    def __init__(self, result_path: str | None = None) -> None:
        self.result_path = result_path
        self.results: list[ProfilingResult] = []
        self._tasks: list[ProfilingTask] = []

    @property
    def last_result(self) -> ProfilingResult:
        if not self.results:
            raise RuntimeError("nothing has been profiled; launch inside `with profiler.profile():`")
        return self.results[-1]

    def _record(self, name: str, seconds: float) -> None:
        _expect_cpu()
        self._tasks.append(ProfilingTask(len(self._tasks), name, "CPU", 1e6 * seconds))

    def start(self, device_id: int | None = None) -> None:
        _expect_cpu()
        if self._record in listeners:
            raise RuntimeError("this profiler is running already")
        self._tasks = []
        listeners.append(self._record)

    def stop(self) -> None:
        if self._record not in listeners:
            raise RuntimeError("this profiler is not running")
        listeners.remove(self._record)

    def export(self) -> None:
        """Add what was recorded to `results`."""
        self.results.append(ProfilingResult(self._tasks.copy(), str(len(self.results)), datetime.datetime.now()))

    def cleanup(self) -> None:
        """Drop what was recorded. `results` stays."""
        self._tasks = []

    @contextlib.contextmanager
    def profile(self, device_id: int | None = None, cleanup: bool = True) -> Iterator[Profiler]:
        """Record the launches inside the block as one result."""
        self.start(device_id)
        try:
            yield self
        finally:
            self.stop()
        self.export()
        if cleanup:
            self.cleanup()


def task_time_median(tasks: Iterable[ProfilingTask], name: str | None = None, skip: int = 0) -> float:
    """The median duration of the kernels, or of those with this name, without the first `skip`."""
    durations = [task.duration for task in tasks if task.type in _KERNEL_TYPES and name in (None, task.name)]
    if not durations[skip:]:
        raise RuntimeError(f"no launch is left to take a median of: {len(durations)} match, and {skip} are skipped")
    return float(np.median(durations[skip:]))
