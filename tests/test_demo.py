"""`make demo`: what it prints, and what its set-up does on a machine that lacks something."""

import os
import pathlib
import re
import runpy
import subprocess

import pytest

ROOT = pathlib.Path(__file__).parents[1]


def test_demo_reports_both_backends_and_writes_ascend_c(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.chdir(ROOT)
    runpy.run_path("examples/demo.py", run_name="__main__")
    output = capsys.readouterr().out
    for backend in ("Model", "CPU"):
        assert re.search(rf"^ +{backend} .*\d ms", output, re.MULTILINE)
    written = re.search(r"^Ascend C: (\S+)", output, re.MULTILINE)
    assert written
    assert "__aicore__ void softmax_kernel(" in pathlib.Path(written[1]).read_text()


class Machine:
    """This machine, except that CMake is too old, and that apt and sudo are stand-ins which keep a log."""

    def __init__(self, folder: pathlib.Path) -> None:
        self.folder = folder
        self.log = folder / "log"
        self.log.touch()
        self.provide("cmake", "echo cmake version 3.9.6")
        self.provide("sudo", 'exec "$@"')
        self.provide("dpkg", "true")
        self.provide("apt-get", f'echo "$*" >>"{self.log}"; [ "$1" = update ] || rm "{folder}/cmake"')

    def provide(self, name: str, script: str) -> None:
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)

    def set_up(self, system: str, version: str, **settings: str) -> subprocess.CompletedProcess[str]:
        release = self.folder / "os-release"
        release.write_text(f'ID={system}\nVERSION_ID="{version}"\n')
        settings |= {"PATH": f"{self.folder}:{os.environ['PATH']}", "OS_RELEASE": str(release)}
        command = [ROOT / "scripts" / "install-system-packages", "build"]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("version", ["12", "13"])
def test_debian_gets_what_it_lacks_and_then_set_up_is_silent(machine, version):
    first, second = machine.set_up("debian", version), machine.set_up("debian", version)
    assert (first.returncode, first.stdout) == (0, "Installing cmake\n")
    assert (second.returncode, second.stdout, second.stderr) == (0, "", "")
    update, install = machine.log.read_text().splitlines()
    assert update == "update"
    assert install.endswith("--no-install-recommends cmake")


@pytest.mark.parametrize(("system", "version"), [("fedora", "41"), ("debian", "11")])
def test_other_systems_are_told_what_to_install(machine, system, version):
    result = machine.set_up(system, version)
    assert result.returncode == 1
    assert re.findall(r"^  - (.*)", result.stderr, re.MULTILINE) == ["CMake 3.25 or later"]
    assert not machine.log.read_text()


def test_a_wrong_mlir_dir_is_named_and_installs_nothing(machine, tmp_path):
    result = machine.set_up("debian", "13", MLIR_DIR=str(tmp_path / "absent"))
    assert result.returncode == 1
    assert f"MLIR_DIR is {tmp_path / 'absent'}" in result.stderr
    assert not machine.log.read_text()


@pytest.mark.parametrize(
    ("apt", "complaint"),
    [
        ("echo E: no space left; exit 100", "E: no space left"),
        ("echo E: Unable to locate package lld-22; exit 100", "bookworm-security"),
        ("true", "still missing"),
    ],
)
def test_an_installation_that_did_not_help_is_an_error(machine, apt, complaint):
    machine.provide("apt-get", apt)
    result = machine.set_up("debian", "12")
    assert result.returncode == 1
    assert complaint in result.stderr
