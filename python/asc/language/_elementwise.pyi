# Generated from src/ir/elementwise.def by `python tests/test_stubs.py`. Do not edit.

from typing import Any, TypeAlias

from ._values import LocalTensor, PlainValue

_Operand: TypeAlias = LocalTensor | PlainValue | float

__all__ = [
    "abs",
    "add",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "ceil",
    "cos",
    "cosh",
    "div",
    "equal",
    "erf",
    "exp",
    "exp2",
    "floor",
    "greater",
    "greater_equal",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log2",
    "maximum",
    "minimum",
    "mul",
    "negative",
    "not_equal",
    "pow",
    "relu",
    "right_shift",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "sub",
    "tan",
    "tanh",
]

def add(input: _Operand, other: _Operand) -> Any:
    """Sum of `input` and `other`."""

def sub(input: _Operand, other: _Operand) -> Any:
    """`input` minus `other`."""

def mul(input: _Operand, other: _Operand) -> Any:
    """Product of `input` and `other`."""

def div(input: _Operand, other: _Operand) -> Any:
    """`input` divided by `other`. Integers truncate, and a zero integer divisor gives 0."""

def maximum(input: _Operand, other: _Operand) -> Any:
    """The larger of `input` and `other`, or NaN if either is NaN."""

def minimum(input: _Operand, other: _Operand) -> Any:
    """The smaller of `input` and `other`, or NaN if either is NaN."""

def pow(input: _Operand, other: _Operand) -> Any:
    """`input` to the power `other`. Integer results truncate."""

def bitwise_and(input: _Operand, other: _Operand) -> Any:
    """Bits set in both `input` and `other`."""

def bitwise_or(input: _Operand, other: _Operand) -> Any:
    """Bits set in `input` or in `other`."""

def bitwise_xor(input: _Operand, other: _Operand) -> Any:
    """Bits in which `input` and `other` differ."""

def left_shift(input: _Operand, other: _Operand) -> Any:
    """`input` shifted left by `other` bits. A count outside the width shifts every bit out."""

def right_shift(input: _Operand, other: _Operand) -> Any:
    """`input` shifted right by `other` bits, keeping its sign. A count outside the width shifts every bit out."""

def equal(input: _Operand, other: _Operand) -> Any:
    """Mask of where `input` equals `other`."""

def not_equal(input: _Operand, other: _Operand) -> Any:
    """Mask of where `input` differs from `other`, or either is NaN."""

def less(input: _Operand, other: _Operand) -> Any:
    """Mask of where `input` is below `other`."""

def less_equal(input: _Operand, other: _Operand) -> Any:
    """Mask of where `input` is at most `other`."""

def greater(input: _Operand, other: _Operand) -> Any:
    """Mask of where `input` is above `other`."""

def greater_equal(input: _Operand, other: _Operand) -> Any:
    """Mask of where `input` is at least `other`."""

def bitwise_not(input: _Operand) -> Any:
    """`input` with every bit flipped."""

def negative(input: _Operand) -> Any:
    """`input` with the opposite sign."""

def abs(input: _Operand) -> Any:
    """Absolute value of `input`."""

def relu(input: _Operand) -> Any:
    """The larger of `input` and 0."""

def floor(input: _Operand) -> Any:
    """The largest whole number that is at most `input`."""

def ceil(input: _Operand) -> Any:
    """The smallest whole number that is at least `input`."""

def sqrt(input: _Operand) -> Any:
    """Square root of `input`."""

def rsqrt(input: _Operand) -> Any:
    """One over the square root of `input`."""

def exp(input: _Operand) -> Any:
    """e to the power `input`."""

def exp2(input: _Operand) -> Any:
    """2 to the power `input`."""

def log(input: _Operand) -> Any:
    """Natural logarithm of `input`."""

def log2(input: _Operand) -> Any:
    """Base-2 logarithm of `input`."""

def sin(input: _Operand) -> Any:
    """Sine of `input`, in radians."""

def cos(input: _Operand) -> Any:
    """Cosine of `input`, in radians."""

def tan(input: _Operand) -> Any:
    """Tangent of `input`, in radians."""

def sinh(input: _Operand) -> Any:
    """Hyperbolic sine of `input`."""

def cosh(input: _Operand) -> Any:
    """Hyperbolic cosine of `input`."""

def tanh(input: _Operand) -> Any:
    """Hyperbolic tangent of `input`."""

def erf(input: _Operand) -> Any:
    """Error function of `input`."""
