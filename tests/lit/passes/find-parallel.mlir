// RUN: openasc-opt %s --find-parallel | FileCheck %s

// CHECK-LABEL: @only_trips_a_whole_tile_apart
// CHECK:         } {parallel = 1 : i64}
// CHECK-NOT:     parallel
func.func @only_trips_a_whole_tile_apart(%p: memref<?xf32>, %a: f32, %n: i64) {
  %c63 = arith.constant 63 : i64
  %c64 = arith.constant 64 : i64
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  scf.for %i = %n to %n step %c64 : i64 {
    "asctile.store"(%p, %x, %n, %n, %i, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  }
  scf.for %i = %n to %n step %c63 : i64 {
    "asctile.store"(%p, %x, %n, %n, %i, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  }
  return
}
