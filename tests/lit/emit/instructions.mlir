// One instruction is one statement, and the emitter adds none.
// RUN: openasc-opt %s --emit | FileCheck %s --check-prefixes=CHECK,C220
// RUN: openasc-opt %s --emit --platform=Ascend950PR_9599 | FileCheck %s --check-prefixes=CHECK,C310

// CHECK:      #include "kernel_operator.h"
// C220:       extern "C" __global__ __aicore__ void scale(__gm__ float* p, float a, int64_t n, __gm__ uint64_t* ffts_addr)
// C220:       set_ffts_base_addr(*ffts_addr);
// C310:       extern "C" __global__ __aicore__ void scale(__gm__ float* p, float a, int64_t n)
// C310-NOT:   ffts
// CHECK:      AscendC::GlobalTensor<float> p_gm; p_gm.SetGlobalBuffer(p);
// CHECK-NEXT: AscendC::LocalTensor<float> x(AscendC::TPosition::VECCALC, 512, 64);
// CHECK-NEXT: AscendC::DataCopyPad(x, p_gm[n], AscendC::DataCopyExtParams(1, 256, 0, 0, 0), {{.*}}<float>(true, 0, 0, a));
// CHECK-NEXT: AscendC::SetFlag<AscendC::HardEvent::MTE2_V>(1);
// CHECK-NEXT: AscendC::WaitFlag<AscendC::HardEvent::MTE2_V>(1);
// CHECK-NEXT: AscendC::Muls(x, x, a, n);
// CHECK-NEXT: AscendC::PipeBarrier<PIPE_V>();
// CHECK-NEXT: AscendC::Exp(x, x, uint64_t(n), 1, AscendC::UnaryRepeatParams(1, 1, 8, 0));
// CHECK-NEXT: AscendC::Cast(x.ReinterpretCast<int32_t>(), x, AscendC::RoundMode::CAST_FLOOR, n);
// CHECK-NEXT: AscendC::DataCopyPad(p_gm, x, AscendC::DataCopyExtParams(1, 256, 0, 0, 0));
// CHECK-NEXT: }
!gm = memref<?xf32, "GM">
!ub = memref<64xf32, "UB">
func.func @scale(%p: memref<?xf32> loc("p"), %a: f32 loc("a"), %n: i64 loc("n")) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %c256 = arith.constant 256 : i64
  %gm = "ascendc.global"(%p) : (memref<?xf32>) -> !gm
  %x = "ascendc.local"() {address = 512} : () -> !ub loc("x")
  %part = "ascendc.view"(%gm, %n) : (!gm, i64) -> !gm
  "ascendc.copy_in"(%x, %part, %a, %c1, %c256, %c0, %c0, %c0) : (!ub, !gm, f32, i64, i64, i64, i64, i64) -> ()
  "ascendc.set_flag"(%c1) {from = "MTE2", to = "V"} : (i64) -> ()
  "ascendc.wait_flag"(%c1) {from = "MTE2", to = "V"} : (i64) -> ()
  "ascendc.muls"(%x, %x, %a, %n) : (!ub, !ub, f32, i64) -> ()
  "ascendc.pipe_barrier"() {pipe = "V"} : () -> ()
  "ascendc.exp"(%x, %x, %n, %c1, %c1, %c1, %c8, %c0) : (!ub, !ub, i64, i64, i64, i64, i64, i64) -> ()
  %bits = "ascendc.view"(%x, %c0) : (!ub, i64) -> memref<?xi32, "UB">
  "ascendc.cast"(%bits, %x, %n) {rounding = "FLOOR"} : (memref<?xi32, "UB">, !ub, i64) -> ()
  "ascendc.copy_out"(%gm, %x, %c1, %c256, %c0, %c0) : (!gm, !ub, i64, i64, i64, i64) -> ()
  return
}
