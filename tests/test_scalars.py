"""Run-time scalars: their dtypes, division, and Python's functions of numbers."""

import math
import operator

import numpy as np
import pytest

import asc
import asc2


@asc2.jit
def kernel(out_ptr, a, b, function: asc.ConstExpr):
    asc2.copy_out(function(a, b), asc2.global_tensor(out_ptr, [1]), [0])


def run(function, a, b=0, dtype=np.int64):
    out = np.zeros(1, dtype)
    kernel[1](out, a, b, function)
    return out.item()


def dtype_of(function, a, b=0):
    seen = []
    kernel.compile(
        np.zeros(1, np.int32), a, b, lambda a, b: seen.append(function(a, b).dtype.name) or 0, always_compile=True
    )
    return seen[0]


PAIRS = [(7, 2), (-7, 2), (7, -2), (-7, -2), (6, 3), (-6, 3), (0, -5), (2**40 + 1, -7), (-3, 2**35)]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lt", "ge", "eq"])
def test_integer_operators_follow_python(name, target):
    function = getattr(operator, name)
    expected = [function(a, b) for a, b in PAIRS]
    assert [run(function, a, b) for a, b in PAIRS] == expected
    assert [run(function, a, asc.ConstExpr(b)) for a, b in PAIRS] == expected
    assert [run(function, asc.ConstExpr(a), b) for a, b in PAIRS] == expected


def test_shifts_powers_and_unary_operators(target):
    def function(a, b):
        return (a << b) + (a >> b) + a**b + ~a - abs(a) + sum(divmod(-a, b))

    assert [run(function, a, 3) for a in (-21, 0, 21)] == [function(a, 3) for a in (-21, 0, 21)]


def test_slash_truncates_run_time_integers(target):
    pairs, expected = [(7, 2), (-7, 2), (7, -2), (-7, -2)], [3, -3, -3, 3]
    assert [run(operator.truediv, a, b, np.float32) for a, b in pairs] == expected
    assert [run(operator.truediv, a, asc.ConstExpr(float(b)), np.float32) for a, b in pairs] == expected


def test_slash_is_pythons_at_compile_time(target):
    assert run(operator.truediv, asc.ConstExpr(7), asc.ConstExpr(2), np.float32) == 3.5


@pytest.mark.parametrize(
    ("function", "a", "b"),
    [
        (operator.mul, 7, asc.ConstExpr(0.5)),
        (operator.truediv, 7, asc.ConstExpr(0.5)),
        (operator.truediv, 7, 2.0),
        (operator.truediv, asc.ConstExpr(7.0), 2),
        (operator.add, 0.25, 3),
        (operator.floordiv, -7.5, 2),
    ],
)
def test_other_mixes_of_integer_and_float_are_float32(function, a, b, target):
    assert dtype_of(function, a, b) == "float32"
    assert run(function, a, b, np.float32) == function(getattr(a, "value", a), getattr(b, "value", b))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (2**31 - 1, "int32"),
        (-(2**31), "int32"),
        (2**31, "int64"),
        (-(2**31) - 1, "int64"),
        (True, "int8"),
        (np.int64(3), "int64"),
        (np.int16(-3), "int16"),
        (np.uint32(2**32 - 1), "int64"),
        (np.float16(2), "float16"),
        (np.float64(2), "float32"),
        (2.0, "float32"),
    ],
)
def test_dtype_and_value_of_an_argument(value, dtype, target):
    assert dtype_of(lambda a, _: a, value) == dtype
    assert run(lambda a, _: a, value) == value


def test_model_warns_when_int32_overflows():
    with pytest.warns(asc.KernelWarning, match="int32") as caught:
        run(operator.mul, 2**20, 2**12)
    assert [warning.message.kind for warning in caught] == ["overflow"]


def test_division_by_zero_is_an_error(target):
    with pytest.raises(asc.KernelError, match="divided by zero"):
        run(operator.floordiv, 1, 0)


def test_addresses_are_computed_in_64_bits(target):
    @asc2.jit
    def far(x_ptr, out_ptr, rows, cols):
        x = asc2.global_tensor(x_ptr - np.int64(2**32), [rows, cols])
        asc2.copy_out(asc2.copy_in(x, [rows - 1, 0], [8]), asc2.global_tensor(out_ptr, [8]), [0])

    x, out = np.arange(8, dtype=np.int32), np.zeros(8, np.int32)
    far[1](x, out, 2**16 + 1, 2**16)
    np.testing.assert_array_equal(out, x)


@asc2.jit
def call(a, b, function: asc.ConstExpr, count: asc.ConstExpr):
    return function(*(a, b)[:count])


def run_call(function, *values):
    @asc2.jit
    def caller(out_ptr, a, b):
        asc2.copy_out(call(a, b, function, len(values)), asc2.global_tensor(out_ptr, [1]), [0])

    out = np.zeros(1, np.float32)
    caller[1](out, values[0], values[-1])
    return out.item()


@pytest.mark.parametrize(
    "name", ["sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "fabs"]
)
def test_math_functions_take_run_time_values(name, target):
    function = getattr(math, name)
    assert [run_call(function, x) for x in (0.75, 3)] == pytest.approx([function(0.75), function(3)], rel=1e-5)


@pytest.mark.parametrize("function", [math.pow, math.log, min, max, pow])
def test_functions_of_two_run_time_values(function, target):
    assert run_call(function, 6.5, 3) == pytest.approx(function(6.5, 3), rel=1e-5)


@pytest.mark.parametrize("function", [math.floor, math.ceil, math.trunc, round, int, float, bool, abs])
def test_conversions_follow_python(function, target):
    values = [-2.5, -0.25, 0.0, 1.5, 2.5, 2.75, -3]
    assert [run_call(function, x) for x in values] == [function(x) for x in values]


@pytest.mark.parametrize("function", [math.isnan, math.isinf, math.isfinite])
def test_classes_of_floats(function, target):
    values = [math.nan, math.inf, -math.inf, 1.0, 4]
    assert [run_call(function, x) for x in values] == [function(x) for x in values]
