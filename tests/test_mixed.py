"""Kernels with work for both kinds of core, and the flags between those."""

import re

import numpy as np
import pytest

import asc
import asc2
from asc.runtime import config
from conftest import C220, C310
from test_products import product, whole_numbers
from test_simulator import run_lowered, without


@asc2.jit
def chain(a_ptr, b_ptr, out_ptr, trips: int):
    """Vector work, a product, and vector work again."""
    b = asc2.copy_in(asc2.global_tensor(b_ptr, [40, 24]), [0, 0], [40, 24])
    for trip in range(trips):
        a = asc2.copy_in(asc2.global_tensor(a_ptr, [trips * 20, 40]), [trip * 20, 0], [20, 40])
        asc2.copy_out(abs((a + 1) @ b), asc2.global_tensor(out_ptr, [trips * 20, 24]), [trip * 20, 0])


def chain_arguments(trips):
    return [
        whole_numbers((trips * 20, 40), "float16"),
        whole_numbers((40, 24), "float16", 1),
        np.zeros((trips * 20, 24), np.float32),
        trips,
    ]


@pytest.mark.parametrize("trips", [0, 1, 40])
def test_tiles_go_to_the_cube_core_and_back(trips, target):
    a, b, out, _ = arguments = chain_arguments(trips)
    chain[1](*arguments)
    np.testing.assert_array_equal(out, abs(product(a + 1, b)))


@pytest.mark.parametrize(("platform", "has_workspace"), [(C220, True), (C310, False)])
def test_only_the_910b_goes_through_a_workspace(platform, has_workspace):
    config.set_platform("Model", platform)
    compiled = chain.compile(*chain_arguments(1))
    assert ("workspace" in compiled.memory) == ("__gm__ uint8_t* workspace" in compiled.ascendc) == has_workspace
    cube, vector = compiled.ascendc.split("if ASCEND_IS_AIC {")[1].split("\n    } else {\n")
    assert "Mmad(" in cube
    assert "Mmad(" not in vector
    assert "Adds(" in vector
    assert "Adds(" not in cube


def test_the_checker_misses_no_flag_between_the_cores(platform):
    arguments = chain_arguments(3)
    lines = chain.compile(*arguments).lowered_mlir.splitlines()
    flags = [at for at, line in enumerate(lines) if "ascendc.cross_" in line]
    assert run_lowered(without(lines), platform, arguments) is None
    assert len(flags) >= 4
    for at in flags:
        assert run_lowered(without(lines, at), platform, arguments)[0] in ("deadlock", "race")
    assert run_lowered(without(lines, *flags), platform, arguments)[0] == "race"


def test_a_race_between_the_cores_names_both(platform):
    @asc2.jit
    def kernel(x_ptr):
        x = asc2.copy_in(asc2.global_tensor(x_ptr, [16, 16]), [0, 0], [16, 16])
        asc2.copy_out(abs(x @ x), asc2.global_tensor(x_ptr, [16, 16]), [0, 0])

    x = np.zeros((16, 16), np.float32)
    lines = [line for line in kernel.compile(x).lowered_mlir.splitlines() if "ascendc.cross_" not in line]
    kind, text = run_lowered(without(lines), platform, [x])
    assert kind == "race"
    assert " of the cube core" in text
    assert " of vector core 0" in text


def test_the_cube_core_follows_scalars_from_the_vector_core(target):
    @asc2.jit
    def kernel(a_ptr, out_ptr):
        gm, acc = asc2.global_tensor(a_ptr, [64, 16]), asc2.zeros_acc([16, 16])
        largest = asc2.copy_in(gm, [0, 0], [1, 16]).max()
        for i in range(int(largest)):
            a = asc2.copy_in(gm, [i * 16, 0], [16, 16])
            if a[0, 1] >= 0:
                asc2.matmul_acc(acc, a, a)
        asc2.copy_out(acc, asc2.global_tensor(out_ptr, [16, 16]), [0, 0])

    a, out = whole_numbers((4, 16, 16), "float16"), np.zeros((16, 16), np.float32)
    a[:, 0, 1], a[0, 0, 0] = [1, -1, 2, 0], 4
    kernel[1](a, out)
    np.testing.assert_array_equal(out, sum(product(a[i], a[i]) for i in (0, 2, 3)))


def test_a_store_by_one_core_is_seen_by_the_other(target):
    @asc2.jit
    def kernel(x_ptr, trips: int):
        x = asc2.global_tensor(x_ptr, [16, 16])
        for _ in range(trips):
            square = asc2.copy_in(x, [0, 0], [16, 16])
            asc2.copy_out(square @ square, x, [0, 0])
            asc2.copy_out(asc2.copy_in(x, [0, 0], [16, 16]).maximum(-2).minimum(2) - 1, x, [0, 0])

    x = whole_numbers((16, 16), "float32")
    expected = x.copy()
    for _ in range(20):
        expected = (expected @ expected).clip(-2, 2) - 1
    kernel[1](x, 20)
    np.testing.assert_array_equal(x, expected)


def test_a_core_that_never_waits_for_data_does_not_overrun_its_flag(target):
    @asc2.jit
    def kernel(a_ptr, staged_ptr, out_ptr, trips: int):
        a = asc2.copy_in(asc2.global_tensor(a_ptr, [16, 16]), [0, 0], [16, 16])
        staged, out = (asc2.global_tensor(each, [trips * 16, 16]) for each in (staged_ptr, out_ptr))
        for i in asc2.range(trips, parallel=True):
            asc2.copy_out(a @ a, staged, [i * 16, 0])
            asc2.copy_out(asc2.copy_in(staged, [i * 16, 0], [16, 16]) + i, out, [i * 16, 0])

    a, out = whole_numbers((16, 16), "float16"), np.zeros((50, 16, 16), np.float32)
    kernel[1](a, out.copy(), out, 50)
    np.testing.assert_array_equal(out, product(a, a) + np.arange(50).reshape(50, 1, 1))


def test_blocks_of_both_kinds_of_core_meet(target):
    @asc2.jit
    def kernel(x_ptr, staged_ptr, out_ptr):
        me, blocks = asc2.block_idx(), asc2.block_num()
        x, staged, out = (asc2.global_tensor(each, [blocks, 16, 16]) for each in (x_ptr, staged_ptr, out_ptr))
        own = asc2.copy_in(x, [me, 0, 0], [16, 16])
        asc2.copy_out(own @ own, staged, [me, 0, 0])
        asc2.sync_all()
        asc2.copy_out(asc2.copy_in(staged, [(me + 1) % blocks, 0, 0], [16, 16]) @ own, out, [me, 0, 0])

    x, out = whole_numbers((24, 16, 16), "float32"), np.zeros((24, 16, 16), np.float32)
    kernel[24](x, out.copy(), out)
    np.testing.assert_array_equal(out, np.roll(x @ x, -1, 0) @ x)


@pytest.mark.parametrize("platform", [C220, C310])
@pytest.mark.parametrize("axis", ["M", "N"])
@pytest.mark.parametrize("size", [32, 64])
def test_two_vector_cores_each_take_half(platform, axis, size, backend):
    @asc2.jit(cv_ratio=2)
    def kernel(a_ptr, halves_ptr, out_ptr, trips: int):
        for trip in range(trips):
            block = asc2.block_idx() // asc2.sub_block_num() * trips + trip
            a = asc2.copy_in(asc2.global_tensor(a_ptr, [6, size, size]), [block, 0, 0], [size, size])
            half = asc2.copy(a @ a, distrib=asc2.DistribMode[f"SplitBy{axis}"])
            halves = asc2.global_tensor(halves_ptr, [6, 2, *half.shape])
            asc2.copy_out(half, halves, [block, asc2.sub_block_idx(), 0, 0])
            changed = (half + asc2.sub_block_idx()).to(asc.float16)
            joined = asc2.copy(changed, location="L1", distrib=asc2.DistribMode[f"JoinBy{axis}"])
            asc2.copy_out(joined @ a, asc2.global_tensor(out_ptr, [6, size, size]), [block, 0, 0])

    config.set_platform(backend, platform)
    a, halves, out = whole_numbers((6, size, size), "float16"), *np.zeros((2, 6, size, size), np.float32)
    kernel[2](a, halves, out, 3)
    along = 1 + "MN".index(axis)
    first, second = np.split(product(a, a), 2, along)
    np.testing.assert_array_equal(halves.ravel(), np.stack([first, second], 1).ravel())
    np.testing.assert_array_equal(out, np.concatenate([first, second + 1], along) @ a)


@pytest.mark.parametrize("ratio", [1, 2])
def test_code_under_a_strategy_stores_once(ratio, target):
    @asc2.jit
    def kernel(a_ptr, out_ptr):
        a = asc2.copy_in(asc2.global_tensor(a_ptr, [32, 32]), [0, 0], [32, 32])
        with asc2.cv_strategy(asc2.DistribMode.SplitByM):
            asc2.atomic_add(a @ a + 1, asc2.global_tensor(out_ptr, [32, 32]), [0, 0])

    a, out = whole_numbers((32, 32), "float16"), np.zeros((32, 32), np.float32)
    kernel[3](a, out, cv_ratio=ratio)
    np.testing.assert_array_equal(out, 3 * (product(a, a) + 1))


def test_cores_that_part_ways_are_a_deadlock(platform):
    @asc2.jit(cv_ratio=2)
    def kernel(a_ptr):
        gm = asc2.global_tensor(a_ptr, [16, 16])
        if asc2.sub_block_idx() == 0:
            a = asc2.copy_in(gm, [0, 0], [16, 16])
            asc2.copy_out((a + 1) @ a, gm, [0, 0])

    with pytest.raises(
        asc.KernelError, match=re.escape("the cube core waits here for another core of its block")
    ) as caught:
        kernel[1](np.zeros((16, 16), np.float32))
    assert caught.value.kind == "deadlock"
