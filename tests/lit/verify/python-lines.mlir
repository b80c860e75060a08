// A location carries its line of Python, so the message needs no file to read.
// RUN: not openasc-opt %s 2>&1 | FileCheck %s --strict-whitespace --match-full-lines

//      CHECK:flip.py:4:12: error[dtype]: `bitwise_not` does not take float32
// CHECK-NEXT:    4 |     return ~x
// CHECK-NEXT:      |            ^^
// CHECK-NEXT:kernel.py:9:9: note: called from here
// CHECK-NEXT:help: convert with `.to(int32)` first
#helper = loc(fused<"    return ~x">["flip.py":4:12 to :14])
#caller = loc(fused<"    y = flip(x)">["kernel.py":9:9 to :16])
func.func @kernel(%a: f32) {
  %x = "asctile.full"(%a) : (f32) -> tensor<64xf32>
  %y = "asctile.bitwise_not"(%x) : (tensor<64xf32>) -> tensor<64xf32> loc(callsite(#helper at #caller))
  return
}
