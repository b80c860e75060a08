"""Where PyAsc keeps its compile errors."""

from . import errors

__all__ = ["errors"]
