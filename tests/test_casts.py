"""Every pair of dtypes in every rounding, against the definition in exact fractions."""

import functools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import asc
import asc2
from numerics import FLOATS, INTEGERS, NUMBERS, as_float64, assert_identical, edge_values, map_tiles, random_values

HALF = Fraction(1, 2)
ROUNDINGS = {
    "Rint": round,
    "Floor": math.floor,
    "Ceil": math.ceil,
    "Round": lambda x: math.floor(x + HALF) if x > 0 else math.ceil(x - HALF),
    "Trunc": math.trunc,
    "Odd": lambda x: x if x.denominator == 1 else math.floor(x) | 1,
}


def to_integer(value, dtype, mode):
    limits = np.iinfo(dtype)
    if math.isnan(value):
        return 0
    whole = value if math.isinf(value) else ROUNDINGS[mode](Fraction(value))
    return min(max(whole, limits.min), limits.max)


def to_float(value, dtype, mode):
    if value == 0 or not math.isfinite(value):
        return float(value)
    limits = ml_dtypes.finfo(dtype)
    exponent = abs(value).bit_length() if isinstance(value, int) else math.frexp(value)[1]
    unit = Fraction(2) ** (max(exponent - 1, limits.minexp) - limits.nmant)
    size = abs(float(ROUNDINGS[mode](Fraction(value) / unit) * unit))
    if size > float(limits.max):
        goes_outward = mode in ("Rint", "Round") or mode == ("Ceil" if value > 0 else "Floor")
        size = math.inf if goes_outward else float(limits.max)
    return math.copysign(size, value)


@functools.cache
def inputs(dtype):
    """Ties and their neighbours for each precision, at several sizes."""
    ties = [
        sign * ((2**precision + odd) * 2**shift + nudge)
        for precision in (7, 8, 11, 15, 16, 24)
        for odd in (-1, 1, 3)
        for shift in (0, 4, 19, 37)
        for nudge in (-1, 0, 1)
        for sign in (1, -1)
    ]
    if dtype in INTEGERS:
        special = np.array([tie for tie in ties if np.iinfo(dtype).min <= tie <= np.iinfo(dtype).max], dtype)
    else:
        tiny = [sign * count * 2.0**shift for sign in (1, -1) for count in (1, 2, 3, 5) for shift in (-26, -25, -134)]
        with np.errstate(over="ignore"):
            special = np.array([*ties, *(tie / 2 for tie in ties), *tiny, 2.0**31, 2.0**32, 2.0**63]).astype(dtype)
    return np.concatenate([edge_values(dtype), special, random_values(dtype, 200)])


@functools.cache
def expected_for(source, to, mode):
    values = inputs(source) if source in INTEGERS else as_float64(inputs(source))
    convert = to_integer if to in INTEGERS else to_float
    return np.array([convert(value, to, mode) for value in values.tolist()], to)


@asc2.jit
def cast_kernel(x_ptr, out_ptr, size: asc.ConstExpr[int], modes: asc.ConstExpr):
    x = asc2.copy_in(asc2.global_tensor(x_ptr, [size]), [0], [size])
    for row, mode in enumerate(modes):
        asc2.copy_out(x.to(out_ptr.dtype, mode), asc2.global_tensor(out_ptr, [len(modes), size]), [row, 0])


@pytest.mark.parametrize(("source", "to"), [(a, b) for a in NUMBERS for b in NUMBERS if a != b])
def test_cast(source, to, target):
    modes = {name: name for name in ROUNDINGS if name != "Odd" or (source, to) == ("float32", "float16")}
    modes["Default"] = "Rint" if source in FLOATS and to in FLOATS else "Trunc"
    x = inputs(source)
    out = np.empty((len(modes), x.size), to)
    cast_kernel[1](x, out, x.size, [asc2.RoundMode[name] for name in modes])
    assert_identical(out, np.stack([expected_for(source, to, mode) for mode in modes.values()]), x)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_a_mask_converts_to_ones_and_zeros(dtype, target):
    x = inputs(dtype)
    actual = map_tiles(lambda a, _: a.to(asc.int1).to(asc.DataType(dtype)), x, x, dtype)
    assert_identical(actual, (as_float64(x) != 0).astype(dtype), x)
