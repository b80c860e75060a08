"""The `openasc` command."""

import argparse
from collections.abc import Sequence

from .. import __version__
from . import _run


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="openasc", description="Run Ascend NPU kernels on this machine.")
    parser.add_argument("--version", action="version", version=f"openasc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _run.add_command(commands)
    request = parser.parse_args(arguments)
    status: int = request.command(request)
    return status
