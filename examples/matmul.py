"""A tiled matrix product. The compiler places the tiles in L1 and L0, and overlaps their transfers."""

import torch

import asc
import asc2


@asc2.jit
def matmul_kernel(
    a_ptr: asc.GlobalAddress,
    b_ptr: asc.GlobalAddress,
    out_ptr: asc.GlobalAddress,
    m: int,
    n: int,
    k: int,
    tile: asc.ConstExpr[int],
) -> None:
    a_gm = asc2.global_tensor(a_ptr, [m, k])
    b_gm = asc2.global_tensor(b_ptr, [k, n])
    across = asc2.ceildiv(n, tile)
    for index in range(asc2.block_idx(), asc2.ceildiv(m, tile) * across, asc2.block_num()):
        row, col = index // across * tile, index % across * tile
        acc = asc2.zeros_acc([tile, tile], asc.int32 if a_ptr.dtype == asc.int8 else asc.float32)
        for step in range(0, k, tile):
            # What lies past the matrices is zero, so tails need no code.
            a = asc2.copy_in(a_gm, [row, step], [tile, tile])
            b = asc2.copy_in(b_gm, [step, col], [tile, tile])
            asc2.matmul_acc(acc, a, b)
        asc2.copy_out(acc, asc2.global_tensor(out_ptr, [m, n]), [row, col])


def main() -> None:
    torch.manual_seed(0)
    m, n, k = 300, 270, 500
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.int8):
        scale = 1 if dtype.is_floating_point else 20
        a, b = (scale * torch.randn(m, k)).to(dtype), (scale * torch.randn(k, n)).to(dtype)
        out = torch.empty(m, n, dtype=dtype if dtype.is_floating_point else torch.int32)
        matmul_kernel[4](a, b, out, m, n, k, tile=128)
        rounding = torch.finfo(dtype).eps if dtype.is_floating_point else 0
        torch.testing.assert_close(out.double(), a.double() @ b.double(), rtol=rounding, atol=2e-4)
        print(f"matmul {str(dtype).removeprefix('torch.')}: matches PyTorch")


if __name__ == "__main__":
    main()
