// share-scalars: where the cube core needs a scalar that is read from the Unified Buffer, which it cannot reach,
// the vector core sends it through the workspace.
// Invariant: both cores see the value that the first vector core read.
#include "passes/cores.h"

static void on_cube(MlirOperation op) { asc_set_int_attribute(op, ASC_CUBE_ATTRIBUTE, 1); }

static void share(AscBuilder *b, MlirOperation read, bool has_two_vector_cores) {
  AscDType dtype = asc_dtype_of(asc_operand(read, 0));
  AscType scalar = asc_type_of(asc_result(read, 0));
  asc_builder_move_to(b, read);
  MlirValue own = asc_result(asc_build_clone(b, read), 0), zero = asc_build_index(b, 0);
  MlirValue local =
      asc_build_value(b, ASC_INS_LOCAL, (AscType){ASC_TYPE_LOCAL, dtype, {1, {1}}, ASC_UB}, ASC_NO_VALUES);
  MlirValue slot =
      asc_build_value(b, ASC_INS_LOCAL, (AscType){ASC_TYPE_GLOBAL, dtype, {1, {1}}, ASC_WORKSPACE}, ASC_NO_VALUES);
  AscScope sender = {0};
  if (has_two_vector_cores) {
    MlirValue core = asc_build_value(b, ASC_INS_GET_SUB_BLOCK_IDX, asc_scalar_type(ASC_I32), ASC_NO_VALUES);
    sender = asc_begin_if(b, asc_build_compare(b, ASC_EQ, core, asc_build_int(b, ASC_I32, 0)));
  }
  asc_build_statement(b, ASC_INS_SET_VALUE, ASC_VALUES(local, zero, own));
  asc_build_statement(
      b, ASC_INS_COPY_OUT,
      ASC_VALUES(slot, local, asc_build_index(b, 1), asc_build_index(b, asc_dtype_bytes(dtype)), zero, zero));
  if (sender.op.ptr) asc_end_scope(b, sender);
  on_cube(asc_build_statement(b, ASC_INS_INVALIDATE, ASC_VALUES(slot)));
  MlirValue received = asc_build_value(b, ASC_INS_GET_GLOBAL, scalar, ASC_VALUES(slot, zero));
  on_cube(asc_defining_op(received));
  MlirValue is_cube = asc_build_value(b, ASC_INS_IS_CUBE, asc_scalar_type(ASC_I1), ASC_NO_VALUES);
  mlirValueReplaceAllUsesOfWith(asc_result(read, 0), asc_build_select(b, is_cube, received, own));
  mlirOperationDestroy(read);
}

static void share_block(AscPass *pass, MlirBlock block, const AscMap *needed) {
  ASC_FOR_EACH_OP (op, block) {
    ASC_FOR_EACH_BLOCK (inner, op) share_block(pass, inner, needed);
    if (asc_op_kind(op) == ASC_INS_GET_VALUE && asc_map_get(needed, op.ptr))
      share(&pass->builder, op, asc_int_attribute(pass->kernel, "cv_ratio", 1) == 2);
  }
}

bool asc_share_scalars(AscPass *pass) {
  MlirBlock body = asc_block(pass->kernel, 0);
  AscWork work = asc_work_in(body);
  if (!work.on_cube || !work.on_vector) return true;
  AscMap needed = asc_needed_by(body, true, pass->builder.arena);
  share_block(pass, body, &needed);
  return true;
}
