// RUN: openasc-opt %s --share-scalars --plan-memory --insert-sync --split-cores | FileCheck %s

// CHECK-LABEL: @the_cube_core_is_sent_its_trip_count
// CHECK-SAME:    cube_cores = 1 : i64, vector_cores = 1 : i64
// CHECK:         "ascendc.is_cube"
// CHECK-NOT:     ascendc.get_value
// CHECK:           "ascendc.cross_wait"{{.*}}from = "MTE3", to = "S"
// CHECK:           "ascendc.invalidate"
// CHECK:           "ascendc.get_global"
// CHECK:           scf.for
// CHECK:             "ascendc.clear_l1"
// CHECK:         } else {
// CHECK:           "ascendc.get_value"
// CHECK:           "ascendc.copy_out"{{.*}}"workspace"
// CHECK:           "ascendc.cross_set"{{.*}}from = "MTE3", to = "S"
// CHECK-NOT:     scf.for
func.func @the_cube_core_is_sent_its_trip_count(%n: i64) {
  %x = "ascendc.local"() : () -> memref<4xi64, "UB">
  %y = "ascendc.local"() : () -> memref<256xi16, "L1">
  %trips = "ascendc.get_value"(%x, %n) : (memref<4xi64, "UB">, i64) -> i64
  scf.for %i = %n to %trips step %n : i64 {
    "ascendc.clear_l1"(%y, %n) : (memref<256xi16, "L1">, i64) -> ()
  }
  return
}
