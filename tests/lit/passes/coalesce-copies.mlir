// RUN: openasc-opt %s --split-input-file --coalesce-copies | FileCheck %s

// CHECK-LABEL: @computes_in_the_loops_buffer
// CHECK-NEXT:    %[[CARRIED:.*]] = "ascendc.local"
// CHECK:         scf.for
// CHECK-NEXT:      "ascendc.exp"(%[[CARRIED]], %[[CARRIED]],
// CHECK-NEXT:    }
func.func @computes_in_the_loops_buffer(%a: f32, %n: i64) {
  %carried = "ascendc.local"() : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%carried, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  scf.for %i = %n to %n step %n : i64 {
    %next = "ascendc.local"() : () -> memref<64xf32, "UB">
    "ascendc.exp"(%next, %carried, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
    "ascendc.data_copy"(%carried, %next, %n) {whole = 1} : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  }
  return
}

// -----

// CHECK-LABEL: @keeps_the_copy_while_the_old_value_is_read
// CHECK:         "ascendc.exp"(%[[NEXT:[0-9]+]], %[[CARRIED:[0-9]+]],
// CHECK-NEXT:    "ascendc.add"(%[[NEXT]], %[[NEXT]], %[[CARRIED]],
// CHECK-NEXT:    "ascendc.data_copy"(%[[CARRIED]], %[[NEXT]],
func.func @keeps_the_copy_while_the_old_value_is_read(%a: f32, %n: i64) {
  %carried = "ascendc.local"() : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%carried, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  scf.for %i = %n to %n step %n : i64 {
    %next = "ascendc.local"() : () -> memref<64xf32, "UB">
    "ascendc.exp"(%next, %carried, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
    "ascendc.add"(%next, %next, %carried, %n)
        : (memref<64xf32, "UB">, memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
    "ascendc.data_copy"(%carried, %next, %n) {whole = 1} : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  }
  return
}

// -----

// CHECK-LABEL: @keeps_a_copy_whose_source_lives_on
// CHECK:         "ascendc.data_copy"
func.func @keeps_a_copy_whose_source_lives_on(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<64xf32, "UB">
  %y = "ascendc.local"() : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  "ascendc.data_copy"(%y, %x, %n) {whole = 1} : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  "ascendc.exp"(%y, %y, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  "ascendc.add"(%y, %y, %x, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @keeps_a_copy_that_may_not_run
// CHECK:         scf.for
// CHECK-NEXT:      "ascendc.data_copy"
func.func @keeps_a_copy_that_may_not_run(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<64xf32, "UB">
  %y = "ascendc.local"() : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  scf.for %i = %n to %n step %n : i64 {
    "ascendc.data_copy"(%y, %x, %n) {whole = 1} : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  }
  return
}

// -----

// CHECK-LABEL: @keeps_a_partial_copy
// CHECK:         "ascendc.data_copy"
func.func @keeps_a_partial_copy(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<64xf32, "UB">
  %y = "ascendc.local"() : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  "ascendc.data_copy"(%y, %x, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  return
}
