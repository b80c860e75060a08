// RUN: not openasc-opt %s --split-input-file 2>&1 | FileCheck %s --implicit-check-not=error

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `ascendc.local` gives a local tensor with a static size
func.func @unsized_buffer() {
  %x = "ascendc.local"() : () -> memref<?xf32, "UB">
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `ascendc.global` gives a global tensor of the pointer's dtype
func.func @converting_global(%p: memref<?xf32>) {
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xi32, "GM">
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `ascendc.view` stays in its memory
func.func @view_of_another_memory(%n: i64) {
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %y = "ascendc.view"(%x, %n) : (memref<64xf32, "UB">, i64) -> memref<?xf32, "GM">
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+4]]:{{.*}} error[ir]: `ascendc.exp` cannot take {{.*}} as operand 1
func.func @computing_in_global_memory(%p: memref<?xf32>, %n: i64) {
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> memref<?xf32, "GM">
  "ascendc.exp"(%x, %gm, %n) : (memref<64xf32, "UB">, memref<?xf32, "GM">, i64) -> ()
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `ascendc.duplicate` has operands of mismatched dtypes
func.func @mixed_dtypes(%n: i64) {
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  "ascendc.duplicate"(%x, %n, %n) : (memref<64xf32, "UB">, i64, i64) -> ()
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `ascendc.exp` ends with a count, or with lanes, repeats and strides
func.func @no_strides(%n: i64) {
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  "ascendc.exp"(%x, %x, %n, %n) : (memref<64xf32, "UB">, memref<64xf32, "UB">, i64, i64) -> ()
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+3]]:{{.*}} error[ir]: `ascendc.get_value` has the wrong result type
func.func @converting_read(%n: i64) {
  %x = "ascendc.local"() {address = 0} : () -> memref<64xf32, "UB">
  %y = "ascendc.get_value"(%x, %n) : (memref<64xf32, "UB">, i64) -> i32
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `ascendc.set_flag` joins two different pipes
func.func @flag_to_itself(%n: i64) {
  "ascendc.set_flag"(%n) {from = "V", to = "V"} : (i64) -> ()
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: `ascendc.pipe_barrier` needs a valid `pipe` attribute
func.func @unknown_pipe() {
  "ascendc.pipe_barrier"() {pipe = "Q"} : () -> ()
  return
}
