"""Vector add: each block takes every sixteenth tile, and tails are clipped."""

import ml_dtypes
import numpy as np

import asc
import asc2


@asc2.jit
def add_kernel(
    x_ptr: asc.GlobalAddress, y_ptr: asc.GlobalAddress, out_ptr: asc.GlobalAddress, size: int, tile: asc.ConstExpr[int]
) -> None:
    x_gm = asc2.global_tensor(x_ptr, [size])
    y_gm = asc2.global_tensor(y_ptr, [size])
    out_gm = asc2.global_tensor(out_ptr, [size])
    for start in range(asc2.block_idx() * tile, size, asc2.block_num() * tile):
        x = asc2.copy_in(x_gm, [start], [tile])
        y = asc2.copy_in(y_gm, [start], [tile])
        asc2.copy_out(x + y, out_gm, [start])


def main() -> None:
    random = np.random.default_rng(0)
    for dtype in (np.float32, np.float16, ml_dtypes.bfloat16):
        x, y = random.standard_normal((2, 100_003)).astype(dtype)
        out = np.empty_like(x)
        add_kernel[16](x, y, out, x.size, tile=4096)
        np.testing.assert_array_equal(out, x + y)
        print(f"add {x.dtype}: equals NumPy")


if __name__ == "__main__":
    main()
