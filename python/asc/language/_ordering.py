"""Operations that depend on the order of the elements along an axis. Indices are int32, and NaN is the largest."""

from typing import Any

from ._shapes import ravel, reshape
from ._values import LocalTensor, axis_of, builder, expect_tile, method, operand, static_int


def _along(tile: LocalTensor, axis: Any, operation: str) -> int:
    return axis_of(static_int(axis, "an axis"), expect_tile(tile, operation).rank)


def _arg_extreme(name: str, tile: LocalTensor, axis: Any, keep_dims: bool) -> Any:
    if axis is None:
        found = _arg_extreme(name, ravel(expect_tile(tile, name)), 0, keep_dims)
        return reshape(found, [1] * tile.rank) if keep_dims else found
    along = _along(tile, axis, name)
    positions = LocalTensor(builder().arg_extreme(operand(tile), along, name == "argmax"))
    return positions.max(along, keep_dims=keep_dims)


@method
def argmax(input: LocalTensor, axis: int | None = None, *, keep_dims: bool = False) -> Any:
    """The first position of the maximum along an axis, or among all elements. NaN wins."""
    return _arg_extreme("argmax", input, axis, keep_dims)


@method
def argmin(input: LocalTensor, axis: int | None = None, *, keep_dims: bool = False) -> Any:
    """The first position of the minimum along an axis, or among all elements. NaN wins."""
    return _arg_extreme("argmin", input, axis, keep_dims)


@method
def cumsum(input: LocalTensor, axis: int = -1) -> LocalTensor:
    """Running sums along an axis. Floats are added in float32, and a mask gives int32."""
    return LocalTensor(builder().cumsum(operand(input), _along(input, axis, "cumsum")))


@method
def argsort(input: LocalTensor, axis: int = -1, *, descending: bool = False) -> LocalTensor:
    """The indices that sort along an axis. Equal elements keep their order."""
    return LocalTensor(builder().argsort(operand(input), _along(input, axis, "argsort"), descending))


@method
def topk(input: LocalTensor, k: int, axis: int = -1, *, largest: bool = True) -> tuple[LocalTensor, LocalTensor]:
    """The `k` largest elements along an axis in order, and their indices. Of equal ones, the first comes first."""
    along, count = _along(input, axis, "topk"), static_int(k, "`k`")
    if not 1 <= count <= input.shape[along]:
        raise ValueError(f"`k` must be from 1 to {input.shape[along]}, the extent of axis {along}, not {count}")
    indices = argsort(input, along, descending=largest)[(*[slice(None)] * along, slice(count))]
    return LocalTensor(builder().take(operand(input), operand(indices), along, False)), indices


@method
def sort(input: LocalTensor, axis: int = -1, *, descending: bool = False) -> tuple[LocalTensor, LocalTensor]:
    """The elements sorted along an axis, and their indices. Equal elements keep their order."""
    along = _along(input, axis, "sort")
    return topk(input, input.shape[along], along, largest=descending)
