// expand-norms: writes softmax and rms_norm out in simpler tile operations. The vendor's composite calls take
// scratch memory that our addresses would not know about.
// Invariant: the arithmetic is in float32, and the result is rounded to its dtype once.
#include "ir/tiles.h"
#include "passes/passes.h"

static MlirValue over_rows(AscBuilder *b, AscOp reduction, MlirValue tile) {
  return asc_build_reduce(b, reduction, tile, 1U << (asc_shape_of(tile).rank - 1), true);
}

static MlirValue softmax(AscBuilder *b, MlirValue x) {
  MlirValue shifted = asc_build_apply(b, ASC_TILE_SUB, x, over_rows(b, ASC_TILE_REDUCE_MAX, x));
  MlirValue powers = asc_build_apply(b, ASC_TILE_EXP, shifted, shifted);
  return asc_build_apply(b, ASC_TILE_DIV, powers, over_rows(b, ASC_TILE_REDUCE_SUM, powers));
}

static MlirValue rms_norm(AscBuilder *b, MlirValue x, MlirValue weights, MlirValue epsilon) {
  AscShape row = {1, {asc_shape_elements(asc_shape_of(weights))}};
  MlirValue sum = over_rows(b, ASC_TILE_REDUCE_SUM, asc_build_apply(b, ASC_TILE_MUL, x, x));
  MlirValue mean = asc_build_apply(b, ASC_TILE_MUL, sum, asc_build_float(b, ASC_F32, 1.0 / (double)row.dims[0]));
  mean = asc_build_apply(b, ASC_TILE_ADD, mean, epsilon);
  MlirValue normed = asc_build_apply(b, ASC_TILE_DIV, x, asc_build_apply(b, ASC_TILE_SQRT, mean, mean));
  return asc_build_apply(b, ASC_TILE_MUL, normed, asc_build_as(b, asc_build_reshape(b, weights, row), ASC_F32));
}

static void expand_block(AscBuilder *b, MlirBlock block) {
  ASC_FOR_EACH_OP (op, block) {
    ASC_FOR_EACH_BLOCK (inner, op) expand_block(b, inner);
    AscOp kind = asc_op_kind(op);
    if (kind != ASC_TILE_SOFTMAX && kind != ASC_TILE_RMS_NORM) continue;
    asc_builder_move_to(b, op);
    MlirValue x = asc_build_as(b, asc_operand(op, 0), ASC_F32);
    x = kind == ASC_TILE_SOFTMAX ? softmax(b, x) : rms_norm(b, x, asc_operand(op, 1), asc_operand(op, 2));
    x = asc_build_as(b, x, asc_dtype_of(asc_result(op, 0)));
    mlirOperationSetLocation(asc_defining_op(x), mlirOperationGetLocation(op));
    mlirValueReplaceAllUsesOfWith(asc_result(op, 0), x);
    mlirOperationDestroy(op);
  }
}

bool asc_expand_norms(AscPass *pass) {
  expand_block(&pass->builder, asc_block(pass->kernel, 0));
  return true;
}
