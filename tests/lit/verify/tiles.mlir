// RUN: not openasc-opt %s --split-input-file 2>&1 | FileCheck %s --implicit-check-not=error

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[shape]: a tile's shape needs one or more positive extents, not [4, 0]
func.func @empty_tile(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<4x0xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[limit]: a tile of shape [65536, 65536] is past the limit
func.func @huge_tile(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<65536x65536xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: a value has a type that kernels do not support
func.func @dynamic_tile(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<?xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[dtype]: `bitwise_not` does not take float32
func.func @bits_of_floats(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.bitwise_not"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+4]]:{{.*}} error[dtype]: `exp` does not take float64, which kernels can only copy
func.func @float64() {
  %b = arith.constant 0.0 : f64
  %x = "asctile.full"(%b) : (f64) -> tensor<64xf64>
  %y = "asctile.exp"(%x) : (tensor<64xf64>) -> tensor<64xf64>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+4]]:{{.*}} error[ir]: `asctile.add` needs operands of one type
func.func @mixed_shapes(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.full"(%a) : (f32) -> tensor<32xf32>
  %z = "asctile.add"(%x, %y) : (tensor<64xf32>, tensor<32xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.less` has the wrong result type
func.func @comparison_gives_a_mask(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.less"(%x, %x) : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: expected base type 'builtin.tensor'
func.func @scalar_for_a_tile(%a: f32) {
  %y = "asctile.exp"(%a) : (f32) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.full` cannot take float32[64] as operand 0
func.func @tile_for_a_scalar(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.full"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `asctile.block_idx` has a result of the wrong kind
func.func @tile_for_an_index() {
  %i = "asctile.block_idx"() : () -> tensor<1xi32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `asctile.block_num` gives an i32
func.func @wide_index() {
  %i = "asctile.block_num"() : () -> i64
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `asctile.load` needs a base, and an extent, an offset and a limit
func.func @short_window(%p: memref<?xf32>, %a: f32, %n: i64) {
  %x = "asctile.load"(%p, %a, %n, %n) : (memref<?xf32>, f32, i64, i64) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `asctile.load` pads with an element of the tile
func.func @wrong_padding(%p: memref<?xf32>, %n: i64) {
  %x = "asctile.load"(%p, %n, %n, %n, %n, %n) : (memref<?xf32>, i64, i64, i64, i64, i64) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.store` needs a tile of the pointer's dtype
func.func @converting_store(%p: memref<?xf32>, %n: i64) {
  %x = "asctile.full"(%n) : (i64) -> tensor<64xi64>
  "asctile.store"(%p, %x, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xi64>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `asctile.full` takes an element of its result
func.func @converting_fill(%n: i64) {
  %x = "asctile.full"(%n) : (i64) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.extract` gives one element
func.func @extract_from_many(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.extract"(%x) : (tensor<64xf32>) -> f32
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.where` takes a mask
func.func @where_without_a_mask(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.where"(%x, %x, %x) : (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[shape]: cannot reshape [64], which has 64 elements, to [4, 64], which has 256
func.func @reshape(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.reshape"(%x) : (tensor<64xf32>) -> tensor<4x64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.reshape` must keep the dtype
func.func @converting_reshape(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.reshape"(%x) : (tensor<64xf32>) -> tensor<64xi32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[shape]: cannot broadcast [4, 64] to [8, 64]
func.func @broadcast(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<4x64xf32>
  %y = "asctile.broadcast"(%x) : (tensor<4x64xf32>) -> tensor<8x64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.reduce_sum` needs a valid `axis` attribute
func.func @no_axis(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.reduce_sum"(%x) : (tensor<64xf32>) -> tensor<1xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.reduce_sum` needs an axis longer than 1
func.func @axis_past_the_rank(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.reduce_sum"(%x) {axis = 9} : (tensor<64xf32>) -> tensor<1xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.reduce_max` has the wrong result type
func.func @dropped_axis(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<4x64xf32>
  %y = "asctile.reduce_max"(%x) {axis = 0} : (tensor<4x64xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.cast` needs a valid `rounding` attribute
func.func @unknown_rounding(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.cast"(%x) {rounding = "UP"} : (tensor<64xf32>) -> tensor<64xi32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[dtype]: rounding to odd exists only from float32 to float16
func.func @odd_integers(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.cast"(%x) {rounding = "ODD"} : (tensor<64xf32>) -> tensor<64xi32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.cast` converts between two dtypes
func.func @idle_cast(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.cast"(%x) {rounding = "RINT"} : (tensor<64xf32>) -> tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `asctile.softmax` maps a float tile to one of its type
func.func @integer_softmax(%n: i64) {
  %x = "asctile.full"(%n) : (i64) -> tensor<64xi64>
  %y = "asctile.softmax"(%x) : (tensor<64xi64>) -> tensor<64xi64>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+4]]:{{.*}} error[shape]: rows of 64 elements need weights of shape [64], not [32]
func.func @short_weights(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<4x64xf32>
  %w = "asctile.full"(%a) : (f32) -> tensor<32xf32>
  %y = "asctile.rms_norm"(%x, %w, %a) : (tensor<4x64xf32>, tensor<32xf32>, f32) -> tensor<4x64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `arith.addf` works on scalars only
func.func @arith_on_tiles(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = arith.addf %x, %x : tensor<64xf32>
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `arith.addf` computes with integers and float32 only
func.func @narrow_scalars(%a: f32) {
  %h = arith.truncf %a : f32 to f16
  %y = arith.addf %h, %h : f16
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: kernels cannot hold `arith.remf`
func.func @foreign_operation(%a: f32) {
  %y = arith.remf %a, %a : f32
  return
}
