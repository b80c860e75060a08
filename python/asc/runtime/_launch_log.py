"""Lets a profiler hear of launches."""

from collections.abc import Callable

# Each is called with the kernel's name and the seconds that it ran on this machine.
listeners: list[Callable[[str, float], None]] = []
