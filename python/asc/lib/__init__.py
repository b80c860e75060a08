"""PyAsc's host-side libraries."""

from . import profiling, runtime

__all__ = ["profiling", "runtime"]
