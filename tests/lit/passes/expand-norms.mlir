// RUN: openasc-opt %s --split-input-file --expand-norms \
// RUN:   | FileCheck %s --implicit-check-not=asctile.softmax --implicit-check-not=asctile.rms_norm

// CHECK-LABEL: @softmax_subtracts_the_maximum
// CHECK-NOT:     asctile.cast
// CHECK:         "asctile.reduce_max"{{.*}}axis = 1
// CHECK:         %[[SHIFTED:.*]] = "asctile.sub"
// CHECK:         %[[POWERS:.*]] = "asctile.exp"(%[[SHIFTED]])
// CHECK:         "asctile.reduce_sum"(%[[POWERS]]) {axis = 1
// CHECK-NOT:     asctile.cast
// CHECK:         "asctile.store"
func.func @softmax_subtracts_the_maximum(%p: memref<?xf32>, %a: f32, %n: i64) {
  %x = "asctile.load"(%p, %a, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf32>, f32, i64, i64, i64, i64, i64, i64, i64) -> tensor<4x64xf32>
  %y = "asctile.softmax"(%x) : (tensor<4x64xf32>) -> tensor<4x64xf32>
  "asctile.store"(%p, %y, %n, %n, %n, %n, %n, %n, %n)
      : (memref<?xf32>, tensor<4x64xf32>, i64, i64, i64, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @rms_norm_works_in_float32_and_rounds_once
// CHECK:         scf.for
// CHECK:           %[[WIDE:.*]] = "asctile.cast"{{.*}} -> tensor<64xf32>
// CHECK:           "asctile.mul"(%[[WIDE]], %[[WIDE]])
// CHECK-NOT:       -> tensor<{{.*}}xf16>
// CHECK:           "asctile.sqrt"
// CHECK-NOT:       -> tensor<{{.*}}xf16>
// CHECK:           %[[NARROW:.*]] = "asctile.cast"{{.*}}"RINT"{{.*}} -> tensor<64xf16>
// CHECK-NEXT:      "asctile.store"(%{{.*}}, %[[NARROW]],
func.func @rms_norm_works_in_float32_and_rounds_once(%p: memref<?xf16>, %epsilon: f32, %n: i64) {
  %a = arith.constant 0.0 : f16
  %weights = "asctile.load"(%p, %a, %n, %n, %n, %n) : (memref<?xf16>, f16, i64, i64, i64, i64) -> tensor<64xf16>
  scf.for %i = %n to %n step %n : i64 {
    %x = "asctile.load"(%p, %a, %n, %n, %n, %n) : (memref<?xf16>, f16, i64, i64, i64, i64) -> tensor<64xf16>
    %y = "asctile.rms_norm"(%x, %weights, %epsilon) : (tensor<64xf16>, tensor<64xf16>, f32) -> tensor<64xf16>
    "asctile.store"(%p, %y, %n, %n, %n, %n) : (memref<?xf16>, tensor<64xf16>, i64, i64, i64, i64) -> ()
  }
  return
}
