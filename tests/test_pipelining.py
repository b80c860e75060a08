"""Loops whose trips overlap, and the flags that let them."""

import re

import numpy as np
import pytest

import asc
import asc2
from test_products import check_tiled
from test_simulator import run_lowered, without

TILE_BYTES = 4096


@asc2.jit
def doubled(x_ptr, out_ptr, size: int, tile: asc.ConstExpr[int], hints: asc.ConstExpr):
    for start in asc2.range(0, size, tile, **hints):
        x = asc2.copy_in(asc2.global_tensor(x_ptr, [size]), [start], [tile])
        asc2.copy_out(x * 2, asc2.global_tensor(out_ptr, [size]), [start])


def arguments(size, tile=TILE_BYTES // 4, **hints):
    return np.arange(size, dtype=np.float32), np.zeros(size, np.float32), size, tile, hints


def loop_of(compiled):
    return compiled.ascendc.split("    for (", 1)[1].split("\n    }\n")[0]


@pytest.mark.parametrize(
    ("hints", "tiles"),
    [
        ({}, 4),
        ({"unroll_factor": 1}, 1),
        ({"unroll_factor": 3}, 6),
        ({"unroll_factor": 50}, 10),
        ({"gm_barrier": True}, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("size", [0, 1, 1024, 2049, 12_345])
def test_each_number_of_buffers_with_each_number_of_trips(hints, tiles, size, platform):
    x, out, *_ = given = arguments(size, **hints)
    doubled[1](*given)
    np.testing.assert_array_equal(out, x * 2)
    compiled = doubled.compile(*given)
    assert compiled.memory["UB"] == tiles * TILE_BYTES
    assert "PIPE_ALL" not in loop_of(compiled)
    assert max(map(int, re.findall(r"Flag<.*>\((\d+)\)", compiled.ascendc))) < 6


@pytest.mark.parametrize(("tile_kib", "tiles"), [(40, 4), (60, 3), (128, 1)])
def test_buffering_backs_off_when_memory_is_short(tile_kib, tiles):
    x, out, *_ = given = arguments(100_000, tile_kib * 256, unroll_factor=4)
    doubled[1](*given)
    np.testing.assert_array_equal(out, x * 2)
    assert doubled.compile(*given).memory["UB"] == tiles * tile_kib * 1024


def test_a_full_trip_has_one_flag_each_way_between_neighbouring_pipes(platform):
    loop = re.sub(
        r"if \(count < 1024\) \{.*?\n        \}", "", loop_of(doubled.compile(*arguments(5000))), flags=re.DOTALL
    )
    loop = re.sub(r"// .*", "", loop)
    assert "PipeBarrier" not in loop
    assert re.findall(r"(Set|Wait)Flag<AscendC::HardEvent::(\w+)>|(DataCopyPad|Muls)\(", loop) == [
        ("Wait", "V_MTE2", ""), ("", "", "DataCopyPad"), ("Wait", "MTE3_V", ""),
        ("Set", "MTE2_V", ""), ("Wait", "MTE2_V", ""), ("", "", "Muls"), ("Set", "V_MTE2", ""),
        ("Set", "V_MTE3", ""), ("Wait", "V_MTE3", ""), ("", "", "DataCopyPad"), ("Set", "MTE3_V", ""),
    ]  # fmt: skip


def test_a_load_may_run_exactly_one_trip_ahead(platform):
    """With both turns in one buffer it is a race, so the load does not wait for the trip before."""
    given = list(arguments(5000)[:3])
    text = doubled.compile(*arguments(5000)).lowered_mlir
    assert run_lowered(text, platform, given) is None
    offsets = [at for at, line in enumerate(text.splitlines()) if "arith.muli" in line and "%c1024_i64" in line]
    assert len(offsets) == 2
    for at in offsets:
        lines = text.splitlines()
        lines[at] = re.sub(r"arith.muli (%\w+), %\w+", r"arith.subi \1, \1", lines[at])
        assert run_lowered(without(lines), platform, given)[0] == "race"


@pytest.mark.parametrize("parallel", [False, True])
def test_arguments_that_overlap_need_a_promise_of_parallel_trips(parallel, platform):
    x, _, *rest = arguments(5000, parallel=parallel)
    assert ("MTE3_MTE2" in loop_of(doubled.compile(x, x, *rest))) != parallel
    doubled[1](x, x, *rest)
    np.testing.assert_array_equal(x, np.arange(5000) * 2)


@pytest.mark.parametrize(
    ("step", "shift", "gm_barrier", "waits"),
    [(4, 0, False, False), (4, 0, True, True), (3, 0, False, True), (4, 1, False, True)],
)
def test_trips_that_are_seen_to_be_apart_do_not_wait_for_each_other(step, shift, gm_barrier, waits, platform):
    @asc2.jit
    def kernel(x_ptr, rows: int):
        x = asc2.global_tensor(x_ptr, [rows, 64])
        for row in asc2.range(asc2.block_idx() * step, rows, asc2.block_num() * step, gm_barrier=gm_barrier):
            asc2.copy_out(asc2.copy_in(x, [row, 0], [4, 64]) + 1, x, [row + shift, 0])

    x, expected = np.zeros((2, 24, 64), np.float32)
    for row in range(0, 24, step):
        expected[row + shift : row + shift + 4] = (expected[row : row + 4] + 1)[: 24 - row - shift]
    kernel[1](x, 24)
    np.testing.assert_array_equal(x, expected)
    assert ("MTE3_MTE2" in loop_of(kernel.compile(x, 24))) == waits


def test_a_false_promise_of_parallel_trips_is_a_race(platform):
    @asc2.jit
    def kernel(x_ptr, parallel: asc.ConstExpr):
        x = asc2.global_tensor(x_ptr, [9, 64])
        for row in asc2.range(8, parallel=parallel):
            asc2.copy_out(asc2.copy_in(x, [row, 0], [1, 64]) + 1, x, [row + 1, 0])

    x = np.zeros((9, 64), np.float32)
    kernel[1](x, False)
    np.testing.assert_array_equal(x[:, 0], np.arange(9))
    with pytest.raises(asc.KernelError, match="global memory") as caught:
        kernel[1](x, True)
    assert caught.value.kind == "race"


@pytest.mark.parametrize(("trips", "taken"), [(0, 0), (0, 1), (3, 0), (3, 1)])
def test_the_first_use_of_a_load_is_in_a_loop_or_branch_that_may_not_run(trips, taken, target):
    @asc2.jit
    def kernel(x_ptr, out_ptr, trips: int, taken: int):
        x, total = asc2.copy_in(asc2.global_tensor(x_ptr, [100]), [0], [100]), 1.0
        for _ in range(trips):
            total += x
        if taken:
            total *= x
        asc2.copy_out(total - x, asc2.global_tensor(out_ptr, [100]), [0])

    x, out = np.arange(100, dtype=np.float32), np.zeros(100, np.float32)
    kernel[1](x, out, trips, taken)
    np.testing.assert_array_equal(out, (1 + trips * x) * (x if taken else 1) - x)


@pytest.mark.parametrize("trips", range(5))
def test_loaded_tiles_rotate_through_a_pipelined_loop(trips, target):
    @asc2.jit
    def kernel(x_ptr, out_ptr, trips: int):
        x, out = (asc2.global_tensor(each, [8, 126]) for each in (x_ptr, out_ptr))
        a, b, c = (asc2.copy_in(x, [row, 0], [1, 126]) for row in (5, 6, 7))
        for row in range(trips):
            asc2.copy_out(a, out, [row, 0])
            a, b, c = b, c, asc2.copy_in(x, [row, 0], [1, 126])
        asc2.copy_out(asc2.concat(a, b, c), out, [trips, 0])

    x, out = np.arange(8 * 126, dtype=np.float32).reshape(8, 126), np.zeros((8, 126), np.float32)
    kernel[1](x, out, trips)
    np.testing.assert_array_equal(out[: trips + 3], np.roll(x, 3, 0)[: trips + 3])


def test_many_nested_loops_share_the_event_ids(target):
    @asc2.jit
    def kernel(x_ptr, out_ptr, n: int):
        x, total = asc2.global_tensor(x_ptr, [n, 64]), 0.0
        for i in range(n):
            total += asc2.copy_in(x, [i, 0], [64])
            for _ in asc2.static_range(5):
                for j in asc2.range(i, unroll_factor=3):
                    total += asc2.copy_in(x, [j, 0], [64])
        asc2.copy_out(total, asc2.global_tensor(out_ptr, [64]), [0])

    x, out = np.arange(6 * 64, dtype=np.float32).reshape(6, 64), np.zeros(64, np.float32)
    kernel[1](x, out, 6)
    np.testing.assert_array_equal(out, (1 + 5 * np.arange(5, -1, -1)) @ x)


def test_every_memory_of_the_cube_core_is_doubled(platform):
    compiled = check_tiled((200, 200, 200), (64, 64, 64), "float16")
    half = 64 * 64 * 2
    assert min(compiled.memory["L0A"], compiled.memory["L0B"]) >= 2 * half
    assert compiled.memory["L0C"] == 4 * half
    assert compiled.memory["L1"] >= 4 * half
    assert compiled.ascendc.count("PIPE_ALL") == 1
