"""The tile language, with the names of every generation of PyAsc. See docs/language.md."""

from asc.language import _elementwise
from asc.language._constexpr import ConstExpr
from asc.language._creation import empty, empty_like, full, full_like, number, where, zeros, zeros_like
from asc.language._dtypes import (
    DataType,
    RoundMode,
    TensorLocation,
    bfloat16,
    bool_,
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
)
from asc.language._elementwise import *  # noqa: F403 - one function for each row of the operation table
from asc.language._memory import copy_in, copy_out, num_tiles
from asc.language._program import block_idx, block_num, ceildiv, static_assert, sync_all
from asc.language._ranges import range, static_range
from asc.language._reductions import reduce_max, reduce_min, reduce_prod, reduce_sum, rms_norm, softmax
from asc.language._shapes import broadcast_shapes, broadcast_tensors, broadcast_to, expand_dims, ravel, reshape, squeeze
from asc.language._tensors import GlobalAddress, GlobalTensor, global_tensor
from asc.language._values import LocalTensor, PlainValue, cast
from asc.lib import profiling, runtime
from asc.runtime.config import Backend, KernelType, Platform, set_platform
from asc.runtime.jit import jit

# The names of earlier generations.
load, store, tensor = copy_in, copy_out, global_tensor
Tensor, Tile, TileLocation = GlobalTensor, LocalTensor, TensorLocation

__all__ = [
    "Backend",
    "ConstExpr",
    "DataType",
    "GlobalAddress",
    "GlobalTensor",
    "KernelType",
    "LocalTensor",
    "PlainValue",
    "Platform",
    "RoundMode",
    "Tensor",
    "TensorLocation",
    "Tile",
    "TileLocation",
    "bfloat16",
    "block_idx",
    "block_num",
    "bool_",
    "broadcast_shapes",
    "broadcast_tensors",
    "broadcast_to",
    "cast",
    "ceildiv",
    "copy_in",
    "copy_out",
    "empty",
    "empty_like",
    "expand_dims",
    "float16",
    "float32",
    "float64",
    "float_",
    "full",
    "full_like",
    "global_tensor",
    "half",
    "int1",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "jit",
    "load",
    "num_tiles",
    "number",
    "profiling",
    "range",
    "ravel",
    "reduce_max",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reshape",
    "rms_norm",
    "runtime",
    "set_platform",
    "softmax",
    "squeeze",
    "static_assert",
    "static_range",
    "store",
    "sync_all",
    "tensor",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "where",
    "zeros",
    "zeros_like",
]
__all__ += _elementwise.__all__
