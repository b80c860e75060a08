"""Run-time loops and branches. The callers hand in their bodies as functions that walk them."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .._errors import CompileError, Refusal
from ..language import _ranges
from ..language._creation import natural_dtype, where
from ..language._dtypes import int1, int32, int64
from ..language._values import LocalTensor, PlainValue, Value, builder, cast, operand, wrap
from ._guards import MISSING
from ._jumps import LEAVES, SKIPS, rejoin, resume
from ._merging import UNREAD, Mismatch, Slot, Snapshot, Unavailable, fill, flatten, frozen, join, types_in, varying

if TYPE_CHECKING:
    from .._core import Handle

_COUNTER = "<counter>"
_BRANCH_WAYS = "{} in one run-time branch and {} in the other"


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


def peek(variables: dict[str, Any], evaluate: Callable[[], Any]) -> Any:
    """What `evaluate` gives, without any of its effects."""
    snapshot = Snapshot(variables)
    with _inside(builder().new_block([])):
        value = evaluate()
    snapshot.restore()
    return value


def _merged(first: Any, second: Any, construct: str, ways: str) -> Any:
    for value in (first, second):
        if isinstance(value, Unavailable):
            return dataclasses.replace(value, unless_jumped=()) if value.unless_jumped else value
        if value is MISSING:
            return Unavailable(
                f"is set only inside a run-time {construct} that may not run", f"give it a value before the {construct}"
            )
    try:
        return join(first, second)
    except Mismatch as mismatch:
        help = "give it one dtype and shape, with `.to` or `broadcast_to`, or use two names"
        if not all(varying(value) for value in (first, second)):
            help = "only numbers, tiles and offsets can vary at run time; use it inside the " + construct
        return Unavailable(f"is {ways.format(*mismatch.args)}", help)


def _unless_jumped(value: Any, has_jumped: bool) -> Any:
    if has_jumped:
        return UNREAD
    return value.unless_jumped[0] if isinstance(value, Unavailable) and value.unless_jumped else value


def branch(
    variables: dict[str, Any], condition: PlainValue, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """Run one of two bodies, and give what it returned."""
    snapshot = Snapshot(variables)
    blocks, results, changed, ends, jumps = [], [], [], [], []
    for body in (then, otherwise):
        blocks.append(builder().new_block([]))
        with _inside(blocks[-1]):
            results.append(frozen(body()))
        changed += snapshot.changed()
        ends.append(snapshot.again())
        jumps.append(variables[SKIPS] is True)
        snapshot.restore()

    pairs, patterns = [results], [_merged(results[0], results[1], "branch", _BRANCH_WAYS)]
    if isinstance(patterns[0], Unavailable):
        raise Refusal("type", f"the value {patterns[0].reason}", patterns[0].help)
    slots = list(dict.fromkeys(changed))
    partial: dict[Slot, Unavailable] = {}
    for slot in slots:
        pair = [end.original(slot) for end in ends]
        pattern = _merged(pair[0], pair[1], "branch", _BRANCH_WAYS)
        if isinstance(pattern, Unavailable) and slot[0] == 0 and slot[1].isidentifier():
            pair = [_unless_jumped(*each) for each in zip(pair, jumps, strict=True)]
            narrower = _merged(pair[0], pair[1], "branch", _BRANCH_WAYS)
            if not isinstance(narrower, Unavailable):
                partial[slot], pattern = pattern, narrower
        pairs.append(pair)
        patterns.append(pattern)

    passed: list[Handle] = []
    for index, block in enumerate(blocks):
        with _inside(block):
            passed = _flatten_all(patterns, [pair[index] for pair in pairs])
            builder().control("scf.yield", passed, [])
    result, *values = fill(patterns, iter(builder().control("scf.if", [condition._handle], passed, *blocks)))
    for slot, value in zip(slots, values, strict=True):
        snapshot.assign(slot, dataclasses.replace(partial[slot], unless_jumped=(value,)) if slot in partial else value)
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

    def undo(self) -> None:
        self._snapshot.restore()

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
                    self.undo()
                    raise first_error from first_error.__cause__
                self._patterns.update(untried)
                continue
            except Refusal:
                self.undo()
                raise
            if blocks is not None:
                return blocks


def _counted(bounds: _ranges.range) -> tuple[list[PlainValue], Callable[[PlainValue], Any]]:
    """Bounds for `scf.for`, which counts only upwards, and how the loop's own index follows from its counter."""
    given = (bounds.start, bounds.stop, bounds.step)
    dtype = int64 if any(natural_dtype(bound) == int64 for bound in given) else int32
    if builder().is_positive(operand(bounds.step)):
        return [cast(bound, dtype) for bound in given], lambda counter: cast(counter, dtype)
    start, stop, step = (cast(bound, int64) for bound in given)
    trips = (stop - start + step + where(step > 0, -1, 1)) / step
    return [cast(bound, int64) for bound in (0, trips, 1)], lambda counter: cast(start + counter * step, dtype)


def _trip(variables: dict[str, Any], body: Callable[[], None]) -> None:
    resume(variables)
    body()
    variables[SKIPS] = False
    rejoin(variables)


def for_loop(
    variables: dict[str, Any], assigned: list[str], bounds: _ranges.range, body: Callable[[Any], None]
) -> None:
    limits, index_from = _counted(bounds)
    carried = _Carried(variables, assigned)

    def walk() -> list[int] | None:
        block = builder().new_block([limits[0]._handle[2:], *carried.types()])
        with _inside(block) as (counter, *arguments):
            carried.assign(arguments)
            _trip(variables, lambda: body(index_from(wrap(counter))))
            if variables[LEAVES] is not False:
                return []
            return [block] if carried.end_trip() else None

    if blocks := carried.settle(walk):
        initial = carried.initial()
        handles = [limit._handle for limit in limits]
        carried.assign(builder().control("scf.for", [*handles, *initial], initial, *blocks))
    else:
        carried.undo()
        _for_as_while(variables, assigned, limits, lambda counter: body(index_from(counter)))
    for name, value in bounds._hints.items():
        builder().annotate(name, value)


def _for_as_while(
    variables: dict[str, Any], assigned: list[str], limits: list[PlainValue], body: Callable[[PlainValue], None]
) -> None:
    """`scf.for` cannot end early."""
    outer = variables.get(_COUNTER, UNREAD)
    variables[_COUNTER], stop, step = (cast(limit, int64) for limit in limits)

    def trip() -> None:
        counter = variables[_COUNTER]
        body(counter)
        variables[_COUNTER] = counter + step

    while_loop(variables, [*assigned, _COUNTER], lambda: variables[_COUNTER] < stop, trip)
    variables[_COUNTER] = outer


def while_loop(
    variables: dict[str, Any], assigned: list[str], test: Callable[[], Any], body: Callable[[], None]
) -> None:
    carried = _Carried(variables, assigned)

    def walk() -> list[int] | None:
        blocks = [builder().new_block(carried.types()) for _ in range(2)]
        with _inside(blocks[0]) as arguments:
            carried.assign(arguments)
            leaves = variables[LEAVES]
            goes_on = test() if leaves is False else branch(variables, leaves, lambda: False, test)
            builder().control("scf.condition", [cast(goes_on, int1)._handle, *arguments], [])
        with _inside(blocks[1]) as arguments:
            carried.assign(arguments)
            _trip(variables, body)
            return blocks if carried.end_trip() else None

    blocks = carried.settle(walk)
    initial = carried.initial()
    carried.assign(builder().control("scf.while", initial, initial, *blocks))
