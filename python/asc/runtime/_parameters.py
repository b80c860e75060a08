"""A kernel's parameters, and binding a launch's arguments to them."""

from __future__ import annotations

import inspect
import numbers
import types
import typing
from typing import Any, NamedTuple

from ..language._constexpr import ConstExpr
from ..language._values import describe
from ._options import OPTIONS


class Parameter(NamedTuple):
    name: str
    is_constant: bool
    expected: type | None = None  # The T of ConstExpr[T].

    def check(self, value: Any) -> Any:
        expected = self.expected
        if expected is None or isinstance(value, expected):
            return value
        if expected is int and isinstance(value, numbers.Integral):
            return int(value)
        if expected is float and isinstance(value, numbers.Real):
            return float(value)
        raise RuntimeError(f"`{self.name}` is annotated ConstExpr[{expected.__name__}], but is given {describe(value)}")


def _parameter(name: str, annotation: Any, function: types.FunctionType) -> Parameter:
    if isinstance(annotation, str) and "ConstExpr" in annotation:
        try:
            annotation = eval(annotation, function.__globals__)  # As `typing.get_type_hints` would.
        except (NameError, AttributeError):  # It names something local to an enclosing function.
            annotation = ConstExpr
    if typing.get_origin(annotation) is not ConstExpr:
        return Parameter(name, annotation is ConstExpr)
    (inner,) = typing.get_args(annotation)
    expected = typing.get_origin(inner) or inner
    return Parameter(
        name, True, expected if isinstance(expected, type) and expected not in (Any, types.UnionType) else None
    )


class Parameters:
    def __init__(self, function: types.FunctionType) -> None:
        self._name = function.__name__
        self._signature = inspect.signature(function, follow_wrapped=False)
        declared = self._signature.parameters.values()
        self.all = [_parameter(each.name, each.annotation, function) for each in declared]
        self._is_variadic = any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in declared)
        self._plain_count = -1 if any(each.kind > each.POSITIONAL_OR_KEYWORD for each in declared) else len(self.all)

    def bind(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """A value for each parameter, and the keywords that are options. A parameter may have an option's name."""
        if not keywords and len(positional) == self._plain_count:
            return positional, keywords
        if self._is_variadic:
            raise TypeError(f"`{self._name}` has `*` or `**` parameters, which a helper may have but a kernel may not")
        options = {
            name: keywords.pop(name)
            for name in list(keywords)
            if name in OPTIONS and name not in self._signature.parameters
        }
        try:
            bound = self._signature.bind(*positional, **keywords)
        except TypeError as error:
            raise TypeError(f"{self._name}(): {error}") from None
        bound.apply_defaults()
        return tuple(bound.arguments.values()), options
