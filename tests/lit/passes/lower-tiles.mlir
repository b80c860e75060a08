// RUN: openasc-opt %s --split-input-file --lower-tiles --canonicalize --simplify \
// RUN:   | FileCheck %s --check-prefixes=CHECK,C220 --implicit-check-not=asctile. --implicit-check-not=address
// RUN: openasc-opt %s --split-input-file --lower-tiles --canonicalize --simplify --platform=Ascend950PR_9599 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,C310 --implicit-check-not=asctile. --implicit-check-not=address

// CHECK-LABEL: @a_tile_that_may_be_a_tail_is_padded
// CHECK:         %[[X:.*]] = "ascendc.local"(){{.*}} -> memref<64xf32, "UB">
// CHECK:         scf.if
// CHECK:           "ascendc.duplicate"(%[[X]], %arg1,
// CHECK:         "ascendc.copy_in"(%[[X]],
// CHECK:         "ascendc.exp"(%[[Y:[0-9]+]], %[[X]],
// CHECK:         "ascendc.copy_out"(%{{.*}}, %[[Y]],
func.func @a_tile_that_may_be_a_tail_is_padded(%p: memref<?xf32>, %a: f32, %n: i64) {
  %zero = arith.constant 0 : i64
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %y = "asctile.exp"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  "asctile.store"(%p, %y, %zero, %n, %zero, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_full_tile_has_no_guard_and_no_fill
// CHECK-NOT:     {{scf.if|ascendc.duplicate}}
// CHECK:         "ascendc.copy_in"
// CHECK-NOT:     scf.if
// CHECK:         "ascendc.copy_out"
func.func @a_full_tile_has_no_guard_and_no_fill(%p: memref<?xf32>, %a: f32) {
  %zero = arith.constant 0 : i64
  %n = arith.constant 64 : i64
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  "asctile.store"(%p, %x, %n, %n, %zero, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_repeated_scalar_needs_no_buffer
// CHECK:         "ascendc.copy_in"
// CHECK-NOT:     ascendc.duplicate
// CHECK:         "ascendc.muls"(%{{.*}}, %{{.*}}, %arg1,
func.func @a_repeated_scalar_needs_no_buffer(%p: memref<?xf32>, %a: f32, %n: i64) {
  %zero = arith.constant 0 : i64
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %factor = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.mul"(%x, %factor) : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  "asctile.store"(%p, %y, %zero, %n, %zero, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @only_the_910b_widens_bfloat16
// C220:          "ascendc.cast"{{.*}}"NONE"
// C220:          "ascendc.add"{{.*}}xf32, "UB">
// C220:          "ascendc.cast"{{.*}}"RINT"
// C310-NOT:      ascendc.cast
// C310:          "ascendc.add"{{.*}}xbf16, "UB">
// C310-NOT:      ascendc.cast
// CHECK:         "ascendc.copy_out"
func.func @only_the_910b_widens_bfloat16(%p: memref<?xbf16>, %n: i64) {
  %zero = arith.constant 0 : i64
  %a = arith.constant 0.0 : bf16
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xbf16>, bf16, i64, i64, i64, i64) -> tensor<64xbf16>
  %y = "asctile.add"(%x, %x) : (tensor<64xbf16>, tensor<64xbf16>) -> tensor<64xbf16>
  "asctile.store"(%p, %y, %zero, %n, %zero, %n) : (memref<?xbf16>, tensor<64xbf16>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_mask_is_bits_in_bytes
// CHECK:         "ascendc.compare"{{.*}}predicate = "LT"{{.*}} : (memref<{{.*}}xui8, "UB">
// CHECK:         "ascendc.select"
func.func @a_mask_is_bits_in_bytes(%p: memref<?xf32>, %a: f32, %n: i64) {
  %zero = arith.constant 0 : i64
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %y = "asctile.exp"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  %mask = "asctile.less"(%x, %y) : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xi1>
  %z = "asctile.where"(%mask, %x, %y) : (tensor<64xi1>, tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  "asctile.store"(%p, %z, %zero, %n, %zero, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_long_sum_is_folded_and_then_reduced
// CHECK:         "ascendc.add"
// CHECK:         "ascendc.repeat_sum"
func.func @a_long_sum_is_folded_and_then_reduced(%p: memref<?xf32>, %a: f32, %n: i64) {
  %zero = arith.constant 0 : i64
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<128xf32>
  %sum = "asctile.reduce_sum"(%x) {axis = 0} : (tensor<128xf32>) -> tensor<1xf32>
  "asctile.store"(%p, %sum, %zero, %n, %zero, %n) : (memref<?xf32>, tensor<1xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_loop_carries_its_tile_in_a_buffer
// CHECK:         scf.for
// CHECK-NOT:       iter_args
// CHECK:           "ascendc.exp"(%[[NEXT:[0-9]+]], %[[CARRIED:[0-9]+]],
// CHECK:           "ascendc.data_copy"(%[[CARRIED]], %[[NEXT]],
// CHECK:         "ascendc.copy_out"(%{{.*}}, %[[CARRIED]],
func.func @a_loop_carries_its_tile_in_a_buffer(%p: memref<?xf32>, %a: f32, %n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = "asctile.load"(%p, %a, %zero, %n, %zero, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %last = scf.for %i = %zero to %n step %one iter_args(%carried = %x) -> tensor<64xf32> : i64 {
    %next = "asctile.exp"(%carried) : (tensor<64xf32>) -> tensor<64xf32>
    scf.yield %next : tensor<64xf32>
  }
  "asctile.store"(%p, %last, %zero, %n, %zero, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}
