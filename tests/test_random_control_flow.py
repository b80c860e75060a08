"""Random nests of loops, branches and jumps over scalars and tiles, against Python running the same text."""

import random
import runpy

import numpy as np
import pytest

import asc
import asc2

SCALARS, TILES = ["a", "b", "c"], ["x", "y"]


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = 0

    def scalar(self):
        left, right = self.random.choice(SCALARS), self.random.choice([*SCALARS, "n", "3", "7"])
        return f"({left} {self.random.choice('+-*')} {right}) % 11"

    def condition(self):
        test = f"{self.random.choice([*SCALARS, 'n'])} {self.random.choice(['<', '>', '!='])} {self.scalar()}"
        return test + self.random.choice(["", "", " and n % 2", " or a == 3"])

    def simple(self):
        a, b = self.random.sample(SCALARS, 2)
        x, y = self.random.sample(TILES, 2)
        return self.random.choice(
            [
                f"{a} = {self.scalar()}",
                f"{a} = {self.random.randrange(5)}",
                f"{a}, {b} = {b}, {self.scalar()}",
                f"{x} = {y} + {a}",
                f"{x}, {y} = {y}, {a} - {x}",
            ]
        )

    def statement(self, depth, in_loop):
        kind = self.random.choice(["simple", "if", "if", "for", "while"] if depth < 3 else ["simple"])
        if kind == "simple":
            return [self.simple()]
        if kind == "if":
            lines = [f"if {self.condition()}:", *self.block(depth + 1, in_loop, may_jump=True)]
        elif kind == "for":
            items = self.random.choice(["range(n)", "range(3)", "range(b % 4, -1, -1)", "(1, 4)"])
            lines = [f"for {self.random.choice(SCALARS)} in {items}:", *self.block(depth + 1, True)]
        else:
            self.counters += 1
            counter, limit = f"i{self.counters}", self.random.choice(["n", "2"])
            lines = [f"{counter} = 0", f"while {counter} < {limit}:", f"    {counter} += 1"]
            lines += self.block(depth + 1, True)
        if self.random.random() < 0.3:
            lines += ["else:", *self.block(depth + 1, in_loop, may_jump=True)]
        return lines

    def block(self, depth, in_loop, may_jump=False):
        lines = [line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth, in_loop)]
        if may_jump and self.random.random() < 0.5:
            lines.append(self.random.choice(["return y + b", *["break", "continue"] * 2 * in_loop]))
        return ["    " + line for line in lines]

    def text(self):
        head = ["def function(x, y, n):", "    a, b, c = 1, n, 2"]
        body = self.block(0, False) + self.block(0, False)
        return "\n".join([*head, *body, "    return x + 3 * y + 100 * a + 1000 * b + 10000 * c\n"])


@asc2.jit
def kernel(x_ptr, out_ptr, function: asc.ConstExpr):
    n, x = asc2.block_idx(), asc2.global_tensor(x_ptr, [16])
    result = function(asc2.copy_in(x, [0], [8]), asc2.copy_in(x, [8], [8]), n)
    asc2.copy_out(result, asc2.global_tensor(out_ptr, [6, 8]), [n, 0])


@pytest.mark.parametrize("seed", range(30))
def test_random_program(seed, backend, tmp_path):
    text = Program(seed).text()
    (tmp_path / "program.py").write_text(text)
    function = runpy.run_path(str(tmp_path / "program.py"))["function"]
    x, out = np.arange(16, dtype=np.int32).reshape(2, 8) ** 2, np.zeros((6, 8), np.int32)
    kernel[6](x, out, function)
    np.testing.assert_array_equal(out, [function(*x, n) for n in range(6)], err_msg=text)
