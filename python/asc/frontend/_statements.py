"""Walks statements. Control flow on compile-time values just happens; on run-time values it becomes IR."""

from __future__ import annotations

import ast
import operator
from typing import Any

from .._errors import CompileError, Refusal
from ..language import _ranges
from ..language._program import static_assert
from ..language._values import PlainValue
from ._control_flow import for_loop, while_loop
from ._expressions import OPERATORS, Expressions, unsupported
from ._merging import Unavailable, name_values


class _Jump(BaseException):
    """A `break`, `continue` or `return` on its way out."""

    def __init__(self, keyword: str, value: Any = None) -> None:
        self.keyword, self.value = keyword, value


def _assigned_names(body: list[ast.stmt]) -> list[str]:
    nodes = (node for statement in body for node in ast.walk(statement))
    return list(
        dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )


class Statements(Expressions):
    def run(self) -> Any:
        try:
            self._execute(self.source.require_definition().body)
        except _Jump as jump:
            return jump.value
        return None

    def _execute(self, body: list[ast.stmt]) -> None:
        for node in body:
            try:
                self.count_statement()
                method = getattr(self, f"_{type(node).__name__}", None)
                if method is None:
                    raise unsupported(node)
                method(node)
            except Exception as error:
                explained = self.explain(error, node)
                raise explained from explained.__cause__

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.variables[target.id] = value
            name_values(value, target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, list(value))
        elif isinstance(target, ast.Subscript):
            container = self.evaluate(target.value)
            if not isinstance(container, list | dict):
                raise Refusal(
                    "type",
                    "only an entry of a list or dict can be assigned",
                    "tiles never change; write to a tensor with `copy_out`",
                )
            container[self.evaluate(target.slice)] = value
        elif isinstance(target, ast.Attribute) and not self.trace.nesting:
            setattr(self.evaluate(target.value), target.attr, value)
        else:
            raise Refusal(
                "syntax", "an attribute cannot be assigned inside a run-time loop or branch", "use a variable"
            )

    def _unpack(self, targets: list[ast.expr], values: list[Any]) -> None:
        for index, target in enumerate(targets):
            if isinstance(target, ast.Starred) and len(values) >= len(targets) - 1:
                end = len(values) - (len(targets) - index - 1)
                values[index:end] = [values[index:end]]
        if len(values) != len(targets):
            raise ValueError(f"cannot unpack {len(values)} values into {len(targets)} names")
        for target, value in zip(targets, values, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, value)

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            self.assign(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        old, change = self.evaluate(node.target), self.evaluate(node.value)
        self.locate(node)
        self.assign(node.target, getattr(operator, f"i{OPERATORS[type(node.op)]}")(old, change))

    def _Assert(self, node: ast.Assert) -> None:
        holds = self.test(node.test)
        if isinstance(holds, PlainValue):
            raise Refusal(
                "unsupported",
                "`assert` on a run-time value is not supported",
                "check it on the host, before the launch",
            )
        static_assert(holds, None if holds or node.msg is None else self.evaluate(node.msg))

    def _jump(self, keyword: str, crossed: list[str], value: Any = None) -> None:
        if "run-time" in crossed:
            raise Refusal(
                "syntax",
                f"`{keyword}` is not supported inside a run-time loop or branch",
                "put what follows under an `if`, or the condition into a `while`",
            )
        raise _Jump(keyword, value)

    def _Return(self, node: ast.Return) -> None:
        value = node.value and self.evaluate(node.value)
        if value is not None and self.depth == 0:
            raise Refusal("syntax", "a kernel cannot return a value", "write results to an argument with `copy_out`")
        self._jump("return", self.regions, value)

    def _Break(self, node: ast.Break) -> None:
        self._jump("break", self.regions[-1:])

    def _Continue(self, node: ast.Continue) -> None:
        self._jump("continue", self.regions[-1:])

    def _If(self, node: ast.If) -> None:
        self.choose(node, self.test(node.test), lambda: self._execute(node.body), lambda: self._execute(node.orelse))

    def _unrolled_trip(self, body: list[ast.stmt]) -> bool:
        """Returns whether the loop goes on."""
        try:
            with self.region("unrolled"):
                self._execute(body)
        except _Jump as jump:
            if jump.keyword == "return":
                raise
            return jump.keyword == "continue"
        return True

    def _run_time_trip(self, node: ast.For | ast.While) -> None:
        with self.region("run-time"):
            self._execute(node.body)
        self.locate(node)

    def _For(self, node: ast.For) -> None:
        items = self.evaluate(node.iter)
        if not isinstance(items, _ranges.range):
            for item in items:
                self.assign(node.target, item)
                if not self._unrolled_trip(node.body):
                    return
        elif isinstance(node.target, ast.Name):

            def trip(index: Any) -> None:
                self.assign(node.target, index)
                self._run_time_trip(node)

            self.variables[node.target.id] = Unavailable(
                "is the index of a run-time loop that has ended", "copy it to another variable inside the loop"
            )
            self.locate(node)
            for_loop(self.variables, _assigned_names(node.body), items, trip)
        else:
            raise Refusal("syntax", "the index of a loop over `range` must be one name")
        self._execute(node.orelse)

    def _While(self, node: ast.While) -> None:
        holds = self.test(node.test)
        try:
            if holds is not False:
                while_loop(
                    self.variables,
                    _assigned_names(node.body),
                    lambda: self.test(node.test),
                    lambda: self._run_time_trip(node),
                )
        except CompileError as error:
            # The loop may be meant for compile time, as when it halves a tile's size.
            try:
                while holds is True:
                    if not self._unrolled_trip(node.body):
                        return
                    holds = self.test(node.test)
            except CompileError:
                holds = True
            if holds is not False:
                raise error from error.__cause__
        self._execute(node.orelse)
