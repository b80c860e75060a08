"""Walks a kernel's syntax tree once. Compile-time values are real Python; the rest becomes IR."""
