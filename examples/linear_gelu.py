"""`gelu(x @ weight.T + bias)`: the cube core multiplies while the vector core finishes the last tile."""

import math

import torch

import asc
import asc2


@asc2.jit
def linear_gelu_kernel(
    x_ptr: asc.GlobalAddress,
    weight_ptr: asc.GlobalAddress,
    bias_ptr: asc.GlobalAddress,
    out_ptr: asc.GlobalAddress,
    m: int,
    n: int,
    k: int,
    tile: asc.ConstExpr[int],
) -> None:
    x_gm = asc2.global_tensor(x_ptr, [m, k])
    weight_gm = asc2.global_tensor(weight_ptr, [n, k])
    across = asc2.ceildiv(n, tile)
    for index in range(asc2.block_idx(), asc2.ceildiv(m, tile) * across, asc2.block_num()):
        row, col = index // across * tile, index % across * tile
        acc = asc2.zeros_acc([tile, tile], bias=asc2.copy_in(asc2.global_tensor(bias_ptr, [n]), [col], [tile]))
        for step in range(0, k, 2 * tile):
            x = asc2.copy_in(x_gm, [row, step], [tile, 2 * tile])
            weight = asc2.copy_in(weight_gm, [col, step], [tile, 2 * tile])
            asc2.matmul_acc(acc, x, weight.T)
        gelu = 0.5 * acc * (1 + asc2.erf(acc * math.sqrt(0.5)))
        asc2.copy_out(gelu, asc2.global_tensor(out_ptr, [m, n]), [row, col])


def main() -> None:
    torch.manual_seed(0)
    m, n, k = 200, 150, 300
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x, weight, bias = (
            each.to(dtype) for each in (torch.randn(m, k), torch.randn(n, k) / math.sqrt(k), torch.randn(n))
        )
        out = torch.empty(m, n, dtype=dtype)
        linear_gelu_kernel[4](x, weight, bias, out, m, n, k, tile=64)
        expected = torch.nn.functional.gelu(torch.nn.functional.linear(x.double(), weight.double(), bias.double()))
        torch.testing.assert_close(out.double(), expected, rtol=torch.finfo(dtype).eps, atol=1e-5)
        print(f"linear_gelu {str(dtype).removeprefix('torch.')}: matches PyTorch")


if __name__ == "__main__":
    main()
