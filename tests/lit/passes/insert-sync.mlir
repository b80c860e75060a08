// RUN: openasc-opt %s --split-input-file --insert-sync | FileCheck %s --check-prefixes=CHECK,C220,APART
// RUN: openasc-opt %s --split-input-file --insert-sync --platform=Ascend950PR_9599 --aliased \
// RUN:   | FileCheck %s --check-prefixes=CHECK,C310,ALIASED

// CHECK-LABEL: @data_flows_through_three_pipes
// CHECK-NOT:     ascendc.wait_flag
// CHECK:         "ascendc.copy_in"
// CHECK:         "ascendc.set_flag"{{.*}}from = "MTE2", to = "V"
// CHECK:         "ascendc.wait_flag"{{.*}}from = "MTE2", to = "V"
// CHECK:         "ascendc.exp"
// CHECK:         "ascendc.set_flag"{{.*}}from = "V", to = "MTE3"
// CHECK:         "ascendc.wait_flag"{{.*}}from = "V", to = "MTE3"
// CHECK-NOT:     from = "MTE2"
// CHECK:         "ascendc.copy_out"
// CHECK:         "ascendc.pipe_barrier"() {pipe = "ALL"}
// CHECK-NEXT:    return
func.func @data_flows_through_three_pipes(%p: memref<?xf32>, %a: f32, %n: i64) {
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  "ascendc.copy_in"(%x, %gm, %a, %n, %n, %n, %n, %n)
      : (memref<64xf32, "UB">, memref<?xf32, "GM">, f32, i64, i64, i64, i64, i64) -> ()
  "ascendc.exp"(%x, %x, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  "ascendc.copy_out"(%gm, %x, %n, %n, %n, %n) : (memref<?xf32, "GM">, memref<64xf32, "UB">, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @addresses_decide_and_not_names
// CHECK:         "ascendc.copy_in"
// CHECK-NOT:     ascendc.wait_flag
// CHECK:         "ascendc.duplicate"
// CHECK:         "ascendc.wait_flag"{{.*}}from = "MTE2", to = "V"
// CHECK:         "ascendc.duplicate"
func.func @addresses_decide_and_not_names(%p: memref<?xf32>, %a: f32, %n: i64) {
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %beside = "ascendc.local"() {address = 256} : () -> memref<64xf32, "UB">
  %across = "ascendc.local"() {address = 224} : () -> memref<64xf32, "UB">
  "ascendc.copy_in"(%x, %gm, %a, %n, %n, %n, %n, %n)
      : (memref<64xf32, "UB">, memref<?xf32, "GM">, f32, i64, i64, i64, i64, i64) -> ()
  "ascendc.duplicate"(%beside, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  "ascendc.duplicate"(%across, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @only_the_910b_needs_a_barrier_within_the_vector_pipe
// CHECK:         "ascendc.duplicate"
// C220-NEXT:     "ascendc.pipe_barrier"() {pipe = "V"}
// CHECK-NEXT:    "ascendc.exp"
// CHECK-NEXT:    "ascendc.sqrt"
// C310-NOT:      {pipe = "V"}
func.func @only_the_910b_needs_a_barrier_within_the_vector_pipe(%a: f32, %n: i64) {
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %y = "ascendc.local"() {address = 256} : () -> memref<64xf32, "UB">
  %z = "ascendc.local"() {address = 512} : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  "ascendc.exp"(%y, %x, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  "ascendc.sqrt"(%z, %x, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_trip_waits_for_the_one_before
// CHECK:         scf.for
// CHECK:           "ascendc.wait_flag"{{.*}}from = "MTE3", to = "V"
// CHECK:           "ascendc.duplicate"
func.func @a_trip_waits_for_the_one_before(%p: memref<?xf32>, %a: f32, %n: i64) {
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  scf.for %i = %n to %n step %n : i64 {
    "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
    "ascendc.copy_out"(%gm, %x, %n, %n, %n, %n) : (memref<?xf32, "GM">, memref<64xf32, "UB">, i64, i64, i64, i64) -> ()
  }
  return
}

// -----

// CHECK-LABEL: @a_write_in_either_branch_counts
// CHECK:         "ascendc.duplicate"
// CHECK-DAG:     "ascendc.wait_flag"{{.*}}from = "V", to = "MTE3"
// CHECK-DAG:     "ascendc.wait_flag"{{.*}}from = "MTE2", to = "MTE3"
// CHECK:         "ascendc.copy_out"
func.func @a_write_in_either_branch_counts(%p: memref<?xf32>, %a: f32, %n: i64) {
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %is_number = arith.cmpf oeq, %a, %a : f32
  scf.if %is_number {
    "ascendc.copy_in"(%x, %gm, %a, %n, %n, %n, %n, %n)
        : (memref<64xf32, "UB">, memref<?xf32, "GM">, f32, i64, i64, i64, i64, i64) -> ()
  } else {
    "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  }
  "ascendc.copy_out"(%gm, %x, %n, %n, %n, %n) : (memref<?xf32, "GM">, memref<64xf32, "UB">, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_flag_that_is_there_is_not_repeated
// CHECK:         "ascendc.wait_flag"
// CHECK-NEXT:    "ascendc.copy_out"
func.func @a_flag_that_is_there_is_not_repeated(%p: memref<?xf32>, %a: f32, %n: i64) {
  %event = arith.constant 0 : i64
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<64xf32, "UB">, f32, i64) -> ()
  "ascendc.set_flag"(%event) {from = "V", to = "MTE3"} : (i64) -> ()
  "ascendc.wait_flag"(%event) {from = "V", to = "MTE3"} : (i64) -> ()
  "ascendc.copy_out"(%gm, %x, %n, %n, %n, %n) : (memref<?xf32, "GM">, memref<64xf32, "UB">, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @pointers_conflict_only_if_they_may_overlap
// CHECK:         "ascendc.copy_out"
// APART-NOT:     ascendc.wait_flag
// ALIASED:       "ascendc.wait_flag"{{.*}}from = "MTE3", to = "MTE2"
// CHECK:         "ascendc.copy_in"
func.func @pointers_conflict_only_if_they_may_overlap(%p: memref<?xf32>, %q: memref<?xf32>, %a: f32, %n: i64) {
  %gm_p = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  %gm_q = "ascendc.global"(%q) : (memref<?xf32>) -> memref<?xf32, "GM">
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %y = "ascendc.local"() {address = 256} : () -> memref<64xf32, "UB">
  "ascendc.copy_out"(%gm_p, %x, %n, %n, %n, %n) : (memref<?xf32, "GM">, memref<64xf32, "UB">, i64, i64, i64, i64) -> ()
  "ascendc.copy_in"(%y, %gm_q, %a, %n, %n, %n, %n, %n)
      : (memref<64xf32, "UB">, memref<?xf32, "GM">, f32, i64, i64, i64, i64, i64) -> ()
  return
}
