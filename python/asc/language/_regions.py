"""`with` blocks that change what the operations inside them do."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ._creation import arange, where
from ._dtypes import DistribMode, int1
from ._modes import changed_modes, modes
from ._program import sub_block_idx
from ._shapes import reshape
from ._values import LocalTensor, PlainValue, builder, cast, entries, static_int

_REPEAT_BYTES = 256


@contextlib.contextmanager
def only_if(condition: PlainValue) -> Iterator[None]:
    """A run-time branch that passes nothing on."""
    test = cast(condition, int1)._handle
    blocks = [builder().new_block([]) for _ in range(2)]
    for block in blocks:
        builder().enter(block)
        try:
            if block == blocks[0]:
                yield
            builder().control("scf.yield", [], [])
        finally:
            builder().leave()
    builder().control("scf.if", [test], [], *blocks)


def once_per_block() -> contextlib.AbstractContextManager[None]:
    """Around a store, which must not happen twice when both vector cores have computed the whole tile."""
    return only_if(sub_block_idx() == 0) if modes().is_unsplit else contextlib.nullcontext()


def cv_strategy(split: DistribMode) -> contextlib.AbstractContextManager[None]:
    """Code inside is written with whole tiles. It runs that way too, and vector core 0 stores the results."""
    if split not in (DistribMode.SplitByM, DistribMode.SplitByN):
        raise ValueError(f"the strategy must be DistribMode.SplitByM or DistribMode.SplitByN, not {split!r}")
    return changed_modes(is_unsplit=modes().cv_ratio == 2)


def _lanes_with_bit(lanes: LocalTensor, words: list[int]) -> Any:
    pattern = (words[0] << 64 | words[1] % 2**64) % 2**128
    word: Any = 0
    for first in range(0, 128, 16):
        word = where((lanes >> 4) == first // 16, pattern >> first & 0xFFFF, word)
    return ((word >> (lanes & 15)) & 1) == 1


def mask(*, count: Any = None, bits: Any = None, other: Any = None) -> contextlib.AbstractContextManager[None]:
    """Inside, elementwise operations compute only some lanes of each run of 256 bytes. The rest are `other`, or 0.

    Those are the first `count`, or those with a bit in `bits`: the high and the low word of a mask of 128 lanes.
    """
    if (count is None) == (bits is None):
        raise ValueError("give either `count` or `bits`")
    words = [] if bits is None else [static_int(word, "a word of `bits`") for word in entries(bits, "`bits`")]
    if bits is not None and len(words) != 2:
        raise ValueError(f"`bits` has two words, not {len(words)}")

    def apply(result: LocalTensor) -> Any:
        with changed_modes(mask=None):
            lanes = reshape(arange(result.size), result.shape) & (_REPEAT_BYTES // result.dtype.sizeof() - 1)
            return where(
                _lanes_with_bit(lanes, words) if words else lanes < count, result, 0 if other is None else other
            )

    return changed_modes(mask=apply)
