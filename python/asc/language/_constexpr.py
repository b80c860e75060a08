"""Compile-time parameters."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ConstExpr(Generic[T]):
    """As an annotation, makes a parameter a compile-time value. Around an argument, does so for one launch."""

    def __init__(self, value: T | ConstExpr[T]) -> None:
        self.value: T = unwrap(value)

    def __repr__(self) -> str:
        return f"ConstExpr({self.value!r})"


def unwrap(value: Any) -> Any:
    return value.value if isinstance(value, ConstExpr) else value
