"""Causal attention that never holds more than a tile of scores. Products run on the cube core, and the softmax
between them on the vector core."""

import math

import torch

import asc
import asc2


@asc2.jit
def attention_kernel(
    q_ptr: asc.GlobalAddress,
    k_ptr: asc.GlobalAddress,
    v_ptr: asc.GlobalAddress,
    out_ptr: asc.GlobalAddress,
    heads: int,
    length: int,
    width: asc.ConstExpr[int],
    tile: asc.ConstExpr[int],
) -> None:
    q_gm, k_gm, v_gm, out_gm = (
        asc2.global_tensor(each, [heads, length, width]) for each in (q_ptr, k_ptr, v_ptr, out_ptr)
    )
    tiles = asc2.ceildiv(length, tile)
    for index in range(asc2.block_idx(), heads * tiles, asc2.block_num()):
        head, first = index // tiles, index % tiles * tile
        q = asc2.copy_in(q_gm, [head, first, 0], [tile, width])
        largest = asc2.full([tile, 1], -math.inf)
        total = asc2.zeros([tile, 1], asc.float32)
        out = asc2.zeros([tile, width], asc.float32)
        for start in range(0, first + 1, tile):
            k = asc2.copy_in(k_gm, [head, start, 0], [tile, width])
            scores = (q @ k.T) * (1 / math.sqrt(width))
            if start == first:
                # Only the tile on the diagonal has keys that come after their query.
                scores = asc2.where(asc2.arange(tile)[:, None] >= asc2.arange(tile), scores, -math.inf)
            new_largest = asc2.maximum(largest, scores.max(1, keep_dims=True))
            weights = asc2.exp(scores - new_largest)
            fade = asc2.exp(largest - new_largest)
            largest = new_largest
            total = total * fade + weights.sum(1, keep_dims=True)
            v = asc2.copy_in(v_gm, [head, start, 0], [tile, width])
            out = out * fade + weights.to(v.dtype) @ v
        asc2.copy_out(out / total, out_gm, [head, first, 0])


def main() -> None:
    torch.manual_seed(0)
    heads, length, width = 3, 300, 64
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        q, k, v = torch.randn(3, heads, length, width).to(dtype)
        out = torch.empty_like(q)
        attention_kernel[4](q, k, v, out, heads, length, width, tile=64)
        expected = torch.nn.functional.scaled_dot_product_attention(q.double(), k.double(), v.double(), is_causal=True)
        # The weights are rounded to the dtype for the second product, and then the result is.
        rounding = max(torch.finfo(dtype).eps, 2e-6)
        torch.testing.assert_close(out.double(), expected, rtol=rounding, atol=rounding)
        print(f"flash_attention {str(dtype).removeprefix('torch.')}: matches PyTorch")


if __name__ == "__main__":
    main()
