"""Seeded random kernels against NumPy. They compute with small whole numbers, so every result is exact."""

import importlib.util
import os
import random
import types

import numpy as np
import pytest

SEEDS = range(int(os.environ.get("RANDOM_KERNELS", "40")))
NAMES = "abcd"


class Writer:
    """Writes one function, which runs as a kernel and, with `asc2` replaced, as NumPy."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rows = self.random.choice([1, 2, 3, 8, 9])
        self.cols = self.random.choice([1, 7, 16, 64, 100, 126, 200])
        self.dtype = self.random.choice(["float32", "float32", "int32", "float16", "int16"])

    def pick(self, *choices):
        return self.random.choice(choices)

    def load(self, index):
        source = self.pick("x", "x", "out")
        offsets = f"[{index} * {self.pick(1, 2)}, {self.pick(0, 0, 3)}]"
        return f"asc2.copy_in({source}, {offsets}, SHAPE, pad_value={self.pick(0, 2)})"

    def tile(self, index, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.pick(*NAMES, self.load(index))
        a, b = self.tile(index, depth - 1), self.tile(index, depth - 1)
        return self.pick(
            f"small({a} {self.pick('+', '-', '*')} {b})",
            f"small({a} + {index})",
            f"asc2.{self.pick('maximum', 'minimum')}({a}, {b})",
            f"asc2.where({a} {self.pick('<', '==', '>=')} {b}, {self.pick(*NAMES)}, {self.pick(*NAMES, 1)})",
            f"small({a} - asc2.reduce_{self.pick('max', 'min')}({b}, {self.pick(0, 1)}, keep_dims=True))",
            f"small({a} * asc2.reduce_max({b}))",
            f"asc2.reshape(-asc2.reshape({a}, SHAPE[::-1]), SHAPE)",
            f"asc2.full(SHAPE, {self.pick(0, 0, 3)}, DTYPE)",
        )

    def block(self, index, depth):
        return [line for _ in range(self.random.randint(1, 4)) for line in self.statement(index, depth)]

    def nested(self, head, index, depth):
        return [head, *(f"    {line}" for line in self.block(index, depth - 1))]

    def statement(self, index, depth):
        kind = self.pick("assign", "assign", "swap", "store", *["for", "if", "while"] * (depth > 0))
        inner = f"i{depth}"
        if kind == "assign":
            return [f"{self.pick(*NAMES)} = {self.tile(index)}"]
        if kind == "swap":
            names = self.random.sample(NAMES, self.pick(2, 3))
            return [f"{', '.join(names)} = {', '.join(names[1:] + names[:1])}"]
        if kind == "store":
            return [f"asc2.copy_out({self.tile(index, 1)}, out, [{index} * {self.pick(1, 3)}, {self.pick(0, 1)}])"]
        if kind == "for":
            return self.nested(f"for {inner} in range({self.pick('zero', 'three', 'three', 2, index)}):", inner, depth)
        if kind == "while":
            loop = self.nested(f"while {inner} < {self.pick('zero', 'three')}:", inner, depth)
            return [f"{inner} = zero", *loop, f"    {inner} += 1"]
        test = self.pick(f"{index} % 2 == 0", "zero > 0", f"asc2.reduce_max({self.pick(*NAMES)}) > 4")
        return self.nested(f"if {test}:", index, depth) + self.nested("else:", index, depth) * self.pick(0, 1)

    def source(self):
        body = [
            *(f"{name} = asc2.global_tensor({name}_ptr, EXTENTS)" for name in ("x", "out")),
            *(f"{name} = {self.pick(self.load('three'), 'asc2.full(SHAPE, 0, DTYPE)')}" for name in NAMES),
            *self.block("three", 3),
            *self.block("zero", 2),
            f"last = asc2.global_tensor(last_ptr, [{4 * self.rows}, {self.cols}])",
            *(f"asc2.copy_out({name}, last, [{at * self.rows}, 0])" for at, name in enumerate(NAMES)),
        ]
        return "\n".join([
            "import asc2",
            f"SHAPE, EXTENTS = [{self.rows}, {self.cols}], [{self.rows + 4}, {self.cols + 1}]",
            f"DTYPE = asc2.{self.dtype}",
            "def small(tile):",
            "    return asc2.minimum(asc2.maximum(tile, -9), 9)",
            "def function(x_ptr, out_ptr, last_ptr, zero, three):",
            *(f"    {line}" for line in body),
            "kernel = asc2.jit(function)",
        ])  # fmt: skip


def _copy_in(tensor, offsets, shape, pad_value):
    part = tensor[offsets[0] :, offsets[1] :][: shape[0], : shape[1]]
    tile = np.full(shape, pad_value, tensor.dtype)
    tile[: part.shape[0], : part.shape[1]] = part
    return tile


def _copy_out(tile, tensor, offsets):
    part = tensor[offsets[0] :, offsets[1] :][: tile.shape[0], : tile.shape[1]]
    part[...] = tile[: part.shape[0], : part.shape[1]]


ON_NUMPY = types.SimpleNamespace(
    global_tensor=np.reshape,
    copy_in=_copy_in,
    copy_out=_copy_out,
    maximum=np.maximum,
    minimum=np.minimum,
    where=np.where,
    reshape=np.reshape,
    full=lambda shape, value, dtype: np.full(shape, value, dtype.name),
    reduce_max=lambda tile, axis=None, keep_dims=False: tile.max(axis, keepdims=keep_dims),
    reduce_min=lambda tile, axis=None, keep_dims=False: tile.min(axis, keepdims=keep_dims),
)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_kernel(target, seed, tmp_path):
    writer = Writer(seed)
    path = tmp_path / "generated.py"
    path.write_text(writer.source())
    spec = importlib.util.spec_from_file_location("generated", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    x, out = np.random.default_rng(seed).integers(-9, 10, (2, *module.EXTENTS)).astype(writer.dtype)
    actual = [x, out, np.zeros((4 * writer.rows, writer.cols), writer.dtype)]
    expected = [each.copy() for each in actual]
    module.kernel[1](*actual, 0, 3)
    module.asc2 = ON_NUMPY
    module.function(*expected, 0, 3)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, err_msg=path.read_text())
