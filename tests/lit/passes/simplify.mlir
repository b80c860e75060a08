// RUN: openasc-opt %s --split-input-file --simplify | FileCheck %s

// CHECK-LABEL: @drops_what_has_no_use_and_no_effect
// CHECK-NEXT:    "asctile.full"
// CHECK-NEXT:    "asctile.sync_all"
// CHECK-NEXT:    "asctile.store"
// CHECK-NEXT:    return
func.func @drops_what_has_no_use_and_no_effect(%p: memref<?xf32>, %a: f32, %n: i64) {
  %x = "asctile.load"(%p, %a, %n, %n, %n, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %unused = "asctile.exp"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  %y = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  "asctile.sync_all"() : () -> ()
  "asctile.store"(%p, %y, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @merges_equal_operations_but_not_loads
// CHECK-NEXT:    %[[X:.*]] = "asctile.load"
// CHECK-NEXT:    %[[E:.*]] = "asctile.exp"(%[[X]])
// CHECK-NEXT:    %[[SUM:.*]] = "asctile.add"(%[[E]], %[[E]])
// CHECK-NEXT:    "asctile.store"
// CHECK-NEXT:    %[[Y:.*]] = "asctile.load"
// CHECK-NEXT:    "asctile.exp"(%[[Y]])
func.func @merges_equal_operations_but_not_loads(%p: memref<?xf32>, %a: f32, %n: i64) {
  %x = "asctile.load"(%p, %a, %n, %n, %n, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %first = "asctile.exp"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  %second = "asctile.exp"(%x) : (tensor<64xf32>) -> tensor<64xf32>
  %sum = "asctile.add"(%first, %second) : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  "asctile.store"(%p, %sum, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  %y = "asctile.load"(%p, %a, %n, %n, %n, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %third = "asctile.exp"(%y) : (tensor<64xf32>) -> tensor<64xf32>
  "asctile.store"(%p, %third, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @tells_attributes_apart
// CHECK:         %[[UP:.*]] = "asctile.cast"{{.*}}"CEIL"
// CHECK-NEXT:    %[[DOWN:.*]] = "asctile.cast"{{.*}}"FLOOR"
// CHECK-NEXT:    "asctile.sub"(%[[UP]], %[[DOWN]])
func.func @tells_attributes_apart(%p: memref<?xi32>, %a: f32, %n: i64) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %up = "asctile.cast"(%x) {rounding = "CEIL"} : (tensor<64xf32>) -> tensor<64xi32>
  %down = "asctile.cast"(%x) {rounding = "FLOOR"} : (tensor<64xf32>) -> tensor<64xi32>
  %gap = "asctile.sub"(%up, %down) : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi32>
  "asctile.store"(%p, %gap, %n, %n, %n, %n) : (memref<?xi32>, tensor<64xi32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// A whole tile that left the loop would hold on-chip memory all through it.
// CHECK-LABEL: @hoists_single_elements_only
// CHECK-NEXT:    "asctile.full"{{.*}} -> tensor<1xf32>
// CHECK-NEXT:    "asctile.exp"
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      "asctile.store"
// CHECK-NEXT:      "asctile.full"{{.*}} -> tensor<64xf32>
func.func @hoists_single_elements_only(%p: memref<?xf32>, %a: f32, %n: i64) {
  scf.for %i = %n to %n step %n : i64 {
    %one = "asctile.full"(%a) : (f32) -> tensor<1xf32>
    %e = "asctile.exp"(%one) : (tensor<1xf32>) -> tensor<1xf32>
    "asctile.store"(%p, %e, %n, %n, %n, %n) : (memref<?xf32>, tensor<1xf32>, i64, i64, i64, i64) -> ()
    %many = "asctile.full"(%a) : (f32) -> tensor<64xf32>
    "asctile.store"(%p, %many, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  }
  return
}

// -----

// CHECK-LABEL: @merges_no_tile_across_a_loop
// CHECK-NEXT:    "asctile.full"
// CHECK:         scf.for
// CHECK:         "asctile.full"
func.func @merges_no_tile_across_a_loop(%p: memref<?xf32>, %a: f32, %n: i64) {
  %before = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  "asctile.store"(%p, %before, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  scf.for %i = %n to %n step %n : i64 {
    "asctile.sync_all"() : () -> ()
  }
  %after = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  "asctile.store"(%p, %after, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}

// -----

// CHECK-LABEL: @turns_a_select_of_tiles_into_where
// CHECK:         %[[MASK:.*]] = "asctile.full"{{.*}} -> tensor<64xi1>
// CHECK-NEXT:    "asctile.where"(%[[MASK]],
// CHECK-NOT:     arith.select
func.func @turns_a_select_of_tiles_into_where(%p: memref<?xf32>, %a: f32, %n: i64) {
  %x = "asctile.load"(%p, %a, %n, %n, %n, %n) : (memref<?xf32>, f32, i64, i64, i64, i64) -> tensor<64xf32>
  %y = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %is_number = arith.cmpf oeq, %a, %a : f32
  %chosen = arith.select %is_number, %x, %y : tensor<64xf32>
  "asctile.store"(%p, %chosen, %n, %n, %n, %n) : (memref<?xf32>, tensor<64xf32>, i64, i64, i64, i64) -> ()
  return
}
