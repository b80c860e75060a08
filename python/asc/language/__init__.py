"""The kernel-side names of `asc`."""

from ._constexpr import ConstExpr
from ._creation import number
from ._debugging import inline
from ._dtypes import (
    DataType,
    bfloat16,
    bit,
    bool_,
    double,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    float_,
    half,
    int1,
    int8,
    int16,
    int32,
    int64,
    int_,
    uint8,
    uint16,
    uint32,
    uint64,
    void,
)
from ._program import block_idx as get_block_idx
from ._program import block_num as get_block_num
from ._program import ceildiv, static_assert, sync_all
from ._ranges import range, static_range
from ._tensors import GlobalAddress
from ._values import PlainValue

__all__ = [
    "ConstExpr",
    "DataType",
    "GlobalAddress",
    "PlainValue",
    "bfloat16",
    "bit",
    "bool_",
    "ceildiv",
    "double",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "float_",
    "get_block_idx",
    "get_block_num",
    "half",
    "inline",
    "int1",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "number",
    "range",
    "static_assert",
    "static_range",
    "sync_all",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "void",
]
