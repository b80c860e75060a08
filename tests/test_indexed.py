"""Gather, scatter and atomic stores."""

import numpy as np
import pytest

import asc
import asc2
from numerics import as_float64, assert_identical
from test_arrays import WIDTHS, counting

INDEX = np.array([4, 0, -1, 7, 5, 2, 2**31 - 1, 1], np.int32)


@asc2.jit
def gather_kernel(
    x_ptr, index_ptr, out_ptr, count: int, shape: asc.ConstExpr, offsets: asc.ConstExpr, older: asc.ConstExpr
):
    x, index = asc2.global_tensor(x_ptr, shape), asc2.copy_in(asc2.global_tensor(index_ptr, [8]), [0], [8])
    if older:
        rows = asc2.gather(x, offsets, index, len(offsets) - 1, True, count, 9)
    else:
        rows = asc2.gather(x, offsets, len(offsets) - 1, index, num_indices=count, pad_value=9)
    asc2.copy_out(rows, asc2.global_tensor(out_ptr, rows.shape), [0] * rows.rank)


PLACES = [((9, 100), [2]), ((9, 1), [2]), ((3, 9, 32), [1, 2]), ((9, 3, 5), [2]), ((9,), [2]), ((2, 9), [1, 2])]


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize(("shape", "offsets"), PLACES, ids=str)
@pytest.mark.parametrize(("count", "older"), [(8, False), (5, True), (0, False)])
def test_gather(shape, offsets, count, older, dtype, target):
    x = counting(shape, dtype)
    source = x[(*offsets[:-1], slice(offsets[-1], None))]
    expected = np.full((8, *source.shape[1:]), 9, dtype)
    for row, index in enumerate(INDEX[:count]):
        if 0 <= index < len(source):
            expected[row] = source[index]
    if expected.ndim > 1:
        widening = [(0, 0)] * (expected.ndim - 1) + [(0, -expected.shape[-1] % (32 // x.itemsize))]
        expected = np.pad(expected, widening, constant_values=9)
    out = np.zeros_like(expected)
    gather_kernel[1](x, INDEX, out, count, shape, offsets, older)
    assert_identical(out, expected)


@asc2.jit
def scatter_kernel(
    rows_ptr, index_ptr, out_ptr, count: int, shape: asc.ConstExpr, offsets: asc.ConstExpr, older: asc.ConstExpr
):
    out, index = asc2.global_tensor(out_ptr, shape), asc2.copy_in(asc2.global_tensor(index_ptr, [8]), [0], [8])
    tile = [8, *shape[len(offsets) :]]
    rows = asc2.copy_in(asc2.global_tensor(rows_ptr, tile), [0] * len(tile), tile)
    if older:
        asc2.scatter(index, rows, out, offsets, len(offsets) - 1, real_shape=[count])
    else:
        asc2.scatter(rows, len(offsets) - 1, index, out, offsets, num_indices=count)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize(("shape", "offsets"), PLACES, ids=str)
@pytest.mark.parametrize(("count", "older"), [(8, False), (5, True)])
def test_scatter(shape, offsets, count, older, dtype, target):
    rows, out = counting((8, *shape[len(offsets) :]), dtype), np.full(shape, -1, dtype)
    expected = out.copy()
    part = expected[(*offsets[:-1], slice(offsets[-1], None))]
    for row, index in enumerate(INDEX[:count]):
        if 0 <= index < len(part):
            part[index] = rows[row]
    scatter_kernel[1](rows, INDEX, out, count, shape, offsets, older)
    assert_identical(out, expected)


def test_scatter_to_one_row_twice_keeps_one_of_the_two(target):
    rows, out = counting((8, 16), "float32"), np.zeros((9, 16), np.float32)
    scatter_kernel[1](rows, np.full(8, 3, np.int32), out, 8, out.shape, [0], False)
    assert (out[3] == rows).all(1).any()


@asc2.jit
def combine_kernel(x_ptr, out_ptr, plain_ptr, combine: asc.ConstExpr):
    x = asc2.copy_in(asc2.global_tensor(x_ptr, [16, 3, 100]), [asc2.block_idx(), 0, 0], [4, 128])
    combine(x, asc2.global_tensor(out_ptr, [3, 100]), [0, 0])
    asc2.copy_out(x, asc2.global_tensor(plain_ptr, [16, 3, 100]), [asc2.block_idx(), 0, 0])


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "float16", "bfloat16", "float32"])
@pytest.mark.parametrize(("name", "reference"), [("add", np.sum), ("max", np.max), ("min", np.min)])
def test_atomic_stores_from_16_blocks(name, reference, dtype, target):
    x = np.random.default_rng(0).integers(-7, 8, (17, 3, 100)).astype(dtype)
    out, plain = x[16].copy(), np.ones_like(x[:16])
    combine_kernel[16](x[:16], out, plain, getattr(asc2, f"atomic_{name}"))
    np.testing.assert_array_equal(as_float64(out), reference(as_float64(x), 0))
    assert_identical(plain, x[:16])


def test_float_atomics_meet_in_the_order_of_the_blocks_on_model(platform):
    x = np.random.default_rng(0).standard_normal((16, 3, 100), np.float32)
    out = np.zeros((3, 100), np.float32)
    combine_kernel[16](x, out, x.copy(), asc2.atomic_add)
    assert_identical(out, x.cumsum(0)[-1])


def test_a_histogram_of_scalar_atomics(target):
    @asc2.jit
    def kernel(x_ptr, counts_ptr):
        for i in range(asc2.block_idx(), 500, asc2.block_num()):
            asc2.atomic_add(
                1, asc2.global_tensor(counts_ptr, [10]), [asc2.copy_in(asc2.global_tensor(x_ptr, [500]), [i])]
            )

    x, counts = np.random.default_rng(0).integers(0, 10, 500), np.zeros(10, np.int32)
    kernel[7](x, counts)
    np.testing.assert_array_equal(counts, np.bincount(x))
