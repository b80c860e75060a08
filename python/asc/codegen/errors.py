"""Errors in a kernel's body, under PyAsc's names."""

from .._errors import CodegenError, UnsupportedSyntaxError

__all__ = ["CodegenError", "UnsupportedSyntaxError"]
