// RUN: openasc-opt %s --split-input-file --place | FileCheck %s

// CHECK-LABEL: @a_sum_stays_in_l0c_through_a_loop
// CHECK:         "asctile.load"{{.*}} -> tensor<16x16xf16, "L1">
// CHECK:         "asctile.accumulator"
// CHECK:         scf.for {{.*}} -> (tensor<16x16xf32, "L0C">)
// CHECK-NOT:     asctile.move
// CHECK:         "asctile.store"{{.*}}tensor<16x16xf32, "L0C">
func.func @a_sum_stays_in_l0c_through_a_loop(%p: memref<?xf16>, %out: memref<?xf32>, %n: i64) {
  %pad = arith.constant 0.0 : f16
  %nought = arith.constant 0.0 : f32
  %zeros = "asctile.full"(%nought) : (f32) -> tensor<16x16xf32>
  %a = "asctile.load"(%p, %pad, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf16>, f16, i64, i64, i64, i64, i64, i64, i64) -> tensor<16x16xf16>
  %sum = scf.for %i = %n to %n step %n iter_args(%acc = %zeros) -> tensor<16x16xf32> : i64 {
    %next = "asctile.matmul"(%a, %a, %acc) {hf32 = 0} : (tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf32>) -> tensor<16x16xf32>
    scf.yield %next : tensor<16x16xf32>
  }
  "asctile.store"(%out, %sum, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf32>, tensor<16x16xf32>, i64, i64, i64, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_sum_that_is_needed_again_is_saved_first
// CHECK:         %[[FIRST:.*]] = "asctile.matmul"
// CHECK-NEXT:    %[[SAVED:.*]] = "asctile.move"(%[[FIRST]]){{.*}} -> tensor<16x16xf32>
// CHECK:         "asctile.matmul"({{.*}}, %[[FIRST]])
// CHECK:         "asctile.store"(%arg1, %[[SAVED]],
func.func @a_sum_that_is_needed_again_is_saved_first(%p: memref<?xf16>, %out: memref<?xf32>, %n: i64) {
  %pad = arith.constant 0.0 : f16
  %nought = arith.constant 0.0 : f32
  %zeros = "asctile.full"(%nought) : (f32) -> tensor<16x16xf32>
  %a = "asctile.load"(%p, %pad, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf16>, f16, i64, i64, i64, i64, i64, i64, i64) -> tensor<16x16xf16>
  %first = "asctile.matmul"(%a, %a, %zeros) {hf32 = 0} : (tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %second = "asctile.matmul"(%a, %a, %first) {hf32 = 0} : (tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf32>) -> tensor<16x16xf32>
  "asctile.store"(%out, %second, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf32>, tensor<16x16xf32>, i64, i64, i64, i64, i64, i64, i64) -> ()
  "asctile.store"(%out, %first, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf32>, tensor<16x16xf32>, i64, i64, i64, i64, i64, i64, i64) -> ()
  return
}
