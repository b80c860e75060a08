// Reductions fold one half onto the other until little is left. The order of a sum depends only on the length
// of the axis, so a row's result does not depend on the rows beside it.
#include "passes/lowering/lowering.h"

static AscOp repeat_reduction(AscOp step) {
  switch (step) {
  case ASC_TILE_ADD: return ASC_INS_REPEAT_SUM;
  case ASC_TILE_MAXIMUM: return ASC_INS_REPEAT_MAX;
  case ASC_TILE_MINIMUM: return ASC_INS_REPEAT_MIN;
  default: return ASC_INS_NONE;
  }
}

static AscRows from_column(AscRows rows, int64_t first) {
  rows.first += first;
  return rows;
}

// Narrows every row to at most `unit` columns.
static AscRows fold_columns(AscLowering *g, AscOp instruction, AscRows from, AscLayout *layout, int64_t unit) {
  for (AscRows to = {0}; layout->cols > unit; from = to) {
    int64_t half = asc_round_up(asc_ceil_div(layout->cols, 2), unit), paired = layout->cols - half;
    if (!to.vec.value.ptr) {
      g->count = layout->rows * half;
      to = (AscRows){.vec = asc_vec_new(g, from.vec.dtype), .row_stride = half};
      int64_t unpaired = paired - paired % asc_block_lanes(from.vec.dtype);
      asc_over_rows(g, ASC_INS_COPY, (AscRows[]){from_column(to, unpaired), from_column(from, unpaired)}, layout->rows,
                    half - unpaired);
    }
    asc_over_rows(g, instruction, (AscRows[]){to, from, from_column(from, half)}, layout->rows, paired);
    layout->cols = half;
  }
  return from;
}

static void finish_on_scalar_unit(AscLowering *g, AscOp step, AscVec to, AscRows from, AscLayout layout) {
  AscScope row = asc_begin_count(g, layout.rows);
  MlirValue start = asc_index_op(g, ASC_OP_MULI, row.index, from.row_stride);
  asc_vec_set(g, to, row.index, asc_vec_get(g, from.vec, start));
  AscScope col = asc_begin_count(g, layout.cols - 1);
  MlirValue next =
      asc_vec_get(g, from.vec, asc_index_op(g, ASC_OP_ADDI, asc_build_arith(&g->b, ASC_OP_ADDI, start, col.index), 1));
  asc_vec_set(g, to, row.index, asc_lane_op(g, step, to.dtype, asc_vec_get(g, to, row.index), next));
  asc_end_scope(&g->b, col);
  asc_end_scope(&g->b, row);
}

AscVec asc_vec_reduce_rows(AscLowering *g, AscOp step, AscVec from, AscLayout layout) {
  int64_t count = g->count;
  AscDType dtype = from.dtype;
  AscOp finish = repeat_reduction(step), fold = asc_ops[step].instruction;
  bool has_finish = asc_chip_has(g->arch, finish, dtype);
  AscRows rows = {.vec = from, .row_stride = layout.pitch};
  if (asc_has_repeat_form(g, fold, dtype))
    rows = fold_columns(g, fold, rows, &layout, has_finish ? asc_repeat_lanes(dtype) : asc_block_lanes(dtype));
  g->count = layout.rows;
  AscVec result = asc_vec_new(g, dtype);
  g->count = count;
  if (!has_finish) finish_on_scalar_unit(g, step, result, rows, layout);
  for (int64_t done = 0; has_finish && done < layout.rows; done += ASC_MAX_REPEATS) {
    MlirValue to = asc_vec_at(g, result, asc_index(g, done)).value;
    MlirValue source = asc_vec_at(g, rows.vec, asc_index(g, done * rows.row_stride)).value;
    asc_build_statement(&g->b, finish,
                        ASC_VALUES(to, source, asc_index(g, layout.cols),
                                   asc_index(g, asc_min(layout.rows - done, ASC_MAX_REPEATS)),
                                   asc_index(g, rows.row_stride / asc_block_lanes(dtype))));
  }
  return result;
}

// Combines `slices` consecutive runs of `lanes` into one.
static AscVec fold_slices(AscLowering *g, AscOp step, AscVec from, int64_t slices, int64_t lanes) {
  AscVec unpaired = {0};
  for (; slices > 1; slices /= 2) {
    g->count = lanes;
    if (slices % 2) {
      AscVec last = asc_vec_at(g, from, asc_index(g, (slices - 1) * lanes));
      AscVec kept = unpaired.value.ptr ? asc_vec_apply(g, step, unpaired, last) : asc_vec_new(g, from.dtype);
      if (!unpaired.value.ptr) asc_vec_assign(g, kept, last);
      unpaired = kept;
    }
    g->count = slices / 2 * lanes;
    from = asc_vec_apply(g, step, from, asc_vec_at(g, from, asc_index(g, g->count)));
  }
  return unpaired.value.ptr ? asc_vec_apply(g, step, from, unpaired) : from;
}

AscVec asc_lower_reduction(AscLowering *g, MlirOperation op) {
  AscOp step = asc_reduction_step(asc_op_kind(op));
  AscShape shape = asc_shape_of(asc_operand(op, 0));
  AscLayout layout = asc_layout_of(g, shape);
  AscVec from = asc_vec_stored(g, asc_lowered_tile(g, asc_operand(op, 0)));
  int axis = (int)asc_int_attribute(op, "axis", 0);
  if (axis == asc_shape_lane_axis(shape))
    return asc_vec_reshape(g, asc_vec_reduce_rows(g, step, from, layout), (AscLayout){1, layout.rows, 0},
                           asc_layout_of(g, asc_shape_of(asc_result(op, 0))));

  int64_t outer = 1, slices = shape.dims[axis];
  for (int before = 0; before < axis; before++) outer *= shape.dims[before];
  int64_t lanes = asc_layout_lanes(layout) / outer / slices;
  if (outer == 1) return fold_slices(g, step, from, slices, lanes);
  g->count = outer * lanes;
  AscVec result = asc_vec_new(g, from.dtype);
  AscScope loop = asc_begin_count(g, outer);
  AscVec folded = fold_slices(g, step, asc_vec_at(g, from, asc_index_op(g, ASC_OP_MULI, loop.index, slices * lanes)),
                              slices, lanes);
  asc_vec_assign(g, asc_vec_at(g, result, asc_index_op(g, ASC_OP_MULI, loop.index, lanes)), folded);
  asc_end_scope(&g->b, loop);
  return result;
}
