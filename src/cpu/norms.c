#include "cpu/norms.h"

#include "ir/tiles.h"

static AscOperand combine(AscBuilder *b, AscOp kind, AscOperand left, AscOperand right) {
  return asc_value_operand(asc_build_elementwise(b, kind, left, right));
}

static AscOperand row_wise(AscBuilder *b, AscOp reduction, AscOperand x) {
  return asc_value_operand(asc_build_reduce(b, reduction, x.value, 1U << (asc_shape_of(x.value).rank - 1), true));
}

static AscOperand normalized(AscBuilder *b, MlirOperation op, AscOperand x) {
  if (asc_op_kind(op) == ASC_TILE_SOFTMAX) {
    x = combine(b, ASC_TILE_EXP, combine(b, ASC_TILE_SUB, x, row_wise(b, ASC_TILE_REDUCE_MAX, x)), x);
    return combine(b, ASC_TILE_MUL, x,
                   combine(b, ASC_TILE_DIV, asc_float_operand(1), row_wise(b, ASC_TILE_REDUCE_SUM, x)));
  }
  AscShape row = {1, {asc_shape_elements(asc_shape_of(asc_operand(op, 1)))}};
  AscOperand mean = combine(b, ASC_TILE_DIV, row_wise(b, ASC_TILE_REDUCE_SUM, combine(b, ASC_TILE_MUL, x, x)),
                            asc_float_operand((double)row.dims[0]));
  x = combine(b, ASC_TILE_MUL, x,
              combine(b, ASC_TILE_RSQRT, combine(b, ASC_TILE_ADD, mean, asc_value_operand(asc_operand(op, 2))), x));
  return combine(b, ASC_TILE_MUL, x, asc_value_operand(asc_build_reshape(b, asc_operand(op, 1), row)));
}

void asc_cpu_expand_norms(AscBuilder *b, MlirBlock block) {
  ASC_FOR_EACH_OP (op, block) {
    ASC_FOR_EACH_BLOCK (inner, op) asc_cpu_expand_norms(b, inner);
    if (asc_op_kind(op) != ASC_TILE_SOFTMAX && asc_op_kind(op) != ASC_TILE_RMS_NORM) continue;
    asc_builder_move_to(b, op);
    AscOperand wide =
        asc_value_operand(asc_build_cast(b, asc_value_operand(asc_operand(op, 0)), ASC_F32, ASC_ROUND_NONE));
    mlirValueReplaceAllUsesOfWith(
        asc_result(op, 0), asc_build_cast(b, normalized(b, op, wide), asc_dtype_of(asc_result(op, 0)), ASC_ROUND_NONE));
    mlirOperationDestroy(op);
  }
}
