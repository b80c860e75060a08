"""What a compile or a launch raises and warns."""


class _Finding(Exception):
    kind: str

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class CodegenError(_Finding):
    """PyAsc's name for an error in a kernel's body."""


class CompileError(CodegenError, RuntimeError):
    """The kernel cannot be compiled. `kind` is a short word for why, such as "shape" or "ub-overflow"."""

    __module__ = "asc"


class UnsupportedSyntaxError(CompileError):
    """The kernel uses Python that kernels cannot."""

    __module__ = "asc.codegen.errors"


class KernelError(_Finding, RuntimeError):
    """The run found something that goes wrong on the chip. `kind` is a word such as "race" or "deadlock"."""

    __module__ = "asc"


class KernelWarning(_Finding, RuntimeWarning):
    """The run found something suspect. `kind` is a word such as "out-of-bounds" or "overflow"."""

    __module__ = "asc"


def compile_error(kind: str, text: str) -> CompileError:
    return (UnsupportedSyntaxError if kind == "syntax" else CompileError)(text, kind)


class Refusal(Exception):
    """Raised while a body is walked; the walker adds the place and makes it a CompileError."""

    def __init__(self, kind: str, message: str, help: str = "") -> None:
        super().__init__(message)
        self.kind, self.message, self.help = kind, message, help


def encoded(text: str) -> bytes:
    """Any text, as a C string for a message."""
    return text.replace("\0", " ").encode(errors="backslashreplace")
