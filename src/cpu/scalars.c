// `arith` in LLVM IR, with a meaning for the inputs that LLVM leaves undefined.
#include "cpu/codegen.h"
#include "support/float_formats.h"

void asc_write_return(AscCodegen *g, AscBlockState state) {
  LLVMBuildRet(g->ir, asc_llvm_bits(asc_llvm_int(g, 32), state));
}

static Llvm constant(MlirOperation op, LLVMTypeRef type) {
  int64_t bits;
  if (asc_constant_int(asc_result(op, 0), &bits)) return asc_llvm_bits(type, bits);
  double value = asc_constant_float(op);
  switch (asc_dtype_of(asc_result(op, 0))) {
  case ASC_F32: return asc_llvm_constant(type, value);
  case ASC_F16: return asc_llvm_bits(type, asc_float_to_f16((float)value));
  case ASC_BF16: return asc_llvm_bits(type, asc_float_to_bf16((float)value));
  default: memcpy(&bits, &value, sizeof(bits)); return asc_llvm_bits(type, bits);
  }
}

static Llvm comparison(AscCodegen *g, MlirOperation op, Llvm a, Llvm b) {
  AscRelations holds = asc_relations_of(op);
  // LLVM numbers its float predicates by these four bits.
  if (asc_op_kind(op) == ASC_OP_CMPF)
    return LLVMBuildFCmp(
        g->ir, (LLVMRealPredicate)(holds.equal + 2 * holds.greater + 4 * holds.less + 8 * holds.unordered), a, b, "");
  if (holds.less == holds.greater) return LLVMBuildICmp(g->ir, holds.equal ? LLVMIntEQ : LLVMIntNE, a, b, "");
  static const LLVMIntPredicate below[2][2] = {{LLVMIntSLT, LLVMIntSLE}, {LLVMIntULT, LLVMIntULE}};
  return LLVMBuildICmp(g->ir, below[holds.is_unsigned][holds.equal], holds.less ? a : b, holds.less ? b : a, "");
}

static Llvm divide(AscCodegen *g, MlirOperation op, Llvm a, Llvm b) {
  LLVMTypeRef type = LLVMTypeOf(a);
  LLVMBasicBlockRef after = asc_begin_rare(g, LLVMBuildIsNull(g->ir, b, ""));
  asc_call_helper(g, ASC_HELPER_DIVISION_BY_ZERO, op, NULL, NULL);
  asc_write_return(g, ASC_BLOCK_STOPPED);
  asc_continue_in(g, after);
  Llvm may_overflow = LLVMBuildICmp(g->ir, LLVMIntEQ, b, asc_llvm_bits(type, -1), "");
  b = LLVMBuildSelect(g->ir, may_overflow, asc_llvm_bits(type, 1), b, "");
  if (asc_op_kind(op) == ASC_OP_REMSI) return LLVMBuildSRem(g->ir, a, b, "");
  return LLVMBuildSelect(g->ir, may_overflow, LLVMBuildNeg(g->ir, a, ""), LLVMBuildSDiv(g->ir, a, b, ""), "");
}

Llvm asc_write_arith(AscCodegen *g, MlirOperation op) {
  static const LLVMOpcode opcodes[ASC_OP_COUNT] = {
      [ASC_OP_ADDI] = LLVMAdd,      [ASC_OP_SUBI] = LLVMSub,     [ASC_OP_MULI] = LLVMMul,   [ASC_OP_ANDI] = LLVMAnd,
      [ASC_OP_ORI] = LLVMOr,        [ASC_OP_XORI] = LLVMXor,     [ASC_OP_SHLI] = LLVMShl,   [ASC_OP_SHRSI] = LLVMAShr,
      [ASC_OP_SHRUI] = LLVMLShr,    [ASC_OP_ADDF] = LLVMFAdd,    [ASC_OP_SUBF] = LLVMFSub,  [ASC_OP_MULF] = LLVMFMul,
      [ASC_OP_DIVF] = LLVMFDiv,     [ASC_OP_EXTSI] = LLVMSExt,   [ASC_OP_EXTUI] = LLVMZExt, [ASC_OP_TRUNCI] = LLVMTrunc,
      [ASC_OP_SITOFP] = LLVMSIToFP, [ASC_OP_UITOFP] = LLVMUIToFP};
  AscOp kind = asc_op_kind(op);
  AscDType dtype = asc_dtype_of(asc_result(op, 0));
  LLVMTypeRef type = asc_llvm_type(g, dtype);
  if (kind == ASC_OP_CONSTANT) return constant(op, type);
  Llvm a = asc_scalar(g, asc_operand(op, 0)), b = asc_operand_count(op) > 1 ? asc_scalar(g, asc_operand(op, 1)) : NULL;
  switch (kind) {
  case ASC_OP_CMPI:
  case ASC_OP_CMPF: return comparison(g, op, a, b);
  case ASC_OP_DIVSI:
  case ASC_OP_REMSI: return divide(g, op, a, b);
  case ASC_OP_SELECT: return LLVMBuildSelect(g->ir, a, b, asc_scalar(g, asc_operand(op, 2)), "");
  case ASC_OP_MINSI: return asc_llvm_call(g, "llvm.smin", a, b, NULL);
  case ASC_OP_MAXSI: return asc_llvm_call(g, "llvm.smax", a, b, NULL);
  case ASC_OP_NEGF: return LLVMBuildFNeg(g->ir, a, "");
  case ASC_OP_EXTF: return asc_to_float(g, (AscLanes){a, asc_dtype_of(asc_operand(op, 0))});
  case ASC_OP_TRUNCF: return asc_from_float(g, a, dtype).value;
  case ASC_OP_SHLI:
  case ASC_OP_SHRSI:
  case ASC_OP_SHRUI:
    return LLVMBuildBinOp(g->ir, opcodes[kind], a,
                          LLVMBuildAnd(g->ir, b, asc_llvm_bits(type, asc_dtype_bits(dtype) - 1), ""), "");
  case ASC_OP_FPTOSI: return LLVMBuildFreeze(g->ir, LLVMBuildFPToSI(g->ir, a, type, ""), "");
  default: return b ? LLVMBuildBinOp(g->ir, opcodes[kind], a, b, "") : LLVMBuildCast(g->ir, opcodes[kind], a, type, "");
  }
}
