"""Compile-time parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:
    # A kernel sees the value itself. A base of unknown type lets the parameter stand wherever its value could.
    _Transparent: Any
else:
    _Transparent = object


class ConstExpr(Generic[T], _Transparent):  # type: ignore[misc]  # That base is the point.
    """As an annotation, makes a parameter a compile-time value. Around an argument, does so for one launch."""

    def __init__(self, value: T | ConstExpr[T]) -> None:
        self.value: T = unwrap(value)

    def __repr__(self) -> str:
        return f"ConstExpr({self.value!r})"


def unwrap(value: Any) -> Any:
    return value.value if isinstance(value, ConstExpr) else value
