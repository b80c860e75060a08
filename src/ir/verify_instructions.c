// The operand types of the instructions.
#include "ir/rules.h"

#include <string.h>

// The dtype that an instruction's operand must have, given that of the leading one.
static AscDType operand_dtype(AscOp kind, int index, AscDType leading, AscDType actual) {
  bool converts = kind == ASC_INS_CAST || asc_ops[kind].pipe == ASC_PIPE_FIX || kind == ASC_INS_LOAD_BIAS;
  if (converts && index == 0) return actual;
  if (asc_ops[kind].pipe == ASC_PIPE_M && index % 3 == 0) return leading == ASC_I8 ? ASC_I32 : ASC_F32;
  if (asc_ops[kind].pipe == ASC_PIPE_M && asc_is_float8(leading) && asc_is_float8(actual)) return actual;
  if ((kind == ASC_INS_COMPARE || kind == ASC_INS_COMPARE_SCALAR) && index == 0) return ASC_U8;
  if ((kind == ASC_INS_SELECT || kind == ASC_INS_SELECT_SCALAR) && index == 3) return ASC_U8;
  if ((kind == ASC_INS_GATHER || kind == ASC_INS_SORT) && index == 2) return ASC_U32;
  return asc_ops[kind].operands[index] == 's' ? asc_carrier(leading) : leading;
}

static bool is_in_its_memory(AscOp kind, int index, AscMemory memory) {
  static const AscMemory of_mmad[] = {ASC_L0C, ASC_L0A, ASC_L0B, ASC_BT};
  AscPipe pipe = asc_ops[kind].pipe;
  if (memory >= ASC_WORKSPACE) return true;
  if (pipe == ASC_PIPE_M) return memory == of_mmad[index];
  if (pipe == ASC_PIPE_FIX) return memory == (index ? ASC_L0C : kind == ASC_INS_FIXPIPE_L1 ? ASC_L1 : ASC_UB);
  if (pipe == ASC_PIPE_MTE1 && index == 0)
    return kind == ASC_INS_LOAD_BIAS ? memory == ASC_BT : memory == ASC_L0A || memory == ASC_L0B;
  bool is_l1 = pipe == ASC_PIPE_MTE1 || kind == ASC_INS_ND_TO_NZ || kind == ASC_INS_CLEAR_L1 ||
               (kind == ASC_INS_COPY_TO_L1 && index == 0);
  return memory == (is_l1 ? ASC_L1 : ASC_UB);
}

// What the chip supports, alignment and bounds are checked when the instruction runs.
bool asc_verify_instruction(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics) {
  const char *letters = asc_ops[kind].operands;
  AscType out = asc_result_count(op) ? asc_type_of(asc_result(op, 0)) : (AscType){0};
  AscType in =
      asc_operand_count(op) ? asc_type_of(asc_operand(op, asc_leading_operand(kind))) : asc_scalar_type(ASC_I32);
  switch (kind) {
  case ASC_INS_LOCAL:
    return asc_require(out.memory != ASC_GM && out.shape.rank, op, diagnostics,
                       "gives a local tensor with a static size") &&
           asc_verify_shape(out.shape, mlirOperationGetLocation(op), diagnostics);
  case ASC_INS_GLOBAL:
    return asc_require(out.memory == ASC_GM && out.dtype == in.dtype, op, diagnostics,
                       "gives a global tensor of the pointer's dtype");
  case ASC_INS_VIEW:
    return asc_require(out.memory == in.memory && (in.kind == ASC_TYPE_LOCAL || out.dtype == in.dtype), op, diagnostics,
                       "stays in its memory, and reinterprets only local tensors");
  case ASC_INS_SET_FLAG:
  case ASC_INS_WAIT_FLAG: {
    int from = asc_choice_attribute(op, "from"), to = asc_choice_attribute(op, "to");
    return asc_require(from != to && from != ASC_PIPE_ALL && to != ASC_PIPE_ALL, op, diagnostics,
                       "joins two different pipes");
  }
  case ASC_INS_CROSS_SET:
  case ASC_INS_CROSS_WAIT:
    return asc_require(asc_choice_attribute(op, "from") != ASC_PIPE_ALL &&
                           asc_choice_attribute(op, "to") != ASC_PIPE_ALL,
                       op, diagnostics, "names single pipes");
  case ASC_INS_IS_CUBE: return asc_require(out.dtype == ASC_I1, op, diagnostics, "gives an i1");
  case ASC_INS_PRINT: return asc_verify_printed(op, diagnostics);
  case ASC_INS_INLINE:
  case ASC_INS_NEW_TURN:
  case ASC_INS_NEXT_TURN: return true;
  default: break;
  }
  int fixed = (int)strcspn(letters, "*i");
  for (int i = 0; letters[i] && letters[i] != '*'; i++) {
    AscDType actual = asc_dtype_of(asc_operand(op, i));
    if (strchr("wr", letters[i]) && !asc_require(is_in_its_memory(kind, i, asc_memory_of(asc_operand(op, i))), op,
                                                 diagnostics, "has an operand in the wrong memory"))
      return false;
    if (letters[i] != 'i' && !asc_require(actual == operand_dtype(kind, i, in.dtype, actual), op, diagnostics,
                                          "has operands of mismatched dtypes"))
      return false;
  }
  int tail = asc_operand_count(op) - fixed, tensors = asc_ops[kind].family == ASC_FAMILY_BINARY ? 3 : 2;
  return asc_require(!out.kind || out.dtype == asc_carrier(in.dtype), op, diagnostics, "has the wrong result type") &&
         asc_require(!asc_is_vector_family(kind) || tail == 1 || tail == 2 + 2 * tensors, op, diagnostics,
                     "ends with a count, or with lanes, repeats and strides");
}
