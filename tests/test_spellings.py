"""Kernels as the generations of PyAsc, and its README, spell them."""

import importlib

import numpy as np
import pytest
import torch

import asc
import asc2
from asc.runtime import config


@asc2.jit
def vadd_kernel(
    x_ptr: asc.GlobalAddress,
    y_ptr: asc.GlobalAddress,
    out_ptr: asc.GlobalAddress,
    size: int,
    tile_size: asc.ConstExpr[int],
    tiles_each: asc.ConstExpr[int],
):
    x_gm = asc2.global_tensor(x_ptr, [size])
    y_gm = asc2.global_tensor(y_ptr, [size])
    out_gm = asc2.global_tensor(out_ptr, [size])
    for trip in range(tiles_each):
        off = (asc2.block_idx() * tiles_each + trip) * tile_size
        x = asc2.copy_in(x_gm, [tile_size], offsets=[off])
        y = asc2.copy_in(y_gm, [tile_size], offsets=[off])
        asc2.copy_out(x + y, out_gm, offsets=[off])


@pytest.mark.parametrize("size", [1, 127, 8192, 13243])
@pytest.mark.parametrize("chip", ["Ascend910B1", "Ascend950PR_9599"])
def test_vector_add_in_the_manner_of_the_readme(size, chip, backend):
    config.set_platform(backend, chip)
    x, y = torch.randn(2, size, generator=torch.Generator().manual_seed(size))
    padded = torch.full([size + 256], -1.0)
    vadd_kernel[16](x, y, padded[:size], size, 128, asc.ceildiv(asc.ceildiv(size, 128), 16))
    assert torch.equal(padded, torch.cat([x + y, torch.full([256], -1.0)]))


def test_misspelt_set_platform_works_and_gives_the_right_name():
    with pytest.warns(UserWarning, match="is called `set_platform`") as caught:
        asc.runtime.config.set_plarform("CPU", "Ascend910B4")
    assert [warning.filename for warning in caught] == [__file__]
    assert (config.get_backend(), config.get_platform()) == (config.Backend.CPU, config.Platform.Ascend910B4)


@pytest.mark.parametrize("name", ["asctile", "asc.experimental.asctile"])
def test_other_names_of_the_module(name):
    assert importlib.import_module(name) is asc2


@asc2.jit
def apply(x_ptr, out_ptr, body: asc.ConstExpr):
    body(asc2.global_tensor(x_ptr, [5, 20]), asc2.tensor(out_ptr, [4, 16]))


X = np.arange(100, dtype=np.float32).reshape(5, 20)
UB = asc2.TileLocation.UB
# Each reads the tile of shape [4, 16] at [4, 16], most of which is padding.
LOADS = {
    "offsets, shape": (0, lambda x: asc2.copy_in(x, [4, 16], [4, 16])),
    "tuples": (0, lambda x: asc2.load(x, (4, 16), (4, 16))),
    "shape=": (0, lambda x: asc2.copy_in(x, [4, 16], shape=[4, 16])),
    "all keywords": (0, lambda x: asc2.copy_in(src=x, offsets=[4, 16], shape=[4, 16])),
    "tensor=": (0, lambda x: asc2.load(tensor=x, shape=[4, 16], offsets=[4, 16])),
    "tile_id=": (0, lambda x: asc2.load(x, [4, 16], tile_id=[1, 1])),
    "location": (0, lambda x: asc2.load(x, [4, 16], [4, 16], UB)),
    "location as text": (0, lambda x: asc2.copy_in(x, [4, 16], [4, 16], "UB")),
    "location=": (0, lambda x: asc2.copy_in(x, [4, 16], [4, 16], location=asc2.TensorLocation.Auto)),
    "shape, location, offsets=": (0, lambda x: asc2.load(x, [4, 16], UB, offsets=[4, 16])),
    "positional pad": (-2, lambda x: asc2.load(x, [4, 16], [4, 16], -2)),
    "pad_value=": (-2, lambda x: asc2.load(x, [4, 16], tile_id=[1, 1], pad_value=-2)),
    "torch.Size": (0, lambda x: asc2.copy_in(x, [4, 16], torch.Size([4, 16]))),
}


@pytest.mark.parametrize("spelling", LOADS)
def test_load_of_a_tail(spelling, backend):
    pad, load = LOADS[spelling]
    out = np.full((4, 16), np.nan, np.float32)
    apply[1](X, out, lambda x, to: asc2.copy_out(load(x), to, [0, 0]))
    np.testing.assert_array_equal(out, np.pad(X[4:, 16:], [(0, 3), (0, 12)], constant_values=pad))


# Each moves a tile of shape [2, 8] from the given place in `x` to [2, 8] in `to`.
MOVES = {
    "offsets come first": ((1, 3), lambda x, to: asc2.store(asc2.load(x, [1, 3], [2, 8]), to, [2, 8])),
    "shape comes first": ((1, 3), lambda x, to: asc2.store(asc2.load(x, [2, 8], offsets=[1, 3]), to, offsets=[2, 8])),
    "tile_id": ((0, 8), lambda x, to: asc2.store(asc2.load(x, [2, 8], tile_id=[0, 1]), to, tile_id=[1, 1])),
    "src, dst": ((1, 3), lambda x, to: asc2.copy_out(src=asc2.load(x, [1, 3], [2, 8]), dst=to, offsets=[2, 8])),
    "value, tensor": ((1, 3), lambda x, to: asc2.store(value=asc2.load(x, [1, 3], [2, 8]), tensor=to, offsets=[2, 8])),
    "tile, tensor": ((1, 3), lambda x, to: asc2.store(tile=asc2.load(x, [1, 3], [2, 8]), tensor=to, offsets=[2, 8])),
}


@pytest.mark.parametrize("spelling", MOVES)
def test_arguments_are_bound_by_role(spelling, backend):
    (row, col), move = MOVES[spelling]
    out = np.zeros((4, 16), np.float32)
    apply[1](X, out, move)
    np.testing.assert_array_equal(out, np.pad(X[row : row + 2, col : col + 8], [(2, 0), (8, 0)]))


def test_load_without_a_shape_gives_a_scalar(backend):
    out = np.zeros((4, 16), np.float32)
    apply[1](X, out, lambda x, to: asc2.store(asc2.load(x, [2, 3]) + asc2.load(x, offsets=[4, 1]), to, offsets=[1, 5]))
    assert (out[1, 5], np.count_nonzero(out)) == (X[2, 3] + X[4, 1], 1)


def test_older_names_for_loops_blocks_and_numbers(backend):
    @asc2.jit(always_compile=True, static_alloc=True, reuse_alloc=1, opt_level=2, vf_fusion=True)
    def kernel(x_ptr: asc2.GlobalAddress, out_ptr: asc2.GlobalAddress, shape: asc2.ConstExpr[list]):
        x, out = asc2.tensor(x_ptr, [5, 20]), asc2.tensor(out_ptr, [5, 20])
        for row in asc2.range(asc.get_block_idx(), 5, asc.get_block_num(), unroll_factor=2, parallel=True):
            for col in range(asc2.num_tiles(x, 1, shape), unroll_factor=3, gm_barrier=True):
                tile = asc2.load(x, shape, tile_id=[row, col]) * asc.number(3, asc.float32)
                asc2.store(tile + asc2.cast(row, asc2.float_), out, tile_id=[row, col])

    out = np.zeros_like(X)
    kernel[2, None](X, out, shape=[1, 8], reuse_alloc=0)
    np.testing.assert_array_equal(out, 3 * X + np.arange(5)[:, None])
