"""Choosing a backend, and compiling and launching kernels."""

from . import config, jit

__all__ = ["config", "jit"]
