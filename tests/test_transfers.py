"""Loads and stores: tails in every dimension, padding, and the guard around the arguments' memory."""

import numpy as np
import pytest

import asc
import asc2
from numerics import NUMBERS, assert_identical


@asc2.jit
def load_and_store(x_ptr, tile_ptr, out_ptr, numbers_ptr, shape: asc.ConstExpr, pad: asc.ConstExpr):
    """Loads a window of `x` into `tile`, and stores it to the same window of `out`."""
    numbers = asc2.global_tensor(numbers_ptr, [3, len(shape)])
    extents, offsets, limits = [[asc2.copy_in(numbers, [row, axis]) for axis in range(len(shape))] for row in range(3)]
    tile = asc2.copy_in(asc2.global_tensor(x_ptr, extents), offsets, shape, real_shape=limits, pad_value=pad)
    asc2.copy_out(tile, asc2.global_tensor(tile_ptr, shape), [0] * len(shape))
    asc2.copy_out(tile, asc2.global_tensor(out_ptr, extents), offsets, real_shape=limits)


def check_windows(shape, dtype, pad):
    random = np.random.default_rng(0)
    for trial in range(25):
        extents = random.integers(1, 2 * np.array(shape) + 3) if trial else np.array(shape)
        offsets = random.integers(0, extents + 2) * (trial % 3 > 0)
        limits = random.integers(0, np.array(shape) + 1) if trial % 4 == 3 else shape
        x = random.integers(1, 100, extents).astype(dtype)
        tile, out = np.full(shape, 111, dtype), np.full_like(x, 112)
        load_and_store[1](x, tile, out, np.array([extents, offsets, limits]), shape, pad)

        window = tuple(slice(start, start + count) for start, count in zip(offsets, limits, strict=True))
        expected_tile, expected_out = np.full(shape, pad or 0, dtype), np.full_like(x, 112)
        expected_tile[tuple(map(slice, x[window].shape))] = expected_out[window] = x[window]
        assert_identical(tile, expected_tile)
        assert_identical(out, expected_out)


@pytest.mark.parametrize("dtype", [*NUMBERS, "uint64", "float64"])
@pytest.mark.parametrize("pad", [None, 7])
def test_tails_in_each_dtype(dtype, pad, target):
    check_windows((5, 37), dtype, pad)


@pytest.mark.parametrize(
    "shape", [(1,), (100,), (1, 126), (9, 1), (4, 64), (4100, 2), (3, 4, 5), (3, 1, 1), (2, 3, 1, 9)], ids=str
)
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_tails_in_each_shape(shape, dtype, target):
    check_windows(shape, dtype, 7)


@asc2.jit
def copy_declared(x_ptr, out_ptr, declared: int, start: int):
    tile = asc2.copy_in(asc2.global_tensor(x_ptr, [declared]), [start], [64])
    asc2.copy_out(tile + 1, asc2.global_tensor(out_ptr, [declared]), [start])


@pytest.mark.parametrize("start", [-70, -3, 60, 200, 2**40])
def test_no_byte_outside_an_argument_is_touched(start, target):
    x, out = np.full(700, 5, np.int32), np.zeros(700, np.int32)
    with pytest.warns(asc.KernelWarning) as caught:
        copy_declared[1](x[300:400], out[300:400], 2**50, start)
    assert [warning.message.kind for warning in caught] == ["out-of-bounds"] * 2
    assert "`x_ptr`, which has 400 bytes" in str(caught[0].message)
    index = np.arange(700) - 300
    assert_identical(out, 6 * ((index >= max(start, 0)) & (index < min(start + 64, 100))).astype(np.int32))


def test_a_stray_read_gives_zero(target):
    x, out = np.full(100, 5, np.int32), np.zeros(64, np.int32)
    with pytest.warns(asc.KernelWarning, match="reads as 0"):
        copy_declared[1](x[:10], out, 64, 0)
    assert out.tolist() == [6] * 10 + [1] * 54


@asc2.jit
def running_sum(x_ptr, rows: int):
    x = asc2.global_tensor(x_ptr, [rows, 100])
    for row in range(1, rows):
        asc2.copy_out(asc2.copy_in(x, [row - 1, 0], [1, 100]) + asc2.copy_in(x, [row, 0], [1, 100]), x, [row, 0])


def test_a_load_sees_the_store_before_it(target):
    x = np.arange(900, dtype=np.int32).reshape(9, 100)
    expected = x.cumsum(0, dtype=np.int32)
    running_sum[1](x, 9)
    assert_identical(x, expected)


@asc2.jit
def swap_halves(x_ptr):
    x = asc2.global_tensor(x_ptr, [256])
    first, second = asc2.copy_in(x, [0], [128]), asc2.copy_in(x, [128], [128])
    asc2.copy_out(second, x, [0])
    asc2.copy_out(first, x, [128])


def test_a_tile_keeps_its_value_when_its_source_is_overwritten(target):
    x = np.arange(256, dtype=np.float32)
    swap_halves[1](x)
    assert_identical(x, np.roll(np.arange(256, dtype=np.float32), 128))


@pytest.mark.parametrize("shift", [-5, 0, 5])
def test_arguments_may_overlap(shift, target):
    memory = np.arange(100, dtype=np.int32)
    expected = memory.copy()
    expected[10 + shift : 74 + shift] = memory[10:74] + 1
    copy_declared[1](memory[10:74], memory[10 + shift : 74 + shift], 64, 0)
    assert_identical(memory, expected)


@asc2.jit
def store_block_index(out_ptr):
    asc2.copy_out(asc2.block_idx() + 1, asc2.global_tensor(out_ptr, [asc2.block_num()]), [asc2.block_idx()])


def test_blocks_store_scalars_into_one_cache_line(target):
    out = np.zeros(16, np.int32)
    store_block_index[16](out)
    assert out.tolist() == list(range(1, 17))
    # The scalar unit's own store would write the whole line back, over the other blocks' elements.
    assert "out_ptr_gm.SetValue" not in store_block_index.compile(out).ascendc


@asc2.jit
def add_one(x_ptr, out_ptr, rows: int, cols: int, width: asc.ConstExpr[int]):
    x, out = asc2.global_tensor(x_ptr, [rows, cols]), asc2.global_tensor(out_ptr, [rows, cols])
    for row in range(asc2.block_idx() * 4, rows, asc2.block_num() * 4):
        for col in range(0, cols, width):
            asc2.copy_out(asc2.copy_in(x, [row, col], [4, width]) + 1, out, [row, col])


@pytest.mark.parametrize(("cols", "width", "skipped"), [(1024, 512, 0), (1024, 512, 1), (1030, 259, 4), (1032, 260, 0)])
def test_outputs_larger_than_the_caches_at_any_alignment(cols, width, skipped, backend):
    x = np.arange(2103 * cols, dtype=np.float32)
    out = np.full(skipped + x.size + 1, -1, np.float32)
    add_one[3](x, out[skipped:-1], 2103, cols, width)
    assert_identical(out, np.concatenate([[-1] * skipped, x + 1, [-1]], dtype=np.float32))
