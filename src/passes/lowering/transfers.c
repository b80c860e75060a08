// Loads and stores as DataCopyPad, which moves bursts of any length to and from rows that start on a block.
#include "ir/location.h"
#include "passes/lowering/lowering.h"

typedef struct {
  bool is_load;
  AscVec global, local;
  MlirValue pad;
  AscShape shape;
  AscLayout layout; // Of `local`. A column of a wider tensor has a row for each element, unlike its tile.
  int burst_axis;   // The axes before it count the rows.
  MlirValue burst;  // Elements in one burst.
  MlirValue valid[ASC_MAX_RANK], strides[ASC_MAX_RANK];
  MlirValue start, has_any, lacks_some;
} Transfer;

static MlirValue arith(AscLowering *g, AscOp kind, MlirValue left, MlirValue right) {
  return asc_build_arith(&g->b, kind, left, right);
}

static AscVec global_tensor(AscLowering *g, MlirValue old_pointer) {
  AscDType dtype = asc_dtype_of(old_pointer);
  MlirValue tensor = {asc_map_get(&g->globals, old_pointer.ptr)};
  if (!tensor.ptr)
    tensor = asc_build_value(&g->b, ASC_INS_GLOBAL, (AscType){.kind = ASC_TYPE_GLOBAL, .dtype = dtype},
                             ASC_VALUES(asc_lowered_scalar(g, old_pointer)));
  return (AscVec){tensor, dtype};
}

static Transfer plan_transfer(AscLowering *g, MlirOperation op, MlirValue tile) {
  AscWindow window = asc_window_of(op);
  Transfer t = {.global = global_tensor(g, window.pointer),
                .shape = asc_shape_of(tile),
                .start = asc_lowered_scalar(g, window.base),
                .has_any = asc_build_int(&g->b, ASC_I1, 1),
                .lacks_some = asc_build_int(&g->b, ASC_I1, 0)};
  t.layout = asc_layout_of(g, t.shape);
  t.burst_axis = asc_shape_lane_axis(t.shape);
  MlirValue stride = asc_index(g, 1);
  bool is_contiguous = true;
  for (int axis = window.rank; axis-- > 0;) {
    MlirValue extent = asc_lowered_scalar(g, window.extents[axis]),
              offset = asc_lowered_scalar(g, window.offsets[axis]);
    MlirValue full = asc_index(g, t.shape.dims[axis]),
              limit = arith(g, ASC_OP_MINSI, asc_lowered_scalar(g, window.limits[axis]), full);
    t.valid[axis] = arith(g, ASC_OP_MINSI, arith(g, ASC_OP_SUBI, extent, offset), limit);
    asc_value_suggest_name(t.valid[axis], window.rank == 1 ? "count" : axis == window.rank - 1 ? "cols" : "rows");
    t.has_any = arith(g, ASC_OP_ANDI, asc_build_compare(&g->b, ASC_GT, t.valid[axis], asc_index(g, 0)), t.has_any);
    t.lacks_some = arith(g, ASC_OP_ORI, asc_build_compare(&g->b, ASC_LT, t.valid[axis], full), t.lacks_some);
    t.strides[axis] = stride;
    t.start = arith(g, ASC_OP_ADDI, arith(g, ASC_OP_MULI, offset, stride), t.start);
    stride = arith(g, ASC_OP_MULI, stride, extent);
    is_contiguous &= axis <= t.burst_axis || asc_is_constant(extent, 1);
  }
  t.burst = t.valid[t.burst_axis];
  if (!is_contiguous) {
    t.layout = (AscLayout){asc_shape_elements(t.shape), 1, asc_block_lanes(t.global.dtype)};
    t.burst_axis = window.rank;
    t.burst = asc_index(g, 1);
  }
  return t;
}

static MlirValue padding_of(AscLowering *g, const Transfer *t) {
  return asc_index_op(g, ASC_OP_ANDI, arith(g, ASC_OP_SUBI, asc_index(g, 0), t->burst),
                      asc_block_lanes(t->local.dtype) - 1);
}

// With a null `global_stride`, one burst.
static void emit_bursts(AscLowering *g, const Transfer *t, MlirValue global_at, MlirValue local_at, MlirValue bursts,
                        MlirValue global_stride) {
  int64_t size = asc_dtype_bytes(t->local.dtype);
  MlirValue bytes = asc_index_op(g, ASC_OP_MULI, t->burst, size), global_gap = asc_index(g, 0), local_gap = global_gap;
  if (global_stride.ptr) {
    global_gap = asc_index_op(g, ASC_OP_MULI, arith(g, ASC_OP_SUBI, global_stride, t->burst), size);
    local_gap = asc_index_op(g, ASC_OP_DIVSI, arith(g, ASC_OP_SUBI, asc_index(g, t->layout.pitch), t->burst),
                             ASC_BLOCK_BYTES / size);
  }
  MlirValue global = asc_vec_at(g, t->global, global_at).value, local = asc_vec_at(g, t->local, local_at).value;
  if (t->is_load)
    asc_build_statement(&g->b, ASC_INS_COPY_IN,
                        ASC_VALUES(local, global, t->pad, bursts, bytes, global_gap, local_gap, padding_of(g, t)));
  else asc_build_statement(&g->b, ASC_INS_COPY_OUT, ASC_VALUES(global, local, bursts, bytes, local_gap, global_gap));
}

// Moves `rows` rows, which the axes from `axis` on span. The innermost of them becomes bursts, the others loops.
static void emit_rows(AscLowering *g, const Transfer *t, int axis, int64_t rows, MlirValue global_at,
                      MlirValue local_at) {
  if (rows == 1) {
    emit_bursts(g, t, global_at, local_at, asc_index(g, 1), ASC_NULL_VALUE);
    return;
  }
  while (t->shape.dims[axis] == 1) axis++;
  int64_t inner_rows = rows / t->shape.dims[axis];
  if (inner_rows == 1 && rows <= ASC_MAX_BURSTS) {
    emit_bursts(g, t, global_at, local_at, t->valid[axis], t->strides[axis]);
    return;
  }
  MlirValue zero = asc_index(g, 0), step = asc_index(g, inner_rows == 1 ? ASC_MAX_BURSTS : 1);
  AscScope loop = asc_begin_for(&g->b, zero, t->valid[axis], step);
  global_at = arith(g, ASC_OP_ADDI, global_at, arith(g, ASC_OP_MULI, loop.index, t->strides[axis]));
  local_at = arith(g, ASC_OP_ADDI, local_at, asc_index_op(g, ASC_OP_MULI, loop.index, inner_rows * t->layout.pitch));
  if (inner_rows > 1) emit_rows(g, t, axis + 1, inner_rows, global_at, local_at);
  else
    emit_bursts(g, t, global_at, local_at,
                arith(g, ASC_OP_MINSI, arith(g, ASC_OP_SUBI, t->valid[axis], loop.index), step), t->strides[axis]);
  asc_end_scope(&g->b, loop);
}

// DataCopyPad pads 64-bit elements only with zeros.
static void repad(AscLowering *g, const Transfer *t, MlirValue pad) {
  MlirValue end = asc_index_op(g, ASC_OP_MINSI, arith(g, ASC_OP_ADDI, t->burst, padding_of(g, t)), t->layout.cols);
  AscScope row = asc_begin_count(g, t->layout.rows);
  AscScope col = asc_begin_for(&g->b, t->burst, end, asc_index(g, 1));
  asc_vec_set(g, t->local, arith(g, ASC_OP_ADDI, asc_index_op(g, ASC_OP_MULI, row.index, t->layout.pitch), col.index),
              pad);
  asc_end_scope(&g->b, col);
  asc_end_scope(&g->b, row);
}

AscVec asc_lower_load(AscLowering *g, MlirOperation op) {
  Transfer t = plan_transfer(g, op, asc_result(op, 0));
  AscDType dtype = t.global.dtype;
  MlirValue pad = asc_lowered_scalar(g, asc_operand(op, 1));
  bool pads_later = asc_dtype_bits(dtype) == 64 && !asc_is_zero_bits(pad);
  t.is_load = true;
  t.pad = pads_later ? asc_vec_number(g, dtype, 0).value : pad;
  g->count = asc_layout_lanes(t.layout);
  t.local = asc_vec_new(g, dtype);

  AscScope tail = asc_begin_if(&g->b, t.lacks_some);
  asc_vec_assign(g, t.local, (AscVec){pad, dtype});
  asc_end_scope(&g->b, tail);
  AscScope inside = asc_begin_if(&g->b, t.has_any);
  emit_rows(g, &t, 0, t.layout.rows, t.start, asc_index(g, 0));
  if (pads_later) repad(g, &t, pad);
  asc_end_scope(&g->b, inside);
  return asc_vec_reshape(g, t.local, t.layout, asc_layout_of(g, t.shape));
}

void asc_lower_store(AscLowering *g, MlirOperation op) {
  AscVec tile = asc_lowered_tile(g, asc_operand(op, 1));
  Transfer t = plan_transfer(g, op, asc_operand(op, 1));
  AscLayout layout = asc_layout_of(g, t.shape);
  if (t.layout.cols != layout.cols && !asc_is_splat(tile) && asc_layout_is_dense(layout) &&
      asc_has_repeat_form(g, ASC_INS_BRCB, tile.dtype))
    tile = asc_rows_of_column(g, tile, t.layout.rows).vec;
  else tile = asc_vec_reshape(g, tile, layout, t.layout);
  g->count = asc_layout_lanes(t.layout);
  t.local = asc_vec_stored(g, tile);
  AscScope inside = asc_begin_if(&g->b, t.has_any);
  emit_rows(g, &t, 0, t.layout.rows, t.start, asc_index(g, 0));
  asc_end_scope(&g->b, inside);
}

MlirValue asc_lower_load_scalar(AscLowering *g, MlirOperation op) {
  MlirValue pointer = asc_operand(op, 0), index = asc_lowered_scalar(g, asc_operand(op, 1));
  AscVec global = global_tensor(g, pointer);
  if (!(asc_parameters_behind(pointer) & g->written))
    return asc_build_value(&g->b, ASC_INS_GET_GLOBAL, asc_scalar_type(global.dtype), ASC_VALUES(global.value, index));
  // The scalar unit reads through a cache that stores do not update.
  g->count = 1;
  Transfer t = {.is_load = true, .global = global, .local = asc_vec_new(g, global.dtype), .burst = asc_index(g, 1)};
  t.pad = asc_vec_number(g, global.dtype, 0).value;
  emit_rows(g, &t, 0, 1, index, asc_index(g, 0));
  return asc_vec_get(g, t.local, asc_index(g, 0));
}
