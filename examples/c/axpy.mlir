// out = a * x + y. The blocks take tiles of 1024 elements in turn, and the last tile is clipped to `size`.
func.func @axpy(%x: memref<?xf32> loc("x"), %y: memref<?xf32> loc("y"), %out: memref<?xf32> loc("out"),
                %a: f32 loc("a"), %size: i64 loc("size")) {
  %base = arith.constant 0 : i64
  %tile = arith.constant 1024 : i64
  %pad = arith.constant 0.0 : f32
  %index32 = "asctile.block_idx"() : () -> i32
  %blocks32 = "asctile.block_num"() : () -> i32
  %index = arith.extsi %index32 : i32 to i64
  %blocks = arith.extsi %blocks32 : i32 to i64
  %first = arith.muli %index, %tile : i64
  %step = arith.muli %blocks, %tile : i64
  scf.for %start = %first to %size step %step : i64 {
    %xs = "asctile.load"(%x, %pad, %base, %size, %start, %tile)
        : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<1024xf32>
    %ys = "asctile.load"(%y, %pad, %base, %size, %start, %tile)
        : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<1024xf32>
    %as = "asctile.full"(%a) : (f32) -> tensor<1024xf32>
    %scaled = "asctile.mul"(%xs, %as) : (tensor<1024xf32>, tensor<1024xf32>) -> tensor<1024xf32>
    %sum = "asctile.add"(%scaled, %ys) : (tensor<1024xf32>, tensor<1024xf32>) -> tensor<1024xf32>
    "asctile.store"(%out, %sum, %base, %size, %start, %tile)
        : (memref<?xf32>, tensor<1024xf32>, i64, i64, i64, i64) -> ()
  }
  return
}
