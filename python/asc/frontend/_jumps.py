"""`break`, `continue` and `return`, as variables.

The IR has only structured control flow. So a jump sets flags, which loops and branches pass on like any other
variable, and the statements after it run under a test of them. A flag is a bool where the walk can tell.
"""

from __future__ import annotations

import ast
import dataclasses
from typing import Any

from ._merging import UNREAD, Unavailable

# No Python name has these brackets.
SKIPS = "<skips>"  # The rest of the loop's body, or of the function, does not run.
LEAVES = "<leaves>"  # The innermost loop makes no further trip.
RETURNS = "<returns>"
RESULT = "<result>"


def jump(variables: dict[str, Any], node: ast.Break | ast.Continue | ast.Return, result: Any = UNREAD) -> None:
    variables[SKIPS] = True
    variables[LEAVES] = not isinstance(node, ast.Continue)
    variables[RETURNS] = isinstance(node, ast.Return)
    variables[RESULT] = result


def resume(variables: dict[str, Any]) -> None:
    """We are on a path that has not jumped."""
    variables.update({SKIPS: False, LEAVES: False, RETURNS: False, RESULT: UNREAD})
    for name, value in variables.items():
        if isinstance(value, Unavailable) and value.unless_jumped:
            variables[name] = value.unless_jumped[0]


def rejoin(variables: dict[str, Any]) -> None:
    """Paths that jumped meet the others here, so what held only on the others is lost."""
    for name, value in variables.items():
        if isinstance(value, Unavailable) and value.unless_jumped:
            variables[name] = dataclasses.replace(value, unless_jumped=())


def contains(body: list[ast.stmt], kind: type[ast.Break | ast.Continue]) -> bool:
    """Whether the loop with this body has such a jump of its own."""
    for node in body:
        inner = getattr(node, "orelse", [])
        if isinstance(node, ast.If | ast.With):
            inner = [*node.body, *inner]
        if isinstance(node, kind) or contains(inner, kind):
            return True
    return False
