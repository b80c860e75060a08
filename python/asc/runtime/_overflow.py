"""After an overflow of an on-chip memory, looks for a compile-time argument whose halving makes the kernel fit."""

from collections.abc import Callable, Iterator
from typing import Any

from .._errors import CompileError

_MOST_COMPILES = 24


def _halvings(value: Any) -> Iterator[Any]:
    if type(value) is int:
        while value > 1:
            value //= 2
            yield value
    elif type(value) in (list, tuple) and value and all(type(extent) is int for extent in value):
        extents = list(value)
        while max(extents) > 1:
            extents[next(axis for axis, extent in enumerate(extents) if extent > 1)] //= 2
            yield type(value)(extents)


def _hint_order(name: str) -> int:
    """Tile sizes first, and among them rows: a narrower row may change what the kernel computes."""
    lowered = name.lower()
    return -sum(word in lowered for word in ("tile", "block", "chunk", "row"))


def with_fitting_size(
    error: CompileError, arguments: dict[str, Any], memory: Callable[[dict[str, Any]], dict[str, int]]
) -> CompileError:
    """`error`, with its help naming a size that fits, if one is found. `memory` compiles."""
    message = str(error).rpartition("\nhelp: ")[0]
    compiles = 0
    for name in sorted(arguments, key=_hint_order):
        for smaller in _halvings(arguments[name]):
            compiles += 1
            if compiles > _MOST_COMPILES:
                return error
            try:
                used = memory({**arguments, name: smaller})
            except CompileError as other:
                if not other.kind.endswith("-overflow") or str(other) == str(error):
                    break
                continue
            full, needed = next(
                (each for each in used.items() if error.kind == f"{each[0].lower()}-overflow"), ("UB", used["UB"])
            )
            size = f"{needed / 1024:.1f}".removesuffix(".0")
            return CompileError(
                f"{message}\nhelp: with {name}={smaller} instead of {arguments[name]} there is no {full} overflow: "
                f"the tiles need {size} KiB",
                error.kind,
            )
    return error
