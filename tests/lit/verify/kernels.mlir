// RUN: not openasc-opt %s --split-input-file 2>&1 | FileCheck %s --implicit-check-not=error

// CHECK: error[ir]: expected one `func.func` with a body
func.func private @declared()

// -----

// CHECK: error[ir]: expected one `func.func` with a body
module {
  func.func @first() { return }
  func.func @second() { return }
}

// -----

// CHECK: <mlir>:[[#@LINE+1]]:1: error[ir]: `func.func` takes pointers (memref<?xT>), integers and f32
func.func @tile_parameter(%x: tensor<64xf32>) { return }

// -----

// CHECK: <mlir>:[[#@LINE+1]]:1: error[ir]: `func.func` cannot return a value
func.func @result(%a: f32) -> f32 { return %a : f32 }

// -----

// CHECK: <mlir>:[[#@LINE+1]]:1: error[ir]: a region must have one block
func.func @two_blocks() {
  return
^second:
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+1]]:1: error[ir]: `func.func` cannot mix tile operations and instructions
func.func @both_dialects() {
  "asctile.sync_all"() : () -> ()
  "ascendc.sync_all"() : () -> ()
  return
}

// -----

// CHECK: <mlir>:[[#@LINE+2]]:{{.*}} error[ir]: use of undeclared SSA value name
func.func @undefined(%n: i64) {
  %sum = arith.addi %n, %m : i64
  return
}
