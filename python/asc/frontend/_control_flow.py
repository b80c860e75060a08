"""Run-time loops and branches. The callers hand in their bodies as functions that walk them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .._errors import CompileError, Refusal
from ..language import _ranges
from ..language._creation import natural_dtype, where
from ..language._dtypes import int1, int32, int64
from ..language._values import LocalTensor, PlainValue, Value, builder, cast, operand, wrap
from ._guards import MISSING
from ._merging import Mismatch, Slot, Snapshot, Unavailable, fill, flatten, frozen, join, types_in, varying

if TYPE_CHECKING:
    from .._core import Handle


def truth(value: Any) -> bool | PlainValue:
    if isinstance(value, LocalTensor):
        raise Refusal(
            "type",
            f"{value!r} is neither true nor false",
            "choose for each element with `asc2.where`, or reduce it to a scalar first",
        )
    result: bool | PlainValue = cast(value, int1) if isinstance(value, PlainValue) else bool(value)
    return result


@contextlib.contextmanager
def _inside(block: int) -> Iterator[list[Handle]]:
    builder().enter(block)
    try:
        yield builder().block_arguments()
    finally:
        builder().leave()


def _merged(first: Any, second: Any, construct: str, ways: str) -> Any:
    for value in (first, second):
        if isinstance(value, Unavailable):
            return value
        if value is MISSING:
            return Unavailable(
                f"is set only inside a run-time {construct} that may not run", f"give it a value before the {construct}"
            )
    try:
        return join(first, second)
    except Mismatch as mismatch:
        return Unavailable(
            f"is {ways.format(*mismatch.args)}",
            "give it one dtype and shape, with `.to` or `broadcast_to`, or use two names",
        )


def branch(
    variables: dict[str, Any], condition: PlainValue, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """Run one of two bodies, and give what it returned."""
    snapshot = Snapshot(variables)
    blocks, results, changes = [], [], []
    for body in (then, otherwise):
        blocks.append(builder().new_block([]))
        with _inside(blocks[-1]):
            results.append(frozen(body()))
        changes.append({slot: snapshot.current(slot) for slot in snapshot.changed()})
        snapshot.restore()

    slots = list({**changes[0], **changes[1]})
    outcomes = [
        [result, *(changed.get(slot, snapshot.original(slot)) for slot in slots)]
        for result, changed in zip(results, changes, strict=True)
    ]
    patterns = [
        _merged(first, second, "branch", "{} in one run-time branch and {} in the other")
        for first, second in zip(*outcomes, strict=True)
    ]
    if isinstance(patterns[0], Unavailable):
        raise Refusal("type", f"the value {patterns[0].reason}", patterns[0].help)
    passed: list[Handle] = []
    for block, outcome in zip(blocks, outcomes, strict=True):
        with _inside(block):
            passed = _flatten_all(patterns, outcome)
            builder().control("scf.yield", passed, [])
    result, *values = fill(patterns, iter(builder().control("scf.if", [condition._handle], passed, *blocks)))
    for slot, value in zip(slots, values, strict=True):
        snapshot.assign(slot, value)
    return result


def _flatten_all(patterns: list[Any], values: list[Any]) -> list[Handle]:
    return [
        handle
        for pattern, value in zip(patterns, values, strict=True)
        if not isinstance(pattern, Unavailable)
        for handle in flatten(pattern, value)
    ]


class _Carried:
    """What a loop passes from one trip to the next. It is found by walking the body until nothing new varies."""

    def __init__(self, variables: dict[str, Any], assigned: list[str]) -> None:
        self._snapshot = Snapshot(variables)
        self._patterns: dict[Slot, Any] = {
            (0, name): varying(variables[name]) for name in assigned if isinstance(variables.get(name), Value)
        }
        self._numbers = {
            (0, name): varying(variables[name]) for name in assigned if isinstance(variables.get(name), int | float)
        }

    def types(self) -> list[Any]:
        return types_in(list(self._patterns.values()))

    def assign(self, handles: list[Handle]) -> None:
        self._snapshot.restore()
        for slot, value in zip(self._patterns, fill(list(self._patterns.values()), iter(handles)), strict=True):
            self._snapshot.assign(slot, value)

    def initial(self) -> list[Handle]:
        return _flatten_all(list(self._patterns.values()), [self._snapshot.original(slot) for slot in self._patterns])

    def end_trip(self) -> bool:
        """Pass on what the body left. False if more varies than was assumed, so that it must be walked again."""
        is_settled = True
        for slot in dict.fromkeys([*self._patterns, *self._snapshot.changed()]):
            before = self._patterns.get(slot, self._snapshot.original(slot))
            after = _merged(
                before, self._snapshot.current(slot), "loop", "{} before a run-time loop and {} at the end of its body"
            )
            is_settled &= after is before or before is MISSING
            self._patterns[slot] = after
        if is_settled:
            builder().control(
                "scf.yield",
                _flatten_all(list(self._patterns.values()), [self._snapshot.current(slot) for slot in self._patterns]),
                [],
            )
        return is_settled

    def settle(self, walk: Callable[[], list[int] | None]) -> list[int]:
        """Repeat `walk` until it gives the loop's blocks."""
        first_error = None
        while True:
            try:
                blocks = walk()
            except CompileError as error:
                # A counter that starts at 0 is still a Python number on the first walk, and may fail as one.
                first_error = first_error or error
                untried = {slot: pattern for slot, pattern in self._numbers.items() if slot not in self._patterns}
                if not untried or error.kind == "limit":
                    self._snapshot.restore()
                    raise first_error from first_error.__cause__
                self._patterns.update(untried)
                continue
            if blocks is not None:
                return blocks


def _counted(bounds: _ranges.range) -> tuple[list[Handle], Callable[[PlainValue], Any]]:
    """Bounds for `scf.for`, which counts only upwards, and how the loop's own index follows from its counter."""
    dtype = int64 if any(natural_dtype(bound) == int64 for bound in (bounds.start, bounds.stop, bounds.step)) else int32
    if builder().is_positive(operand(bounds.step)):
        return [
            cast(bound, dtype)._handle for bound in (bounds.start, bounds.stop, bounds.step)
        ], lambda counter: counter
    start, stop, step = (cast(bound, int64) for bound in (bounds.start, bounds.stop, bounds.step))
    trips = (stop - start + step + where(step > 0, -1, 1)) / step
    return [cast(bound, int64)._handle for bound in (0, trips, 1)], lambda counter: cast(start + counter * step, dtype)


def for_loop(
    variables: dict[str, Any], assigned: list[str], bounds: _ranges.range, body: Callable[[Any], None]
) -> None:
    limits, index_from = _counted(bounds)
    carried = _Carried(variables, assigned)

    def walk() -> list[int] | None:
        block = builder().new_block([limits[0][2:], *carried.types()])
        with _inside(block) as (counter, *arguments):
            carried.assign(arguments)
            body(index_from(wrap(counter)))
            return [block] if carried.end_trip() else None

    blocks = carried.settle(walk)
    initial = carried.initial()
    carried.assign(builder().control("scf.for", [*limits, *initial], initial, *blocks))


def while_loop(
    variables: dict[str, Any], assigned: list[str], test: Callable[[], Any], body: Callable[[], None]
) -> None:
    carried = _Carried(variables, assigned)

    def walk() -> list[int] | None:
        blocks = [builder().new_block(carried.types()) for _ in range(2)]
        with _inside(blocks[0]) as arguments:
            carried.assign(arguments)
            builder().control("scf.condition", [cast(test(), int1)._handle, *arguments], [])
        with _inside(blocks[1]) as arguments:
            carried.assign(arguments)
            body()
            return blocks if carried.end_trip() else None

    blocks = carried.settle(walk)
    initial = carried.initial()
    carried.assign(builder().control("scf.while", initial, initial, *blocks))
