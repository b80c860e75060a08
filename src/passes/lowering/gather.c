#include "ir/scalars.h"
#include "passes/lowering/lowering.h"

enum { GATHER_CHUNK = 1024, C310_HALF_GATHER_REACH = 1 << 16 };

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

static AscVec clamped(AscLowering *g, AscVec index, int64_t extent) {
  return with_number(g, ASC_TILE_MINIMUM, with_number(g, ASC_TILE_MAXIMUM, index, 0), (double)(extent - 1));
}

// Row-major positions in the source. `out_inside` becomes a mask, if some may lie outside it.
static AscVec source_positions(AscLowering *g, const AscGather *gather, MlirValue first, AscVec *out_inside) {
  if (gather->positions.value.ptr)
    return clamped(g, asc_vec_at(g, gather->positions, first), gather->from_layout.rows * gather->from_layout.cols);
  AscVec rest = asc_vec_count_from(g, first), lanes = {gather->base, ASC_I32};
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
    if (gather->offsets[axis].ptr)
      index = asc_vec_primitive(g, ASC_TILE_ADD, index, (AscVec){gather->offsets[axis], ASC_I32});
    if (gather->extents[axis]) {
      AscVec wanted = index;
      index = clamped(g, wanted, gather->extents[axis]);
      AscVec inside = asc_vec_compare(g, ASC_EQ, index, wanted);
      *out_inside = out_inside->value.ptr ? asc_vec_primitive(g, ASC_TILE_BITWISE_AND, *out_inside, inside) : inside;
    }
    lanes = add_multiple(g, lanes, index, gather->strides[axis]);
  }
  return lanes.value.ptr ? lanes : asc_vec_number(g, ASC_I32, 0);
}

static void fetch(AscLowering *g, const AscGather *gather, AscVec to, AscVec lanes) {
  AscDType dtype = gather->from.dtype;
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

static void gather_chunk(AscLowering *g, MlirValue first, void *context) {
  const AscGather *gather = context;
  AscLayout from = gather->from_layout;
  AscVec inside = {0}, lanes = source_positions(g, gather, first, &inside), to = asc_vec_at(g, gather->to, first);
  if (!asc_layout_is_dense(from))
    lanes = add_multiple(g, lanes, from.cols == 1 ? lanes : quotient(g, lanes, from.cols), from.pitch - from.cols);
  fetch(g, gather, to, lanes);
  if (!inside.value.ptr) return;
  bool is_number = asc_dtype_in(to.dtype, ASC_T_NUMBERS);
  if (!is_number) to = asc_vec_as(g, to, asc_signed_dtype(asc_dtype_bits(to.dtype)));
  asc_vec_assign(g, to, asc_vec_where(g, inside, to, asc_vec_number(g, to.dtype, 0)));
}

AscVec asc_run_gather(AscLowering *g, AscGather gather) {
  g->count = asc_layout_lanes(gather.to_layout);
  if (!gather.to.value.ptr) gather.to = asc_vec_new(g, gather.from.dtype);
  asc_in_chunks(g, g->options->chunk ? asc_min(g->options->chunk, GATHER_CHUNK) : GATHER_CHUNK, gather_chunk, &gather);
  return gather.to;
}

AscVec asc_lower_take(AscLowering *g, MlirOperation op) {
  AscGather gather = {.from = asc_lowered_tile(g, asc_operand(op, 0)),
                      .from_layout = asc_layout_of(g, asc_shape_of(asc_operand(op, 0))),
                      .to_layout = asc_layout_of(g, asc_shape_of(asc_result(op, 0)))};
  if (asc_is_splat(gather.from)) return gather.from;
  gather.positions = asc_lowered_tile(g, asc_operand(op, 1));
  return asc_run_gather(g, gather);
}
