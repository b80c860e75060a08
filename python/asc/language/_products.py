"""Matrix products. They add up in float32, or in int32 for int8."""

from __future__ import annotations

from typing import Any

from .._errors import Refusal
from ._creation import full
from ._dtypes import DataType, TensorLocation, float32, int32
from ._values import Accumulator, LocalTensor, builder, expect_tile, method, operand, static_ints


@method
def matmul(input: LocalTensor, other: LocalTensor, bias: Any = None, *, hf32: bool = False) -> LocalTensor:
    """`input @ other`, added to `bias`: a row, or anything else that broadcasts to the result.

    With `hf32`, float32 operands are shortened first, which the chip multiplies faster.
    """
    left, right = (operand(expect_tile(tile, "matmul")) for tile in (input, other))
    return LocalTensor(builder().matmul(left, right, operand(0 if bias is None else bias), hf32), TensorLocation.L0C)


def zeros_acc(shape: Any, dtype: DataType = float32, *, bias: LocalTensor | None = None) -> LocalTensor:
    """An accumulator for `matmul_acc`, which starts as zeros or with `bias` in every row."""
    extents = static_ints([shape], "a tile's extent")
    if len(extents) != 2 or dtype not in (float32, int32):
        raise ValueError(f"an accumulator is a matrix of float32 or int32, not {dtype}{list(extents)}")
    return Accumulator([full(extents, 0 if bias is None else bias, dtype)])


def matmul_acc(*arguments: Any, hf32: bool = False, **keywords: Any) -> None:
    """`matmul_acc(acc, input, other)`: add `input @ other` to an accumulator from `zeros_acc`, in place."""
    is_older = "acc" in keywords or (
        len(arguments) == 3 and isinstance(arguments[2], Accumulator) and not isinstance(arguments[0], Accumulator)
    )
    given = dict(
        zip(("input", "other", "acc") if is_older else ("acc", "input", "other"), arguments, strict=False), **keywords
    )
    if len(arguments) + len(keywords) != 3 or given.keys() != {"acc", "input", "other"}:
        raise TypeError("it takes an accumulator and two matrices")
    acc = given["acc"]
    if not isinstance(acc, Accumulator):
        raise Refusal(
            "type",
            "`matmul_acc` needs an accumulator from `zeros_acc`",
            "to add to any other tile, write `total = asc2.matmul(a, b, total)`",
        )
    total = matmul(given["input"], given["other"], acc, hf32=hf32)
    if (total.shape, total.dtype) != (acc.shape, acc.dtype):
        raise Refusal(
            "shape",
            f"the product is {total!r}, but the accumulator is {acc!r}",
            "give `zeros_acc` that shape and dtype",
        )
    acc._cell[0] = total
