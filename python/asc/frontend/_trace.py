"""From a kernel's function and arguments to tile IR."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import _core
from ..language._dtypes import DataType
from ..language._modes import changed_modes
from ..language._tensors import GlobalAddress
from ..language._values import active_builder, cast, wrap
from ._frame import Trace
from ._guards import Guards
from ._source import Source
from ._statements import Statements


class RunTime(NamedTuple):
    """An argument of which the compiler knows only the type."""

    kind: str  # "pointer" or "scalar"
    dtype: str

    @property
    def passed_as(self) -> str:
        return "float32" if self.kind == "scalar" and "float" in self.dtype else self.dtype


def trace(source: Source, arguments: dict[str, Any], options: dict[str, Any]) -> tuple[str, Guards]:
    """The kernel's MLIR, and what that depends on besides `arguments` and `options`."""
    definition = source.require_definition()
    parameters = {name: value for name, value in arguments.items() if isinstance(value, RunTime)}
    types: list[_core.Type] = [(parameter.kind, parameter.passed_as, ()) for parameter in parameters.values()]
    builder = _core.Builder(definition.name, types, (*source.place(definition), -1))
    token = active_builder.set(builder)
    try:
        variables = dict(arguments)
        for (name, parameter), handle in zip(parameters.items(), builder.block_arguments(), strict=True):
            builder.name([handle], name)
            value = wrap(handle)
            variables[name] = (
                GlobalAddress(value) if parameter.kind == "pointer" else cast(value, DataType(parameter.dtype))
            )
        frame = Statements(Trace(builder, Guards(), options.get("capture_exceptions", True)), source, variables)
        if options.get("cv_ratio", 1) != 1:
            builder.annotate("cv_ratio", options["cv_ratio"])
        with changed_modes(debug=bool(options.get("debug")), cv_ratio=options.get("cv_ratio", 1)):
            frame.run()
        frame.locate(definition)
        return builder.finish(), frame.trace.guards
    finally:
        active_builder.reset(token)
        builder.close()
