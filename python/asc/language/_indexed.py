"""Gather and scatter. PyAsc's argument order has changed, and the place of the indices tells which is meant."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._constexpr import unwrap
from ._memory import _access
from ._regions import once_per_block
from ._slicing import take_along_axis
from ._values import LocalTensor, axis_of, builder, entries, expect_tile, method, operand, static_int

if TYPE_CHECKING:
    from .._core import Access

_OLDER_KEYWORDS = {"tensor": "src", "real_shape": "num_indices"}


def _bound(function: str, roles: str, positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    names = roles.split()
    if len(positional) > len(names):
        raise TypeError(f"{function}() takes at most {len(names)} arguments, not {len(positional)}")
    given = dict(zip(names, map(unwrap, positional), strict=False))
    for keyword, value in keywords.items():
        name = "dst" if (function, keyword) == ("scatter", "tensor") else _OLDER_KEYWORDS.get(keyword, keyword)
        if name not in names or name in given:
            raise TypeError(f"{function}() got an unexpected or repeated argument {keyword!r}")
        given[name] = unwrap(value)
    for name in names:
        if name not in given and name not in ("check_bounds", "num_indices", "pad_value"):
            raise TypeError(f"{function}() needs the argument {name!r}")
    return given


def _indexed_access(tensor: Any, given: dict[str, Any]) -> Access:
    count = given.get("num_indices")
    limits = count if count is None or isinstance(count, list | tuple) else [count]
    access = _access(tensor, given["offsets"], None, (), limits)
    axis = axis_of(static_int(given["dim"], "`dim`"), tensor.rank)
    if len(entries(given["offsets"], "the offsets")) != axis + 1:
        raise ValueError(f"indexing axis {axis} takes {axis + 1} offsets, not {len(given['offsets'])}")
    return access


@method
def gather(*arguments: Any, **keywords: Any) -> LocalTensor:
    """`gather(tensor, offsets, dim, index)` reads rows by a tile of indices; `gather(tile, dim, index)` elements.

    Row i is the part of the tensor at `offsets[:dim]` and `offsets[dim] + index[i]`, widened to whole blocks of 32
    bytes with `pad_value`. So is all of a row whose index is out of range, or that lies past `num_indices`.
    """
    if isinstance(arguments[0] if arguments else keywords.get("src"), LocalTensor):
        given = _bound("gather", "src dim index", arguments, keywords)
        return take_along_axis(given["src"], given["index"], given["dim"])
    is_older = len(arguments) > 2 and isinstance(arguments[2], LocalTensor)
    roles = f"src offsets {'index dim' if is_older else 'dim index'} check_bounds num_indices pad_value"
    given = _bound("gather", roles, arguments, keywords)
    pad, index = given.get("pad_value"), expect_tile(given["index"], "gather")
    return LocalTensor(
        builder().gather(_indexed_access(given["src"], given), operand(index), operand(0 if pad is None else pad))
    )


def scatter(*arguments: Any, **keywords: Any) -> None:
    """`scatter(tile, dim, index, tensor, offsets)`: write rows to where `gather` would read them.

    A row whose index is out of range is skipped. Of two rows with one index, either may stay.
    """
    is_older = len(arguments) > 1 and isinstance(arguments[1], LocalTensor)
    roles = "index src dst offsets dim" if is_older else "src dim index dst offsets"
    given = _bound("scatter", f"{roles} check_bounds num_indices", arguments, keywords)
    access, index = _indexed_access(given["dst"], given), expect_tile(given["index"], "scatter")
    with once_per_block():
        builder().scatter(access, operand(index), operand(expect_tile(given["src"], "scatter")))
