"""Inputs that find faults, and comparisons that miss none."""

import ml_dtypes
import numpy as np

import asc
import asc2

FLOATS = ["float16", "bfloat16", "float32"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]
NUMBERS = FLOATS + INTEGERS


def edge_values(dtype):
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        near = [0, 1, 2, 3, 7, 8, limits.bits - 1, limits.bits, 100, limits.max // 2 + 1, limits.max - 1, limits.max]
        values = {sign * value for value in near for sign in (1, -1)} | {limits.min}
        return np.array(sorted(value for value in values if value >= limits.min), dtype)
    limits = ml_dtypes.finfo(dtype)
    eps = float(limits.eps)
    # 1 + eps / 2 and (1 + eps) + eps / 2 are ties, which round down and up.
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, eps / 2, 0.5, 1, 1 + eps, 1.5, 2, 2.5, 3, 88.5, 100]
    values = [sign * float(size) for size in [*sizes, limits.max, np.inf] for sign in (1, -1)]
    return np.array([*values, np.nan], dtype)


def random_values(dtype, count, seed=0):
    """Half of them near 1, and half from every bit pattern."""
    random = np.random.default_rng(seed)
    anything = random.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    usual = random.standard_normal(count) * 4 if dtype in FLOATS else random.integers(-20, 20, count)
    return np.where(np.arange(count) % 2, anything, usual.astype(dtype))


def as_float64(values):
    with np.errstate(invalid="ignore"):  # Signalling NaNs.
        return np.asarray(values).astype(np.float64)


def assert_identical(actual, expected, *inputs):
    """Bit for bit, but any NaN stands for any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = f"u{actual.itemsize}"
    wrong = actual.view(bits) != np.ascontiguousarray(expected).view(bits)
    wrong &= ~(np.isnan(as_float64(actual)) & np.isnan(as_float64(expected)))
    _report(wrong, actual, expected, inputs)


def errors_in_ulps(actual, exact):
    """Distance from the float64 `exact`, in units of the last place. Infinite where a NaN is on one side only."""
    limits = ml_dtypes.finfo(actual.dtype)
    beyond = 2.0**limits.maxexp  # Where an infinity would be, if it were the next number.
    got, wanted = (np.clip(as_float64(values), -beyond, beyond) for values in (actual, exact))
    exponent = np.frexp(np.maximum(np.abs(wanted), float(limits.smallest_normal)))[1]
    errors = np.abs(got - wanted) / np.ldexp(float(limits.eps), exponent - 1)
    errors = np.where(np.isinf(exact) & (as_float64(actual) != exact), np.inf, errors)
    return np.where(np.isnan(got) & np.isnan(wanted), 0, np.where(np.isnan(errors), np.inf, errors))


def assert_within_ulps(actual, exact, bound, *inputs):
    _report(errors_in_ulps(actual, exact) > bound, actual, exact, inputs)


def _report(wrong, actual, expected, inputs):
    examples = [
        f"at {index}: {[np.broadcast_to(each, actual.shape)[index] for each in inputs]} gives {actual[index]!r}, "
        f"not {expected[index]!r}"
        for index in map(tuple, np.argwhere(wrong)[:5].tolist())
    ]
    assert not examples, f"{wrong.sum()} of {wrong.size} differ:\n" + "\n".join(examples)


@asc2.jit
def _map_kernel(a_ptr, b_ptr, out_ptr, size: int, function: asc.ConstExpr, tile: asc.ConstExpr[int]):
    for start in range(asc2.block_idx() * tile, size, asc2.block_num() * tile):
        a = asc2.copy_in(asc2.global_tensor(a_ptr, [size]), [start], [tile])
        b = asc2.copy_in(asc2.global_tensor(b_ptr, [size]), [start], [tile])
        asc2.copy_out(function(a, b), asc2.global_tensor(out_ptr, [size]), [start])


def map_tiles(function, a, b, dtype, tile=333):
    """`function` of two rows of any length, in tiles that end inside a block and inside a vector."""
    out = np.full(a.size + 1, 77, dtype)
    _map_kernel[3](a, b, out, a.size, function, tile)
    assert out[-1] == 77
    return out[:-1]


@asc2.jit
def _whole_kernel(a_ptr, b_ptr, out_ptr, shapes: asc.ConstExpr, function: asc.ConstExpr):
    a = asc2.copy_in(asc2.global_tensor(a_ptr, shapes[0]), [0] * len(shapes[0]), shapes[0])
    b = asc2.copy_in(asc2.global_tensor(b_ptr, shapes[1]), [0] * len(shapes[1]), shapes[1])
    result = function(a, b)
    shape = result.shape if isinstance(result, asc2.LocalTensor) else ()
    asc2.static_assert(shape == shapes[2], f"the result has shape {shape}")
    asc2.copy_out(result, asc2.global_tensor(out_ptr, shape or [1]), [0] * len(shape or [1]))


def on_whole_tiles(function, a, b, like):
    """`function` of two arrays, each as one tile. The result must have the shape of `like`."""
    out = np.full(np.shape(like) or 1, 77, like.dtype)
    _whole_kernel[1](a, b, out, (a.shape, b.shape, np.shape(like)), function)
    return out.reshape(np.shape(like))
