"""What a `for` loop runs over."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from typing import Any

from ._tensors import index_value
from ._values import PlainValue, static_int


class range:
    """A run-time loop; builtin `range` is this too. The keywords are hints, and change no result."""

    def __init__(self, *bounds: Any, unroll_factor: int = 1, parallel: bool = False, gm_barrier: bool = False) -> None:
        if not 1 <= len(bounds) <= 3:
            raise TypeError(f"range takes 1 to 3 bounds, not {len(bounds)}")
        if static_int(unroll_factor, "`unroll_factor`") < 1:
            raise ValueError(f"`unroll_factor` must be at least 1, not {unroll_factor}")
        given = [index_value(bound, "a bound of `range`") for bound in bounds]
        if any(isinstance(bound, PlainValue) and bound.dtype.is_float() for bound in given):
            raise TypeError("the bounds of `range` must be integers; divide with `//`")
        self.start, self.stop, self.step = [0, *given, 1] if len(given) == 1 else [*given, 1][:3]
        if isinstance(self.step, int) and self.step == 0:
            raise ValueError("the step of `range` must not be 0")

    def _static(self) -> builtins.range:
        return static_range(self.start, self.stop, self.step)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._static())

    def __reversed__(self) -> range:
        trips = -((self.start - self.stop) // self.step)
        return range(self.start + (trips - 1) * self.step, self.start - self.step, -self.step)

    def __len__(self) -> int:
        return len(self._static())

    def __getitem__(self, index: Any) -> Any:
        return self._static()[index]


def static_range(*bounds: Any) -> builtins.range:
    """A loop that is unrolled at compile time, so that its index is a Python int."""
    return builtins.range(*(static_int(bound, "a bound of this loop") for bound in bounds))
