"""The largest elements of long rows, and their places. Each piece of a row is sorted with the best so far."""

import math

import torch

import asc
import asc2


@asc2.jit
def topk_kernel(
    x_ptr: asc.GlobalAddress,
    values_ptr: asc.GlobalAddress,
    indices_ptr: asc.GlobalAddress,
    rows: int,
    cols: int,
    k: asc.ConstExpr[int],
    piece: asc.ConstExpr[int],
) -> None:
    x_gm = asc2.global_tensor(x_ptr, [rows, cols])
    for row in range(asc2.block_idx(), rows, asc2.block_num()):
        values, indices = asc2.topk(asc2.copy_in(x_gm, [row, 0], [piece], pad_value=-math.inf), k)
        for start in range(piece, cols, piece):
            x = asc2.copy_in(x_gm, [row, start], [piece], pad_value=-math.inf)
            # The sort is stable, so of equal elements the earlier stays.
            values, places = asc2.topk(asc2.concat(values, x), k)
            indices = asc2.where(places < k, indices[places], start + places - k)
        asc2.copy_out(values, asc2.global_tensor(values_ptr, [rows, k]), [row, 0])
        asc2.copy_out(indices, asc2.global_tensor(indices_ptr, [rows, k]), [row, 0])


def main() -> None:
    torch.manual_seed(0)
    rows, cols, k = 10, 5000, 16
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x = torch.randn(rows, cols).to(dtype)
        values, indices = torch.empty(rows, k, dtype=dtype), torch.empty(rows, k, dtype=torch.int64)
        topk_kernel[4](x, values, indices, rows, cols, k, piece=1024)
        assert torch.equal(values, x.topk(k).values)
        assert torch.equal(indices, x.sort(descending=True, stable=True).indices[:, :k])
        print(f"topk {str(dtype).removeprefix('torch.')}: matches PyTorch")


if __name__ == "__main__":
    main()
