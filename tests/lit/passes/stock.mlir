// MLIR's own passes tidy the scalars and leave our operations alone.
// RUN: openasc-opt %s --canonicalize | FileCheck %s --check-prefix=FOLD
// RUN: openasc-opt %s --cse | FileCheck %s --check-prefix=CSE
// RUN: openasc-opt %s --licm | FileCheck %s --check-prefix=LICM

// FOLD:      %[[SIX:.*]] = arith.constant 6 : i64
// FOLD-NOT:  arith.muli
// FOLD:      scf.for {{.*}} step %[[SIX]]
// FOLD-NOT:  scf.if
// FOLD:      "asctile.store"

// CSE:       %[[SUM:.*]] = arith.addi
// CSE-NOT:   arith.addi
// CSE:       "asctile.load"({{.*}} %[[SUM]],
// CSE:       "asctile.load"({{.*}} %[[SUM]],

// LICM:      arith.addi
// LICM:      scf.for
// LICM-NEXT: "asctile.load"
func.func @scalars(%p: memref<?xf32>, %a: f32, %n: i64) {
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %true = arith.constant true
  %six = arith.muli %two, %three : i64
  scf.for %i = %two to %n step %six : i64 {
    %first = arith.addi %n, %two : i64
    %second = arith.addi %n, %two : i64
    %x = "asctile.load"(%p, %a, %first, %n, %n, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
    %y = "asctile.load"(%p, %a, %second, %n, %n, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
    scf.if %true {
      "asctile.store"(%p, %y, %i, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
    }
  }
  return
}
