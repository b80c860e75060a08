"""Tiles and scalars from numbers, and the choice between two."""

from __future__ import annotations

from typing import Any

from ._dtypes import DataType, TensorLocation, dtype_name, expect_unified_buffer, float32, int1, int32, int64
from ._values import LocalTensor, Value, builder, cast, expect_tile, operand, static_ints, wrap

Location = TensorLocation | str | None


def natural_dtype(value: Any) -> DataType:
    """A run-time value's dtype, or the one that a Python number takes when nothing else decides."""
    if isinstance(value, Value):
        return value.dtype
    literal = operand(value)
    if isinstance(literal, bool):
        return int1
    if isinstance(literal, int):
        return int32 if -(2**31) <= literal < 2**31 else int64
    return float32


def number(value: Any, dtype: DataType) -> Any:
    """`value` as a run-time scalar of `dtype`."""
    return cast(value, dtype)


def full(shape: Any, value: Any, dtype: DataType | None = None, location: Location = None) -> LocalTensor:
    """A tile with `value` in every element. By default an int gives int32, and a float float32."""
    expect_unified_buffer(location)
    name = dtype_name(natural_dtype(value) if dtype is None else dtype)
    tile: LocalTensor = wrap(builder().convert(operand(value), ("tile", name, static_ints([shape], "a tile's extent"))))
    return tile


def full_like(input: LocalTensor, value: Any, location: Location = None) -> LocalTensor:
    """A tile of the shape and dtype of `input`, with `value` in every element."""
    return full(expect_tile(input, "full_like").shape, value, input.dtype, location)


def zeros(shape: Any, dtype: DataType = int32, location: Location = None) -> LocalTensor:
    """A tile of zeros. The default dtype is int32, as in PyAsc."""
    return full(shape, 0, dtype, location)


def zeros_like(input: LocalTensor, location: Location = None) -> LocalTensor:
    """Zeros in the shape and dtype of `input`."""
    return full_like(input, 0, location)


def empty(shape: Any, dtype: DataType, location: Location = None) -> LocalTensor:
    """A tile whose contents do not matter."""
    return zeros(shape, dtype, location)


def empty_like(tensor: LocalTensor, location: Location = None) -> LocalTensor:
    """A tile like `tensor` whose contents do not matter."""
    return zeros_like(tensor, location)


def where(mask: Any, src0: Any, src1: Any) -> Any:
    """`src0` where the mask is set, and `src1` elsewhere. Any of the three may be a scalar."""
    return wrap(builder().where(operand(mask), operand(src0), operand(src1)))
