"""The simulator's cores and its checker. Faults are planted in the compiler's own output."""

import re

import numpy as np
import pytest

import asc
import asc2
from asc import _core
from asc.runtime import config


@asc2.jit
def rotate_kernel(data_ptr, out_ptr, rounds: int):
    """Each round, every block adds 1 to the row of its neighbour."""
    me, blocks = asc2.block_idx(), asc2.block_num()
    data = asc2.global_tensor(data_ptr, [blocks, 64])
    total = asc2.zeros([1, 64], asc.int32)
    for _ in range(rounds):
        row = asc2.copy_in(data, [(me + 1) % blocks, 0], [1, 64])
        total = total + row
        asc.sync_all()
        asc2.copy_out(row + 1, data, [me, 0])
        asc.sync_all()
    asc2.copy_out(total, asc2.global_tensor(out_ptr, [blocks, 64]), [me, 0])


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_72_blocks_meet_at_barriers(backend, threads):
    config.set_platform(backend, "Ascend950PR_9599")
    config.set_num_threads(threads)
    start = np.arange(72 * 64, dtype=np.int32).reshape(72, 64)
    data, out = start.copy(), np.zeros_like(start)
    rotate_kernel[72](data, out, 3)
    np.testing.assert_array_equal(data, np.roll(start, -3, axis=0) + 3)
    np.testing.assert_array_equal(out, sum(np.roll(start, -1 - done, axis=0) + done for done in range(3)))


def test_a_barrier_over_more_blocks_than_cores_is_a_deadlock():
    data = np.zeros((49, 64), np.int32)
    with pytest.raises(asc.KernelError, match="waits for all 49 blocks, but Ascend910B1 runs only 48") as caught:
        rotate_kernel[49](data, data.copy(), 1)
    assert caught.value.kind == "deadlock"


def test_a_block_that_skips_a_barrier_is_a_deadlock(backend):
    @asc2.jit
    def kernel():
        if asc2.block_idx() != 2:
            asc.sync_all()

    with pytest.raises(asc.KernelError, match="waits for block 2, which has finished") as caught:
        kernel[4]()
    assert "asc.sync_all()" in str(caught.value)


@asc2.jit
def normalize_kernel(x_ptr, out_ptr, rows: int):
    for row in range(rows):
        x = asc2.copy_in(asc2.global_tensor(x_ptr, [rows, 100]), [row, 0], [1, 128])
        asc2.copy_out(asc2.exp(x) * (1 / x.sum()), asc2.global_tensor(out_ptr, [rows, 100]), [row, 0])


def run_lowered(text, platform, arguments):
    """The kind and text of the error, or None."""
    try:
        _core.Kernel(text, False, platform, b"", True).launch(1, arguments)
    except _core.Failure as failure:
        return failure.args[1][-1][1:]
    return None


def without(lines, *dropped):
    return "\n".join(line for index, line in enumerate(lines) if index not in dropped)


@pytest.fixture
def lowered(platform):
    arguments = [np.ones((5, 100), np.float32), np.zeros((5, 100), np.float32), 5]
    lines = normalize_kernel.compile(*arguments).lowered_mlir.splitlines()
    assert run_lowered(without(lines), platform, arguments) is None
    return lines, arguments


def test_missing_flags_are_races_at_python_lines(platform, lowered):
    lines, arguments = lowered
    events = {match[0] for line in lines if (match := re.search(r'from = "\w+"(?:, \w+ = [^,]+)*, to = "\w+"', line))}
    pairs = {tuple(re.findall(r'"(\w+)"', event)) for event in events}
    assert {("MTE2", "V"), ("V", "MTE3"), ("V", "S")} <= pairs
    for source, target in [("MTE2", "V"), ("V", "MTE3"), ("V", "S")]:
        flags = [at for at, line in enumerate(lines) if f'from = "{source}"' in line and f'to = "{target}"' in line]
        kind, text = run_lowered(without(lines, *flags), platform, arguments)
        assert kind == "race"
        assert "test_simulator.py" in text
        assert "asc2.copy_" in text


@pytest.mark.parametrize("half", ["set_flag", "wait_flag"])
def test_half_a_flag_is_an_error(platform, lowered, half):
    lines, arguments = lowered
    found = [index for index, line in enumerate(lines) if f"ascendc.{half}" in line]
    assert len(found) >= 4
    for index in found:
        assert run_lowered(without(lines, index), platform, arguments)[0] in ("deadlock", "race")


def test_vector_barriers_are_needed_on_the_910b():
    arguments = [np.ones((5, 100), np.float32), np.zeros((5, 100), np.float32), 5]
    lines = normalize_kernel.compile(*arguments).lowered_mlir.splitlines()
    barriers = [index for index, line in enumerate(lines) if 'pipe = "V"' in line]
    kind, text = run_lowered(without(lines, *barriers), "Ascend910B1", arguments)
    assert kind == "race"
    assert "put a barrier on PIPE_V" in text


def test_buffers_lie_at_their_real_addresses(platform):
    @asc2.jit
    def kernel(x_ptr, y_ptr):
        x, y = (asc2.copy_in(asc2.global_tensor(each, [64]), [0], [64]) for each in (x_ptr, y_ptr))
        asc2.copy_out(x - y, asc2.global_tensor(x_ptr, [64]), [0])

    arguments = [np.ones(64, np.float32), np.ones(64, np.float32)]
    text = kernel.compile(*arguments).lowered_mlir
    assert run_lowered(re.sub(r"address = \d+", "address = 0", text), platform, arguments)[0] == "race"
    assert run_lowered(re.sub(r"address = 256", "address = 260", text), platform, arguments)[0] == "misaligned"
    assert run_lowered(re.sub(r"address = 256", "address = 262144", text), platform, arguments)[0] == "ub-overflow"
