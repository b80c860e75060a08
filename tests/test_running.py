"""Choosing a backend, environment variables, `openasc run`, and launches beside threads, forks and signals."""

import concurrent.futures
import os
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import asc
import asc2
from asc.runtime import config

HANG_SECONDS = 120  # Only so that a hang fails the test.
PRELUDE = """\
import sys
import numpy as np
import asc, asc2
from asc.runtime import config

@asc2.jit
def fill(out_ptr, value: asc.ConstExpr):
    asc2.copy_out(asc2.full([8], value), asc2.global_tensor(out_ptr, [64]), [8 * asc2.block_idx()])

def check(value):
    out = np.zeros(64, np.int32)
    fill[8](out, value)
    assert (out == value).all()

def report():
    check(1)
    print(config.get_backend().value, config.get_platform().value, *sys.argv[1:])
"""


@pytest.fixture
def python(tmp_path):
    """Runs the interpreter in a directory that holds `script.py`, made of PRELUDE and `body`."""

    def run(body, *arguments, **variables):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(body))
        command, environment = [sys.executable, *(arguments or ["script.py"])], {**os.environ, **variables}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=HANG_SECONDS
        )

    return run


def printed(process):
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.strip()


@asc2.jit
def scale(x_ptr, out_ptr, rows, factor: asc.ConstExpr):
    total = 0.0
    for row in range(rows):
        # Rows are summed before they are scaled.
        total += asc2.copy_in(asc2.global_tensor(x_ptr, [rows, 64]), [row, 8 * asc2.block_idx()], [8])
    asc2.copy_out(total * factor, asc2.global_tensor(out_ptr, [64]), [8 * asc2.block_idx()])


X = np.arange(3 * 64, dtype=np.float32).reshape(3, 64)


def test_ascend_c_has_the_names_and_comments_of_the_source(platform):
    text = scale.compile(X, np.zeros(64, np.float32), 3, 2).ascendc
    assert "void scale(__gm__ float* x_ptr, __gm__ float* out_ptr, int32_t rows" in text
    assert "for (int32_t row = 0; row < rows; row += 1)" in text
    assert "LocalTensor<float> total(" in text
    assert "// # Rows are summed before they are scaled.\n" in text
    assert f"// {scale.fn.__code__.co_firstlineno + 3}: for row in range(rows):\n" in text


def test_names_that_cpp_cannot_take_are_changed():
    @asc2.jit
    def new(template, half, N):
        int = 0
        while int < N:
            int += half
        for é in range(int):
            asc2.copy_out(é, asc2.global_tensor(template, [8]), [é])

    text = new.compile(np.zeros(8, np.int32), 2, 8).ascendc
    assert "void new_(__gm__ int32_t* template_, int32_t half_, int32_t N" in text
    assert "int32_t int_ = 0;" in text
    assert "for (int32_t vc3a9 = 0;" in text


def test_compile_does_not_launch(backend):
    out = np.zeros(64, np.float32)
    compiled = scale.compile(X, out, 3, factor=2)
    assert not out.any()
    assert ("asctile.load" in compiled.mlir, "asctile." in compiled.lowered_mlir) == (True, False)
    assert 2 * 32 <= compiled.memory["UB"] <= 1024


def test_dump_path_gets_each_stage_of_the_last_launch(backend, tmp_path, monkeypatch):
    out = np.zeros(64, np.float32)
    compiled = scale.compile(X, out, 3, 5)
    monkeypatch.setenv("PYASC_DUMP_PATH", str(tmp_path / "new" / "dump"))
    scale[8](X, out, 3, 4)
    scale[8](X, out, 3, 5)
    assert {path.name: path.read_text() for path in (tmp_path / "new" / "dump").iterdir()} == {
        "codegen.mlir": compiled.mlir,
        "ascir.mlir": compiled.lowered_mlir,
        "ascendc.cpp": compiled.ascendc,
    }
    np.testing.assert_array_equal(out, 5 * X.sum(axis=0))


def test_dump_path_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PYASC_DUMP_PATH", str(tmp_path / "file"))
    with pytest.raises(OSError, match="cannot write to PYASC_DUMP_PATH="):
        scale.compile(X, X, 3, 1)


def test_dry_run_compiles_but_does_not_launch(backend, monkeypatch):
    out = np.zeros(64, np.float32)
    monkeypatch.setenv("PYASC_DRY_RUN", "1")
    scale[8](X, out, 3, 1)
    assert not out.any()
    with pytest.raises(asc.CompileError):
        scale[8](X, out, 3, "text")
    monkeypatch.setenv("PYASC_DRY_RUN", "0")
    scale[8](X, out, 3, 1)
    np.testing.assert_array_equal(out, X.sum(axis=0))


def test_every_platform_runs_a_kernel():
    for chip in config.Platform:
        config.set_platform(config.Backend("Model"), chip, device_id=0, check=False)
        out = np.zeros(64, np.float32)
        scale[8](X, out, 3, 1)
        np.testing.assert_array_equal(out, X.sum(axis=0), err_msg=chip.value)
        is_c310 = chip.value.startswith(("Ascend950", "Ascend910_95"))
        assert config.platform_to_arch(chip.value).value == ("c310" if is_c310 else "c220")


@pytest.mark.parametrize(
    ("arguments", "exception", "words"),
    [
        (["NPU"], RuntimeError, "needs CANN and an Ascend device(.|\n)*openasc run"),
        (["GPU"], ValueError, "'GPU' is no backend; choose from Model, NPU, CPU"),
        (["CPU", "Ascend310"], ValueError, "'Ascend310' is no platform; choose from Ascend910B1, "),
    ],
)
def test_refused_platform_changes_nothing(arguments, exception, words):
    with pytest.raises(exception, match=words):
        config.set_platform(*arguments)
    assert config.get_backend() is config.Backend.Model


def test_defaults_and_their_variables(python):
    assert printed(python("report(); print('torch' in sys.modules)")) == "Model Ascend910B1\nFalse"
    variables = {"OPENASC_BACKEND": "CPU", "OPENASC_PLATFORM": "Ascend910B4-1", "OPENASC_NUM_THREADS": "3"}
    assert printed(python("report(); print(asc.get_num_threads())", **variables)) == "CPU Ascend910B4-1\n3"
    assert printed(python("config.set_platform('Model'); report()", **variables)) == "Model Ascend910B4-1"


@pytest.mark.parametrize("variable", ["OPENASC_BACKEND", "OPENASC_PLATFORM", "OPENASC_NUM_THREADS"])
def test_bad_variable_is_named(variable, python):
    last = python("report()", **{variable: "many"}).stderr.splitlines()[-1]
    assert last.startswith(f"ValueError: {variable}")
    assert "'many'" in last


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("script.py", "Model Ascend910B3"),
        ("--backend CPU script.py a --backend b -m c", "CPU Ascend910B3 a --backend b -m c"),
        ("--platform Ascend950PR_9599 -m script --platform x", "Model Ascend950PR_9599 --platform x"),
        ("--backend CPU -m script -x -- y", "CPU Ascend910B3 -x -- y"),
        ("-- script.py -- y", "Model Ascend910B3 -- y"),
    ],
)
def test_run_sends_a_script_for_the_npu_elsewhere(arguments, expected, python):
    body = "config.set_platform('NPU', 'Ascend910B3'); report()"
    assert printed(python(body, "-m", "asc", "run", *arguments.split())) == expected


def test_run_reaches_child_processes_and_keeps_the_exit_status(python):
    body = """
        import subprocess
        if len(sys.argv) == 1:
            sys.exit(subprocess.call([sys.executable, __file__, "child"]) + 7)
        report()
    """
    process = python(body, "-m", "asc", "run", "--backend", "CPU", "script.py")
    assert (process.returncode, process.stdout) == (7, "CPU Ascend910B1 child\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run", "give a SCRIPT, or -m MODULE"),
        ("run missing.py", "there is no file named missing.py"),
        ("run --platform X script.py", "'X' is no platform"),
        ("run --backend NPU script.py", "invalid choice: 'NPU'"),
    ],
)
def test_wrong_command_line(arguments, words, python):
    process = python("", "-m", "asc", *arguments.split())
    assert (process.returncode, "Traceback" in process.stderr) == (2, False)
    assert words in process.stderr


def test_threads_compile_and_launch_at_once(backend):
    def work(number):
        out = np.zeros(64, np.float32)
        scale[8](X, out, 3, 1000 + number % 6)
        return out

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        results = list(pool.map(work, range(300), timeout=HANG_SECONDS))
    np.testing.assert_array_equal(results, np.outer(1000 + np.arange(300) % 6, X.sum(axis=0)))


def test_forked_child_launches_and_compiles_while_the_parent_does(backend, python):
    body = """
        import itertools, os, signal, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's, about forking beside threads.
        check(1)
        done = threading.Event()
        busy = threading.Thread(target=lambda: any(check(n) or done.is_set() for n in itertools.count(100)))
        busy.start()
        statuses = []
        for value in range(2, 8):
            child = os.fork()
            if child == 0:
                signal.alarm(60)
                check(1)
                check(value)
                os._exit(0)
            statuses.append(os.waitpid(child, 0)[1])
        done.set()
        busy.join()
        print(statuses)
    """
    assert printed(python(body, OPENASC_BACKEND=backend, OPENASC_NUM_THREADS="2")) == str([0] * 6)


@pytest.mark.parametrize("loop", ["while True", "for _ in range(2**62)"])
def test_ctrl_c_ends_an_endless_kernel(loop, backend, python):
    body = f"""
        import os, signal, threading, time

        @asc2.jit
        def spin(flags_ptr):
            {loop}:
                asc2.copy_out(1, asc2.global_tensor(flags_ptr, [4, 16]), [asc2.block_idx(), 0])

        def interrupt():
            while not flags.any():
                time.sleep(0.01)
            os.kill(os.getpid(), {signal.SIGINT:d})

        signal.signal(signal.SIGINT, signal.default_int_handler)
        flags = np.zeros((4, 16), np.int32)
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            spin[4](flags)
        except KeyboardInterrupt:
            report()
    """
    assert printed(python(body, OPENASC_BACKEND=backend, OPENASC_NUM_THREADS="2")) == f"{backend} Ascend910B1"
