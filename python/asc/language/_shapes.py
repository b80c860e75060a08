"""The same elements in another shape."""

import functools
from typing import Any

from ._creation import full
from ._values import LocalTensor, axis_of, builder, expect_tile, method, operand, static_ints


@method
def reshape(input: LocalTensor, *shape: Any) -> LocalTensor:
    """The elements in row-major order, in a new shape. One extent may be -1."""
    return LocalTensor(builder().reshape(operand(expect_tile(input, "reshape")), static_ints(shape, "a tile's extent")))


@method
def ravel(input: LocalTensor) -> LocalTensor:
    """The elements in one row."""
    return reshape(input, -1)


@method
def expand_dims(input: LocalTensor, *axis: Any) -> LocalTensor:
    """Insert axes of extent 1 at these positions of the result."""
    positions = static_ints(axis, "an axis")
    shape = list(expect_tile(input, "expand_dims").shape)
    for position in sorted(axis_of(position, input.rank + len(positions)) for position in positions):
        shape.insert(position, 1)
    return reshape(input, shape)


@method
def squeeze(input: LocalTensor, *axis: Any) -> LocalTensor:
    """Remove these axes of extent 1, or all such. One axis always remains."""
    shape = expect_tile(input, "squeeze").shape
    removed = {axis_of(each, len(shape)) for each in static_ints(axis, "an axis")}
    for each in removed:
        if shape[each] != 1:
            raise ValueError(f"axis {each} of {list(shape)} has extent {shape[each]}, not 1")
    return reshape(
        input, [extent for each, extent in enumerate(shape) if (each not in removed if removed else extent != 1)] or [1]
    )


@method
def broadcast_to(input: Any, *shape: Any) -> LocalTensor:
    """Repeat along axes of extent 1 and along new leading axes, by NumPy's rules."""
    extents = static_ints(shape, "a tile's extent")
    if not isinstance(input, LocalTensor):
        return full(extents, input)
    return LocalTensor(builder().broadcast(operand(input), extents))


def broadcast_shapes(*shapes: Any) -> tuple[int, ...]:
    """The shape that all of these broadcast to."""
    return functools.reduce(builder().broadcast_shapes, (static_ints([shape], "an extent") for shape in shapes), ())


def broadcast_tensors(*tensors: LocalTensor) -> tuple[LocalTensor, ...]:
    """The tiles, each broadcast to the shape that they have in common."""
    shape = broadcast_shapes(*(expect_tile(tile, "broadcast_tensors").shape for tile in tensors))
    return tuple(broadcast_to(tile, shape) for tile in tensors)
