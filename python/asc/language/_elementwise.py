"""The elementwise functions, one for each row of the C core's table. _elementwise.pyi is generated from it too."""

from collections.abc import Callable
from typing import Any

from .. import _core
from ._values import elementwise, method


def _function(name: str, arity: int, summary: str) -> Callable[..., Any]:
    def unary(input: Any) -> Any:
        return elementwise(name, input)

    def binary(input: Any, other: Any) -> Any:
        return elementwise(name, input, other)

    function: Any = unary if arity == 1 else binary
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return method(function)  # type: ignore[no-any-return]  # It is one of the two above.


globals().update({name: _function(name, arity, summary) for name, arity, _, summary in _core.ELEMENTWISE})
__all__ = [name for name, *_ in _core.ELEMENTWISE]
