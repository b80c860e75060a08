"""Reductions and norms. Floats are combined in float32, and padding takes part like any element."""

from typing import Any

from ._values import LocalTensor, axis_of, builder, expect_tile, method, operand, static_ints, wrap


def _reduce(name: str, tile: LocalTensor, dims: tuple[Any, ...], keep_dims: bool) -> Any:
    rank = expect_tile(tile, name).rank
    axes = [axis_of(axis, rank) for axis in static_ints(dims, "an axis")] or list(range(rank))
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axes}")
    return wrap(builder().reduce(f"asctile.{name}", operand(tile), sum(1 << axis for axis in axes), keep_dims))


@method
def reduce_sum(input: LocalTensor, *dims: Any, keep_dims: bool = False) -> Any:
    """Sum along these axes, or all. With no axis left, the result is a scalar."""
    return _reduce("reduce_sum", input, dims, keep_dims)


@method
def reduce_prod(input: LocalTensor, *dims: Any, keep_dims: bool = False) -> Any:
    """Product along these axes, or all."""
    return _reduce("reduce_prod", input, dims, keep_dims)


@method
def reduce_max(input: LocalTensor, *dims: Any, keep_dims: bool = False) -> Any:
    """Maximum along these axes, or all. NaN wins."""
    return _reduce("reduce_max", input, dims, keep_dims)


@method
def reduce_min(input: LocalTensor, *dims: Any, keep_dims: bool = False) -> Any:
    """Minimum along these axes, or all. NaN wins."""
    return _reduce("reduce_min", input, dims, keep_dims)


@method
def softmax(input: LocalTensor) -> LocalTensor:
    """Softmax along the last axis. Load a short row with `pad_value=-inf`."""
    return LocalTensor(builder().softmax(operand(expect_tile(input, "softmax"))))


@method
def rms_norm(input: LocalTensor, gamma: LocalTensor, epsilon: Any) -> LocalTensor:
    """`input * gamma / sqrt(mean(input * input) + epsilon)`, with the mean along the last axis."""
    tile, weights = expect_tile(input, "rms_norm"), expect_tile(gamma, "rms_norm")
    return LocalTensor(builder().rms_norm(operand(tile), operand(weights), operand(epsilon)))


@method
def layer_norm(
    input: LocalTensor, gamma: LocalTensor, beta: LocalTensor, epsilon: Any, output_rstd: bool = True
) -> tuple[LocalTensor, ...]:
    """Normalise along the last axis. Gives the result, each row's mean, and its `1 / sqrt(variance + epsilon)`.

    Without `output_rstd`, the last is the variance.
    """
    tiles = [expect_tile(tile, "layer_norm")._handle for tile in (input, gamma, beta)]
    return tuple(map(LocalTensor, builder().layer_norm(tiles, operand(epsilon), output_rstd)))
