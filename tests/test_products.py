"""Matrix products. Operands are small whole numbers, so every sum is exact in any order."""

import ml_dtypes
import numpy as np
import pytest
import torch

import asc
import asc2
from asc.runtime import config
from conftest import C220, C310
from numerics import assert_identical, on_whole_tiles

DTYPES = ["float16", "bfloat16", "float32", "int8"]


def whole_numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


def product(a, b):
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int32 if a.dtype == np.int8 else np.float32)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("m", "k", "n"), [(1, 1, 1), (16, 16, 16), (11, 19, 41), (1, 300, 70), (70, 300, 1), (48, 2100, 33), (128, 64, 256)]
)
@pytest.mark.parametrize("flipped", ["", "a", "b", "ab"])
def test_any_shape_with_either_operand_transposed(m, k, n, flipped, dtype, target):
    if dtype == "float32" and k > 2000:
        k = 1100  # What L1 holds.
    a, b = whole_numbers((m, k), dtype), whole_numbers((k, n), dtype, 1)
    given = [np.ascontiguousarray(each.T) if name in flipped else each for name, each in zip("ab", (a, b), strict=True)]
    actual = on_whole_tiles(
        lambda x, y: (x.T if "a" in flipped else x) @ (y.T if "b" in flipped else y), *given, product(a, b)
    )
    assert_identical(actual + 0, product(a, b) + 0)


def test_int8_sums_past_what_float32_holds(target):
    a, b = np.full((16, 4001), -127, np.int8), np.full((4001, 16), 127, np.int8)
    assert_identical(on_whole_tiles(asc2.matmul, a, b, product(a, b)), product(a, b))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_random_operands_are_within_the_bound_of_a_float32_sum(dtype, target):
    a, b = (np.random.default_rng(0).standard_normal(shape).astype(dtype) for shape in [(40, 300), (300, 50)])
    wide = [each.astype(np.float64) for each in (a, b)]
    error = np.abs(on_whole_tiles(asc2.matmul, a, b, product(a, b)) - wide[0] @ wide[1])
    assert (error <= 300 * 2.0**-24 * (np.abs(wide[0]) @ np.abs(wide[1]))).all()


def test_nan_and_infinity_reach_only_their_rows_and_columns(target):
    a, b = np.ones((20, 20), np.float16), np.ones((20, 20), np.float16)
    a[3, 19], b[19, 5] = np.nan, np.inf
    assert_identical(on_whole_tiles(asc2.matmul, a, b, product(a, b)), product(a, b))


@pytest.mark.parametrize(("platform", "kept"), [(C220, 11), (C310, 10)])
def test_hf32_shortens_the_operands_of_one_product_only(platform, kept, backend):
    config.set_platform(backend, platform)
    a = (1 + np.arange(16 * 16).reshape(16, 16) * 2.0**-14).astype(np.float32)
    shortened = (np.rint(a.astype(np.float64) * 2**kept) / 2**kept).astype(np.float32)
    both = on_whole_tiles(
        lambda x, y: asc2.concat(asc2.matmul(x, y, hf32=True), x @ y),
        a,
        np.eye(16, dtype=np.float32),
        np.vstack([a, a]),
    )
    assert_identical(both, np.vstack([shortened, a]))


@asc2.jit
def tiled(a_ptr, b_ptr, bias_ptr, out_ptr, m: int, n: int, k: int, tile: asc.ConstExpr, finish: asc.ConstExpr):
    a, b = asc2.global_tensor(a_ptr, [m, k]), asc2.global_tensor(b_ptr, [k, n])
    for row in range(asc2.block_idx() * tile[0], m, asc2.block_num() * tile[0]):
        for col in range(0, n, tile[1]):
            bias = asc2.copy_in(asc2.global_tensor(bias_ptr, [n]), [col], [tile[1]], "BT")
            acc = asc2.zeros_acc(tile[:2], asc.int32 if a.dtype == asc.int8 else asc.float32, bias=bias)
            for step in range(0, k, tile[2]):
                left = asc2.copy_in(a, [row, step], [tile[0], tile[2]])
                asc2.matmul_acc(acc, left, asc2.copy_in(b, [step, col], [tile[2], tile[1]]))
            asc2.copy_out(finish(acc), asc2.global_tensor(out_ptr, [m, n]), [row, col])


def check_tiled(shape, tile, dtype, out_dtype=None, finish=asc2.LocalTensor.__pos__, reference=np.positive):
    m, n, k = shape
    a, b = whole_numbers((m, k), dtype), whole_numbers((k, n), dtype, 1)
    bias = whole_numbers(n, np.int32 if dtype == "int8" else dtype, 2)
    expected = reference(product(a, b) + bias.astype(product(a, b).dtype))
    out = np.full((m, n), 77, out_dtype or expected.dtype)
    tiled[3](a, b, bias, out, m, n, k, tile, finish)
    np.testing.assert_array_equal(out, expected.astype(out.dtype))
    return tiled.compile(a, b, bias, out, m, n, k, tile, finish)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(100, 126, 77), (33, 1, 200), (5, 70, 0)], ids=str)
@pytest.mark.parametrize("tile", [(32, 64, 32), (24, 20, 50)], ids=str)
def test_tails_and_bias_and_no_trips(shape, tile, dtype, target):
    check_tiled(shape, tile, dtype)


@pytest.mark.parametrize("out_dtype", ["float16", "bfloat16"])
def test_cast_and_relu_happen_on_the_way_out(out_dtype, target):
    compiled = check_tiled((50, 50, 900), (32, 32, 64), "float16", out_dtype, asc2.relu, lambda x: np.maximum(x, 0))
    assert compiled.memory["UB"] == 0
    assert "KERNEL_TYPE_AIC_ONLY" in compiled.ascendc


@pytest.mark.parametrize("tile", [(320, 288, 32), (16, 1500, 32), (1100, 16, 32)], ids=str)
def test_an_accumulator_larger_than_l0c_is_split(tile, target):
    check_tiled((1150, 330, 40) if tile[0] > 1000 else (330, 1600, 40), tile, "float16", "float16")


@pytest.mark.parametrize(("m", "k", "n"), [(500, 40, 300), (2100, 16, 3), (3, 16, 2100)])
def test_a_product_larger_than_l0_is_split(m, k, n, target):
    a, b = whole_numbers((m, k), "float16"), whole_numbers((k, n), "float16", 1)
    np.testing.assert_array_equal(on_whole_tiles(asc2.matmul, a, b, product(a, b)), product(a, b))


def test_pieces_of_a_product_reach_the_vector_core(target):
    a, b = whole_numbers((1100, 16), "float16"), whole_numbers((16, 8), "float16", 1)
    np.testing.assert_array_equal(on_whole_tiles(lambda x, y: x @ y * 2, a, b, product(a, b)), product(a, b) * 2)


def test_rows_further_apart_than_a_stride_reaches(target):
    @asc2.jit
    def kernel(a_ptr, out_ptr, width: int):
        a = asc2.copy_in(asc2.global_tensor(a_ptr, [20, width]), [0, width - 30], [20, 32])
        asc2.copy_out(a @ a.T, asc2.global_tensor(out_ptr, [20, 20]), [0, 0])

    a, out = whole_numbers((20, 70_000), "float32"), np.zeros((20, 20), np.float32)
    kernel[1](a, out, 70_000)
    np.testing.assert_array_equal(out, product(a[:, -30:], a[:, -30:].T))


def two_from_zero(a, b):
    first, second = asc2.zeros_acc([32, 32]), asc2.zeros_acc([32, 32])
    for _ in range(3):
        asc2.matmul_acc(first, a, b)
        asc2.matmul_acc(b, a, second)
    return first - 2 * second


def read_while_it_grows(a, b):
    acc, seen = asc2.zeros_acc([32, 32]), 0.0
    for _ in range(3):
        seen += acc
        asc2.matmul_acc(acc, a, b)
    return seen + acc


def one_start_for_two(a, b):
    start = a @ b
    return asc2.matmul(a, a, start) - asc2.matmul(b, b, start)


def start_from_outside_a_loop(a, b):
    start, total = a @ b, 0.0
    for _ in range(2):
        total += asc2.matmul(b, a, start)
    return total


def swapped_sums(a, b):
    first, second = a @ a, b @ b
    for _ in range(3):
        first, second = asc2.matmul(a, b, second), first
    return first - 2 * second


def add_in_a_helper(acc, a, b, times):
    for i in range(10):
        if i == times:
            break
        if i % 2 == 0:
            asc2.matmul_acc(acc, a, b)


def through_helpers_and_jumps(a, b):
    acc = asc2.zeros_acc([32, 32], bias=a[0])
    add_in_a_helper(acc, a, b, asc2.block_idx())
    add_in_a_helper(acc, b, a, asc2.block_idx() + 3)
    return acc


def added_to_in_one_arm_and_replaced_in_the_other(a, b):
    acc = asc2.zeros_acc([32, 32])
    for i in range(3):
        if i != 1:
            asc2.matmul_acc(acc, a, b)
        else:
            acc = asc2.zeros_acc([32, 32], bias=b[1])
    return acc


def from_l0c_to_l1(a, b):
    return asc2.relu(a @ b).to(a.dtype) @ b


def slices_in_l1(a, b):
    total = asc2.zeros_acc([32, 32])
    for k in range(-16, 48, 16):
        asc2.matmul_acc(total, asc2.copy(a, [0, k], [32, 16], "L0A"), b.T[:, k : k + 16].T)
    return total + a[:, 3:20] @ b[3:20] + a[:, :20] @ b[:20]


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (two_from_zero, lambda a, b: 3 * a @ b - 6 * b @ a),
        (read_while_it_grows, lambda a, b: 6 * a @ b),
        (one_start_for_two, lambda a, b: a @ a - b @ b),
        (start_from_outside_a_loop, lambda a, b: 2 * (a @ b + b @ a)),
        (swapped_sums, lambda a, b: b @ b + 2 * a @ b - 2 * (a @ a + a @ b)),
        (through_helpers_and_jumps, lambda a, b: a[0] + 2 * b @ a),
        (added_to_in_one_arm_and_replaced_in_the_other, lambda a, b: b[1] + a @ b),
        (from_l0c_to_l1, lambda a, b: np.maximum(a @ b, 0) @ b),
        (slices_in_l1, lambda a, b: a @ b + a[:, 3:20] @ b[3:20] + a[:, :20] @ b[:20]),
    ],
    ids=lambda each: each.__name__,
)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_sums_keep_their_values(function, reference, dtype, target):
    a, b = whole_numbers((32, 32), dtype), whole_numbers((32, 32), dtype, 1)
    expected = reference(a.astype(np.float32), b.astype(np.float32))
    np.testing.assert_array_equal(on_whole_tiles(function, a, b, expected), expected)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_split_k_with_atomics(dtype, target):
    @asc2.jit
    def kernel(a_ptr, b_ptr, out_ptr, k: int):
        step = asc2.block_idx() * 32
        a = asc2.copy_in(asc2.global_tensor(a_ptr, [30, k]), [0, step], [32, 32])
        b = asc2.copy_in(asc2.global_tensor(b_ptr, [k, 45]), [step, 0], [32, 48])
        asc2.atomic_add(a @ b, asc2.global_tensor(out_ptr, [30, 45]), [0, 0])

    a, b = whole_numbers((30, 500), dtype), whole_numbers((500, 45), dtype, 1)
    out = np.ones_like(product(a, b))
    kernel[16](a, b, out, 500)
    np.testing.assert_array_equal(out, product(a, b) + 1)


FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


@pytest.mark.parametrize("left", FLOAT8)
@pytest.mark.parametrize("right", FLOAT8)
def test_8_bit_floats_on_the_950(left, right, backend):
    config.set_platform(backend, C310)
    a, b = whole_numbers((40, 70), left), whole_numbers((70, 33), right, 1)
    np.testing.assert_array_equal(on_whole_tiles(asc2.matmul, a, b, product(a, b)), product(a, b))


@pytest.mark.parametrize("dtype", FLOAT8)
def test_casts_to_and_from_8_bit_floats(dtype, backend):
    config.set_platform(backend, C310)
    every = np.arange(256, dtype=np.uint8).view(dtype)
    wide = every.astype(np.float32)
    assert_identical(on_whole_tiles(lambda x, _: x.to(asc.float32), every, every, wide), wide)
    finite = np.sort(wide[np.isfinite(wide)])
    ties = (finite[1:] + finite[:-1]) / 2
    x = np.concatenate(
        [wide, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), finite[[0, -1]] * 1.2, [1e30]],
        dtype=np.float32,
    )
    assert_identical(on_whole_tiles(lambda x, _: x, x, x, x.astype(dtype)), x.astype(dtype))


def test_pytorch_tensors_of_8_bit_floats(backend):
    config.set_platform(backend, C310)
    a, out = torch.arange(-8, 8).repeat(16, 1).to(torch.float8_e4m3fn), torch.zeros(16, 16)
    tiled[1](a, a, torch.zeros(16), out, 16, 16, 16, (16, 16, 32), abs)
    assert torch.equal(out, (a.float() @ a.float()).abs())
