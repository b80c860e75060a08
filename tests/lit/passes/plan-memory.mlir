// RUN: openasc-opt %s --split-input-file --plan-memory | FileCheck %s

// CHECK-LABEL: @live_buffers_are_apart
// CHECK-DAG:     {address = 0 :
// CHECK-DAG:     {address = 4096 :
func.func @live_buffers_are_apart(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<1024xf32, "UB">
  %y = "ascendc.local"() : () -> memref<1024xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<1024xf32, "UB">, f32, i64) -> ()
  "ascendc.duplicate"(%y, %a, %n) : (memref<1024xf32, "UB">, f32, i64) -> ()
  "ascendc.add"(%x, %x, %y, %n) : (memref<1024xf32, "UB">, memref<1024xf32, "UB">, memref<1024xf32, "UB">, i64) -> ()
  return
}

// -----

// Two of these buffers would not fit together.
// CHECK-LABEL: @a_dead_buffer_is_reused
// CHECK-COUNT-2: {address = 0 :
func.func @a_dead_buffer_is_reused(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<32768xf32, "UB">
  %y = "ascendc.local"() : () -> memref<32768xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<32768xf32, "UB">, f32, i64) -> ()
  "ascendc.duplicate"(%y, %a, %n) : (memref<32768xf32, "UB">, f32, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @a_last_read_works_in_place
// CHECK-COUNT-2: {address = 0 :
func.func @a_last_read_works_in_place(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<32768xf32, "UB">
  %y = "ascendc.local"() : () -> memref<32768xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<32768xf32, "UB">, f32, i64) -> ()
  "ascendc.exp"(%y, %x, %n) : (memref<32768xf32, "UB">, memref<32768xf32, "UB">, i64) -> ()
  return
}

// -----

// The read of %x is its last in the text, but the next trip makes it again.
// CHECK-LABEL: @a_loop_keeps_its_inputs_alive
// CHECK:         {address = [[#X:]] :
// CHECK:         scf.for
// CHECK-NOT:       {address = [[#X]] :
// CHECK:           "ascendc.exp"
func.func @a_loop_keeps_its_inputs_alive(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<1024xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<1024xf32, "UB">, f32, i64) -> ()
  scf.for %i = %n to %n step %n : i64 {
    %y = "ascendc.local"() : () -> memref<1024xf32, "UB">
    "ascendc.exp"(%y, %x, %n) : (memref<1024xf32, "UB">, memref<1024xf32, "UB">, i64) -> ()
  }
  return
}
