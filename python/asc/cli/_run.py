"""`openasc run`: a script written for an Ascend device, on this machine."""

from __future__ import annotations

import argparse
import functools
import os
import sys

from ..runtime import config


def add_command(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "run",
        usage="openasc run [--backend B] [--platform P] (SCRIPT | -m MODULE) [ARGS ...]",
        help="run a script that was written for an Ascend device",
        description='Run a Python script or module. Where it calls set_platform("NPU"), it gets the simulator.',
    )
    parser.add_argument("--backend", choices=["Model", "CPU"], help="use this backend, whatever the script asks for")
    parser.add_argument(
        "--platform", metavar="P", help="compile for this chip, such as Ascend950PR_9599, whatever the script asks for"
    )
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, metavar="MODULE", help="run a module, as `python -m` does"
    )
    parser.add_argument("script", nargs=argparse.REMAINDER, metavar="SCRIPT", help="a file, and the arguments for it")
    parser.set_defaults(command=functools.partial(_run, parser))


def _run(parser: argparse.ArgumentParser, request: argparse.Namespace) -> int:
    script = request.script[1:] if request.script[:1] == ["--"] and not request.module else request.script
    if not request.module and not script:
        parser.error("give a SCRIPT, or -m MODULE")
    if not request.module and not os.path.exists(script[0]):
        parser.error(f"there is no file named {script[0]}")
    try:
        platform = request.platform and config._member(config.Platform, request.platform).value
    except ValueError as error:
        parser.error(str(error))
    os.environ[config._RUN_VARIABLE] = ",".join(filter(None, ["run", request.backend, platform]))
    # A fresh interpreter gives the script exactly the `sys.argv`, path, tracebacks and exit status that it expects.
    os.execv(sys.executable, [sys.executable, *(["-m", *request.module] if request.module else ["--"]), *script])
