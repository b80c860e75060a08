"""The type stub of the elementwise functions. Run this file to write it again from the operation table."""

import pathlib
import textwrap

import asc2
from asc import _core

STUB = pathlib.Path(__file__).parents[1] / "python" / "asc" / "language" / "_elementwise.pyi"
HEADER = """\
# Generated from src/ir/elementwise.def by `python tests/test_stubs.py`. Do not edit.

from typing import Any, TypeAlias

from ._values import LocalTensor, PlainValue

_Operand: TypeAlias = LocalTensor | PlainValue | float
"""


def stub_text():
    parts = [HEADER, "__all__ = [\n" + "".join(f'    "{name}",\n' for name in sorted(names())) + "]\n"]
    for name, arity, _, summary in _core.ELEMENTWISE:
        parameters = ", ".join(f"{parameter}: _Operand" for parameter in ("input", "other")[:arity])
        docstring = textwrap.fill(f'"""{summary}"""', 120, initial_indent="    ", subsequent_indent="    ")
        parts.append(f"def {name}({parameters}) -> Any:\n{docstring}\n")
    return "\n".join(parts)


def names():
    return [name for name, *_ in _core.ELEMENTWISE]


def test_stub_is_current():
    assert STUB.read_text() == stub_text(), "the stub is stale; run `.venv/bin/python tests/test_stubs.py`"


def test_each_row_of_the_table_is_a_documented_function():
    assert [getattr(asc2, name).__doc__ for name in names()] == [summary for *_, summary in _core.ELEMENTWISE]


def test_each_exported_name_exists():
    assert [name for name in asc2.__all__ if not hasattr(asc2, name)] == []


if __name__ == "__main__":
    STUB.write_text(stub_text())
