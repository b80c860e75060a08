"""Seeded random kernels against NumPy. They compute with small whole numbers, so every result is exact."""

import importlib.util
import os
import random
import types

import ml_dtypes  # noqa: F401 - it gives NumPy the name bfloat16
import numpy as np
import pytest

import asc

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
            return self.nested(
                f"for {inner} in range({self.pick('zero', 'three', 'three', 2, 5, index)}):", inner, depth
            )
        if kind == "while":
            loop = self.nested(f"while {inner} < {self.pick('zero', 'three')}:", inner, depth)
            return [f"{inner} = zero", *loop, f"    {inner} += 1"]
        test = self.pick(f"{index} % 2 == 0", "zero > 0", f"asc2.reduce_max({self.pick(*NAMES)}) > 4")
        return self.nested(f"if {test}:", index, depth) + self.nested("else:", index, depth) * self.pick(0, 1)

    def prologue(self):
        return []

    def epilogue(self):
        return []

    def source(self):
        body = [
            *(f"{name} = asc2.global_tensor({name}_ptr, EXTENTS)" for name in ("x", "out")),
            *(f"{name} = {self.pick(self.load('three'), 'asc2.full(SHAPE, 0, DTYPE)')}" for name in NAMES),
            *self.prologue(),
            *self.block("three", 3),
            *self.block("zero", 2),
            f"last = asc2.global_tensor(last_ptr, [{4 * self.rows}, {self.cols}])",
            *(f"asc2.copy_out({name}, last, [{at * self.rows}, 0])" for at, name in enumerate(NAMES)),
            *self.epilogue(),
        ]
        return "\n".join([
            "import asc2",
            f"SHAPE, EXTENTS = [{self.rows}, {self.cols}], [{self.rows + 4}, {self.cols + 1}]",
            f"DTYPE = asc2.{self.dtype}",
            "def small(tile):",
            "    return asc2.minimum(asc2.maximum(tile, -9), 9)",
            "def function(x_ptr, out_ptr, last_ptr, sums_ptr, zero, three):",
            *(f"    {line}" for line in body),
            "kernel = asc2.jit(function)",
        ])  # fmt: skip


class ProductWriter(Writer):
    """Square tiles, with products, accumulators and views among the rest."""

    def __init__(self, seed):
        super().__init__(seed)
        self.rows = self.cols = self.pick(1, 5, 16, 16, 32, 32, 33)
        self.dtype = self.pick("float32", "float16", "float16", "bfloat16", "int8")
        self.sums = "asc2.int32" if self.dtype == "int8" else "asc2.float32"

    def matrix(self, index):
        tile = self.pick(self.load(index), self.load(index), *NAMES, "small(s).to(DTYPE)")
        offsets = f"[{self.pick(0, 16, 3, f'{index} * 16')}, {self.pick(0, 0, 16, -16)}]"
        return self.pick(tile, tile, f"{tile}.T", f"asc2.copy({tile}, offsets={offsets}, shape=SHAPE)")

    def start(self, index):
        row = f"asc2.copy_in(x, [{index}, 0], [1, SHAPE[1]], pad_value=0)"
        return self.pick(f"asc2.zeros_acc(SHAPE, {self.sums})", f"asc2.zeros_acc(SHAPE, {self.sums}, bias={row})")

    def tile(self, index, depth=2):
        if depth == 0 or self.random.random() < 0.6:
            return super().tile(index, depth)
        a, b = self.matrix(index), self.matrix(index)
        total = self.pick("s", "t", f"{a} @ {b}", f"asc2.matmul({a}, {b}, {self.pick('s', 't', *NAMES)})")
        return f"small({total}).to(DTYPE)"

    def statement(self, index, depth):
        acc = self.pick("s", "t")
        return self.pick(
            *[super().statement(index, depth)] * 6,
            *[[f"asc2.matmul_acc({acc}, {self.matrix(index)}, {self.matrix(index)})"]] * 3,
            [f"{acc} = {self.start(index)}"],
            [f"asc2.copy_out({self.pick(acc, f'asc2.relu({acc})')}, sums, [{index} + 2 * SHAPE[0], 1])"],
        )

    def prologue(self):
        sums = "sums = asc2.global_tensor(sums_ptr, [4 * SHAPE[0], SHAPE[1]])"
        return [sums, *(f"{name} = {self.start('zero')}" for name in "st")]

    def epilogue(self):
        return ["asc2.copy_out(s, sums, [0, 0])", "asc2.copy_out(t, sums, [SHAPE[0], 0])"]


class _Tile(np.ndarray):
    def to(self, dtype):
        return self.astype(dtype.name)

    def __matmul__(self, other):
        return _matmul(self, other, 0)


def _matmul(a, b, addend):
    sums = np.int32 if a.dtype == np.int8 else np.float32
    return (np.dot(a.astype(sums), b.astype(sums)) + np.asarray(addend).astype(sums)).view(_Tile)


def _matmul_acc(acc, a, b):
    acc[...] = _matmul(a, b, acc)


def _copy(tile, offsets, shape):
    return _copy_in(np.pad(tile, 16), [16 + offset for offset in offsets], shape, 0)


def _full(shape, value, dtype):
    return np.full(shape, value).astype(dtype.name).view(_Tile)


def _copy_in(tensor, offsets, shape, pad_value):
    part = tensor[offsets[0] :, offsets[1] :][: shape[0], : shape[1]]
    tile = np.full(shape, pad_value, tensor.dtype)
    tile[: part.shape[0], : part.shape[1]] = part
    return tile.view(_Tile)


def _copy_out(tile, tensor, offsets):
    part = tensor[offsets[0] :, offsets[1] :][: tile.shape[0], : tile.shape[1]]
    part[...] = tile[: part.shape[0], : part.shape[1]]


ON_NUMPY = types.SimpleNamespace(
    global_tensor=np.reshape,
    copy_in=_copy_in,
    copy_out=_copy_out,
    maximum=lambda a, b: np.maximum(a, b).astype(a.dtype),
    minimum=lambda a, b: np.minimum(a, b).astype(a.dtype),
    relu=lambda a: np.maximum(a, 0),
    copy=_copy,
    matmul=_matmul,
    matmul_acc=_matmul_acc,
    zeros_acc=lambda shape, dtype, bias=0: _full(shape, bias, dtype),
    int32=asc.int32,
    float32=asc.float32,
    where=lambda *operands: np.where(*operands).view(_Tile),
    reshape=np.reshape,
    full=_full,
    reduce_max=lambda tile, axis=None, keep_dims=False: tile.max(axis, keepdims=keep_dims),
    reduce_min=lambda tile, axis=None, keep_dims=False: tile.min(axis, keepdims=keep_dims),
)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [Writer, ProductWriter])
def test_random_kernel(target, kind, seed, tmp_path):
    writer = kind(seed)
    path = tmp_path / "generated.py"
    path.write_text(writer.source())
    spec = importlib.util.spec_from_file_location("generated", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    x, out = np.random.default_rng(seed).integers(-9, 10, (2, *module.EXTENTS)).astype(writer.dtype)
    sums = np.zeros((4 * writer.rows, writer.cols), np.int32 if writer.dtype == "int8" else np.float32)
    actual = [x, out, np.zeros(sums.shape, writer.dtype), sums]
    expected = [each.copy() for each in actual]
    module.kernel[1](*actual, 0, 3)
    module.asc2 = ON_NUMPY
    module.function(*expected, 0, 3)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, err_msg=path.read_text())
