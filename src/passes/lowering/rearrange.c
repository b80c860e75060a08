// Reshapes and broadcasts. Repeating a row or a column needs only strides; anything else is a Gather whose
// offsets the vector unit computes.
#include "ir/scalars.h"
#include "passes/lowering/lowering.h"

enum { GATHER_CHUNK = 1024, C310_HALF_GATHER_REACH = 1 << 16 };

// The element at an index of `shape` comes from the source's element at that index times `strides`.
typedef struct {
  AscVec from, to;
  AscLayout from_layout, to_layout;
  AscShape shape;
  int64_t strides[ASC_MAX_RANK];
} Gather;

static AscVec with_number(AscLowering *g, AscOp elementwise, AscVec a, double number) {
  return asc_vec_primitive(g, elementwise, a, asc_vec_number(g, a.dtype, number));
}

// Exact below 2^22, which is more lanes than the Unified Buffer has.
static AscVec quotient(AscLowering *g, AscVec a, int64_t divisor) {
  a = with_number(g, ASC_TILE_ADD, asc_vec_cast(g, a, ASC_F32, ASC_ROUND_NONE), 0.5);
  return asc_vec_cast(g, with_number(g, ASC_TILE_MUL, a, 1.0 / (double)divisor), ASC_I32, ASC_ROUND_FLOOR);
}

static AscVec add_multiple(AscLowering *g, AscVec sum, AscVec a, int64_t factor) {
  if (factor != 1) a = with_number(g, ASC_TILE_MUL, a, (double)factor);
  return sum.value.ptr ? asc_vec_primitive(g, ASC_TILE_ADD, sum, a) : a;
}

static AscVec source_lanes(AscLowering *g, const Gather *gather, MlirValue first) {
  AscVec rest = asc_vec_new(g, ASC_I32), lanes = {0};
  asc_build_statement(&g->b, ASC_INS_VEC_INDEX,
                      ASC_VALUES(rest.value, asc_build_scalar_cast(&g->b, first, ASC_I32), asc_index(g, g->count)));
  for (int axis = gather->shape.rank; axis-- > 0;) {
    bool is_last = axis == gather->shape.rank - 1;
    int64_t extent = gather->shape.dims[axis], stored = is_last ? gather->to_layout.pitch : extent;
    AscVec index = rest;
    if (axis > 0) {
      rest = quotient(g, index, stored);
      if (gather->strides[axis]) index = add_multiple(g, index, rest, -stored);
    }
    if (!gather->strides[axis]) continue;
    if (stored > extent) index = with_number(g, ASC_TILE_MINIMUM, index, (double)(extent - 1));
    lanes = add_multiple(g, lanes, index, gather->strides[axis]);
  }
  if (!lanes.value.ptr) return asc_vec_number(g, ASC_I32, 0);
  AscLayout from = gather->from_layout;
  return asc_layout_is_dense(from)
             ? lanes
             : add_multiple(g, lanes, from.cols == 1 ? lanes : quotient(g, lanes, from.cols), from.pitch - from.cols);
}

static void gather_chunk(AscLowering *g, MlirValue first, void *context) {
  const Gather *gather = context;
  AscDType dtype = gather->from.dtype;
  AscVec lanes = source_lanes(g, gather, first), to = asc_vec_at(g, gather->to, first);
  bool reaches = g->arch->id != ASC_ARCH_C310 || asc_dtype_bits(dtype) != 16 ||
                 asc_layout_lanes(gather->from_layout) <= C310_HALF_GATHER_REACH;
  if (reaches && asc_chip_has(g->arch, ASC_INS_GATHER, dtype)) {
    AscVec offsets = asc_vec_as(g, with_number(g, ASC_TILE_MUL, lanes, (double)asc_dtype_bytes(dtype)), ASC_U32);
    asc_build_statement(&g->b, ASC_INS_GATHER,
                        ASC_VALUES(to.value, gather->from.value, offsets.value, asc_index(g, g->count)));
    return;
  }
  AscScope loop = asc_begin_count(g, g->count);
  asc_vec_set(g, to, loop.index,
              asc_vec_get(g, gather->from, asc_build_scalar_cast(&g->b, asc_vec_get(g, lanes, loop.index), ASC_I64)));
  asc_end_scope(&g->b, loop);
}

// Bits cannot be addressed, so a mask moves as numbers.
static AscVec movable(AscLowering *g, AscVec vec, AscLayout layout) {
  if (vec.dtype != ASC_I1) return vec;
  g->count = asc_layout_lanes(layout);
  AscVec one = asc_vec_number(g, ASC_F32, 1);
  return asc_vec_where(g, vec, one, asc_vec_number(g, ASC_F32, 0));
}

static AscVec moved_as(AscLowering *g, AscVec vec, AscDType dtype) {
  return dtype == ASC_I1 ? asc_vec_compare(g, ASC_NE, vec, asc_vec_number(g, ASC_F32, 0)) : vec;
}

static AscVec run_gather(AscLowering *g, Gather gather) {
  g->count = asc_layout_lanes(gather.to_layout);
  gather.to = asc_vec_new(g, gather.from.dtype);
  asc_in_chunks(g, GATHER_CHUNK, gather_chunk, &gather);
  return gather.to;
}

AscVec asc_vec_reshape(AscLowering *g, AscVec from, AscLayout from_layout, AscLayout to_layout) {
  bool is_same = from_layout.cols == to_layout.cols && from_layout.pitch == to_layout.pitch;
  if (asc_is_splat(from) || is_same || (asc_layout_is_dense(from_layout) && asc_layout_is_dense(to_layout)))
    return from;
  Gather gather = {.from = movable(g, from, from_layout),
                   .from_layout = from_layout,
                   .to_layout = to_layout,
                   .shape = {2, {to_layout.rows, to_layout.cols}},
                   .strides = {to_layout.cols, 1}};
  if (asc_layout_is_dense(to_layout)) {
    gather.shape = (AscShape){1, {asc_layout_lanes(to_layout)}};
    gather.to_layout = (AscLayout){1, gather.shape.dims[0], gather.shape.dims[0]};
    gather.strides[0] = 1;
  }
  return moved_as(g, run_gather(g, gather), from.dtype);
}

typedef enum { GENERAL, REPEATS_ROW, REPEATS_COLUMN } Pattern;

static Pattern pattern_of(const AscLowering *g, MlirOperation broadcast) {
  AscShape from = asc_shape_of(asc_operand(broadcast, 0)), to = asc_shape_of(asc_result(broadcast, 0));
  AscLayout layout = asc_layout_of(g, to);
  int64_t elements = asc_shape_elements(from);
  if (from.dims[asc_shape_lane_axis(to)] > 1) return elements == layout.cols ? REPEATS_ROW : GENERAL;
  return (elements == 1 || elements == layout.rows) && asc_layout_is_dense(asc_layout_of(g, from)) ? REPEATS_COLUMN
                                                                                                   : GENERAL;
}

static AscRows repeated(AscLowering *g, MlirOperation broadcast, AscVec source) {
  if (asc_is_splat(source)) return asc_rows_of_splat(g, source);
  if (pattern_of(g, broadcast) == REPEATS_ROW) return (AscRows){.vec = source};
  return asc_rows_of_column(g, source, asc_shape_elements(asc_shape_of(asc_operand(broadcast, 0))));
}

AscVec asc_lower_broadcast(AscLowering *g, MlirOperation broadcast) {
  AscShape from = asc_shape_of(asc_operand(broadcast, 0)), to = asc_shape_of(asc_result(broadcast, 0));
  AscVec source = asc_lowered_tile(g, asc_operand(broadcast, 0));
  if (asc_is_splat(source) || asc_shape_equal(from, to)) return source;
  Gather gather = {.from_layout = asc_layout_of(g, from), .to_layout = asc_layout_of(g, to)};
  gather.from = movable(g, source, gather.from_layout);
  AscDType dtype = gather.from.dtype;
  if (pattern_of(g, broadcast) != GENERAL && asc_has_repeat_form(g, ASC_INS_COPY, dtype)) {
    AscRows operands[2] = {[1] = repeated(g, broadcast, gather.from)};
    g->count = asc_layout_lanes(gather.to_layout);
    operands[0] = (AscRows){.vec = asc_vec_new(g, dtype), .row_stride = gather.to_layout.pitch};
    asc_over_rows(g, ASC_INS_COPY, operands, gather.to_layout.rows, gather.to_layout.cols);
    return moved_as(g, operands[0].vec, source.dtype);
  }
  int64_t stride = asc_shape_elements(from);
  for (int axis = 0; axis < to.rank; axis++) {
    stride /= from.dims[axis];
    if (to.dims[axis] == 1) continue;
    gather.strides[gather.shape.rank] = from.dims[axis] == 1 ? 0 : stride;
    gather.shape.dims[gather.shape.rank++] = to.dims[axis];
  }
  return moved_as(g, run_gather(g, gather), source.dtype);
}

static bool is_strided_broadcast(const AscLowering *g, MlirValue tile) {
  return asc_defining_kind(tile) == ASC_TILE_BROADCAST && pattern_of(g, asc_defining_op(tile)) != GENERAL;
}

bool asc_lower_with_broadcast(AscLowering *g, MlirOperation op, AscVec *out_result) {
  AscOp instruction = asc_ops[asc_op_kind(op)].instruction;
  AscType type = asc_type_of(asc_result(op, 0));
  if (asc_ops[instruction].family != ASC_FAMILY_BINARY || !asc_has_repeat_form(g, instruction, type.dtype))
    return false;
  if (!is_strided_broadcast(g, asc_operand(op, 0)) && !is_strided_broadcast(g, asc_operand(op, 1))) return false;
  AscLayout layout = asc_layout_of(g, type.shape);
  AscRows operands[3];
  for (int i = 0; i < 2; i++) {
    MlirValue tile = asc_operand(op, i);
    if (is_strided_broadcast(g, tile)) {
      operands[i + 1] = repeated(g, asc_defining_op(tile), asc_lowered_tile(g, asc_operand(asc_defining_op(tile), 0)));
    } else {
      AscVec vec = asc_lowered_tile(g, tile);
      operands[i + 1] =
          asc_is_splat(vec) ? asc_rows_of_splat(g, vec) : (AscRows){.vec = vec, .row_stride = layout.pitch};
    }
  }
  g->count = asc_layout_lanes(layout);
  *out_result = asc_vec_new(g, type.dtype);
  operands[0] = (AscRows){.vec = *out_result, .row_stride = layout.pitch};
  asc_over_rows(g, instruction, operands, layout.rows, layout.cols);
  return true;
}
