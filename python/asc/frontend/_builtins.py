"""What Python's own functions mean when a kernel gives them run-time values."""

import functools
import math
from collections.abc import Callable
from typing import Any

from .._errors import Refusal
from ..language._dtypes import float32, int32
from ..language._tensors import GlobalAddress, GlobalTensor
from ..language._values import Value, cast, elementwise
from ._control_flow import truth


def holds_run_time(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(holds_run_time(part) for part in value)
    return isinstance(value, Value | GlobalAddress | GlobalTensor)


def _extreme(name: str) -> Callable[..., Any]:
    return lambda *values: functools.reduce(
        functools.partial(elementwise, name), values[0] if len(values) == 1 else values
    )


def _to_int(value: Any) -> Any:
    return value if value.dtype.is_int() and value.dtype.bitwidth > 1 else cast(value, int32)


def _print(*_: Any, **__: Any) -> None:
    raise Refusal("unsupported", "printing run-time values is not supported", "store them to an output array")


_MATH = ("sqrt", "exp", "log", "log2", "sin", "cos", "tan", "sinh", "cosh", "tanh", "erf")

ON_RUN_TIME_VALUES: dict[Any, Callable[..., Any]] = {
    min: _extreme("minimum"),
    max: _extreme("maximum"),
    int: _to_int,
    float: lambda value: cast(value, float32),
    bool: truth,
    print: _print,
    divmod: lambda a, b: (a // b, a % b),
    math.floor: lambda value: _to_int(elementwise("floor", value)),
    math.ceil: lambda value: _to_int(elementwise("ceil", value)),
    math.fabs: lambda value: abs(cast(value, float32)),
    math.pow: lambda a, b: cast(a, float32) ** b,
    **{getattr(math, name): functools.partial(lambda name, value: elementwise(name, value), name) for name in _MATH},
}
