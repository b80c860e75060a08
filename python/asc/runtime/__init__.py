"""Choosing a backend, and compiling and launching kernels."""

from . import config, jit, launcher

__all__ = ["config", "jit", "launcher"]
