// 192 KiB are too many for the 910B, and fit the 950.
// RUN: not openasc-opt %s --plan-memory 2>&1 | FileCheck %s
// RUN: openasc-opt %s --plan-memory --platform=Ascend950PR_9599 | FileCheck %s --check-prefix=FITS

// CHECK: error[ub-overflow]: live tiles need 192 KiB, but the Unified Buffer of Ascend910B1 holds 184 KiB
// CHECK: note: {{.*}} 96 KiB and is read again on line [[#@LINE+8]]
// CHECK: help:
// FITS:  {address = 98304 :
func.func @two_large_buffers(%a: f32, %n: i64) {
  %x = "ascendc.local"() : () -> memref<24576xf32, "UB">
  %y = "ascendc.local"() : () -> memref<24576xf32, "UB">
  "ascendc.duplicate"(%x, %a, %n) : (memref<24576xf32, "UB">, f32, i64) -> ()
  "ascendc.duplicate"(%y, %a, %n) : (memref<24576xf32, "UB">, f32, i64) -> ()
  "ascendc.add"(%x, %x, %y, %n) : (memref<24576xf32, "UB">, memref<24576xf32, "UB">, memref<24576xf32, "UB">, i64) -> ()
  return
}
