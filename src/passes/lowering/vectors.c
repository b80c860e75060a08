#include "ir/scalars.h"
#include "passes/liveness.h"
#include "passes/lowering/lowering.h"

static AscDType storage_of(AscDType dtype) { return dtype == ASC_I1 ? ASC_U8 : dtype; }

// Elements of the tensor that holds `lanes`, in whole blocks.
static int64_t stored_elements(AscDType dtype, int64_t lanes) {
  return asc_round_up(dtype == ASC_I1 ? asc_ceil_div(lanes, 8) : lanes, asc_block_lanes(dtype));
}

AscVec asc_vec_in(AscLowering *g, AscMemory memory, AscDType dtype, int64_t elements) {
  AscType type = {
      memory == ASC_WORKSPACE ? ASC_TYPE_GLOBAL : ASC_TYPE_LOCAL, storage_of(dtype), {1, {elements}}, memory};
  return (AscVec){asc_build_value(&g->b, ASC_INS_LOCAL, type, ASC_NO_VALUES), dtype};
}

AscVec asc_vec_new(AscLowering *g, AscDType dtype) {
  return asc_vec_in(g, ASC_UB, dtype, stored_elements(dtype, g->count));
}

AscVec asc_vec_count_from(AscLowering *g, MlirValue first) {
  AscVec result = asc_vec_new(g, ASC_I32);
  asc_build_statement(&g->b, ASC_INS_VEC_INDEX,
                      ASC_VALUES(result.value, asc_build_scalar_cast(&g->b, first, ASC_I32), asc_index(g, g->count)));
  return result;
}

AscVec asc_vec_number(AscLowering *g, AscDType dtype, double value) {
  return (AscVec){asc_build_number(&g->b, dtype, value), dtype};
}

static MlirValue view(AscLowering *g, MlirValue tensor, AscDType dtype, MlirValue offset) {
  AscType type = asc_type_of(tensor);
  if (type.dtype == dtype && asc_is_constant(offset, 0)) return tensor;
  return asc_build_value(&g->b, ASC_INS_VIEW, (AscType){.kind = type.kind, .dtype = dtype, .memory = type.memory},
                         ASC_VALUES(tensor, offset));
}

AscVec asc_vec_at(AscLowering *g, AscVec vec, MlirValue lane) {
  if (asc_is_splat(vec)) return vec;
  if (vec.dtype == ASC_I1) lane = asc_index_op(g, ASC_OP_DIVSI, lane, 8);
  return (AscVec){view(g, vec.value, storage_of(vec.dtype), lane), vec.dtype};
}

AscVec asc_vec_as(AscLowering *g, AscVec vec, AscDType dtype) {
  if (asc_is_splat(vec) && asc_carrier(vec.dtype) == asc_carrier(dtype)) return (AscVec){vec.value, dtype};
  MlirValue tensor = asc_vec_stored(g, vec).value;
  MlirOperation maker = asc_defining_op(tensor);
  if (asc_op_kind(maker) == ASC_INS_VIEW && asc_is_constant(asc_operand(maker, 1), 0)) tensor = asc_operand(maker, 0);
  return (AscVec){view(g, tensor, storage_of(dtype), asc_index(g, 0)), dtype};
}

static void duplicate(AscLowering *g, AscVec to, AscDType as, MlirValue scalar) {
  int64_t count = asc_ceil_div(g->count * asc_dtype_bits(to.dtype), asc_dtype_bits(as));
  asc_build_statement(&g->b, ASC_INS_DUPLICATE, ASC_VALUES(asc_vec_as(g, to, as).value, scalar, asc_index(g, count)));
}

static void fill(AscLowering *g, AscVec to, MlirValue scalar) {
  AscBuilder *b = &g->b;
  if (asc_chip_has(g->arch, ASC_INS_DUPLICATE, to.dtype)) {
    duplicate(g, to, to.dtype, scalar);
  } else if (to.dtype == ASC_I1) {
    duplicate(g, to, ASC_I16, asc_build_select(b, scalar, asc_build_int(b, ASC_I16, -1), asc_build_int(b, ASC_I16, 0)));
  } else if (asc_dtype_bits(to.dtype) == 8) {
    MlirValue twice =
        asc_build_arith(b, ASC_OP_MULI, asc_build_from_element(b, scalar, ASC_U8), asc_build_int(b, ASC_I32, 0x101));
    duplicate(g, to, ASC_I16, asc_build_scalar_cast(b, twice, ASC_I16));
  } else if (asc_is_zero_bits(scalar)) {
    duplicate(g, to, ASC_I32, asc_build_int(b, ASC_I32, 0));
  } else {
    AscScope loop = asc_begin_count(g, g->count);
    asc_vec_set(g, to, loop.index, scalar);
    asc_end_scope(b, loop);
  }
}

MlirOperation asc_vec_assign(AscLowering *g, AscVec to, AscVec from) {
  if (!asc_is_splat(from))
    return asc_build_statement(&g->b, ASC_INS_DATA_COPY,
                               ASC_VALUES(to.value, from.value, asc_index(g, stored_elements(to.dtype, g->count))));
  fill(g, to, from.value);
  return (MlirOperation){0};
}

AscVec asc_vec_stored(AscLowering *g, AscVec vec) {
  if (!asc_is_splat(vec)) return vec;
  AscVec stored = asc_vec_new(g, vec.dtype);
  fill(g, stored, vec.value);
  return stored;
}

void asc_vec_reserve(AscVec vec, int64_t lanes) {
  if (asc_is_splat(vec)) return;
  int64_t bytes = lanes * asc_dtype_bytes(vec.dtype), offset;
  for (MlirValue at = vec.value; asc_defining_kind(at) == ASC_INS_VIEW; at = asc_operand(asc_defining_op(at), 0))
    // Offsets that vary belong to whole chunks, which need no more.
    if (asc_constant_int(asc_operand(asc_defining_op(at), 1), &offset))
      bytes += offset * asc_dtype_bytes(asc_dtype_of(at));
  asc_grow_buffer(asc_view_root(vec.value), bytes);
}

MlirValue asc_vec_get(AscLowering *g, AscVec vec, MlirValue lane) {
  if (asc_is_splat(vec)) return vec.value;
  AscBuilder *b = &g->b;
  if (vec.dtype != ASC_I1)
    return asc_build_value(b, ASC_INS_GET_VALUE, asc_scalar_type(vec.dtype), ASC_VALUES(vec.value, lane));
  MlirValue byte = asc_build_scalar_cast(
      b, asc_vec_get(g, (AscVec){vec.value, ASC_U8}, asc_index_op(g, ASC_OP_DIVSI, lane, 8)), ASC_I64);
  MlirValue shifted = asc_build_arith(b, ASC_OP_SHRSI, byte, asc_index_op(g, ASC_OP_REMSI, lane, 8));
  return asc_build_scalar_cast(b, asc_index_op(g, ASC_OP_ANDI, shifted, 1), ASC_I1);
}

void asc_vec_set(AscLowering *g, AscVec vec, MlirValue lane, MlirValue element) {
  asc_build_statement(&g->b, ASC_INS_SET_VALUE, ASC_VALUES(vec.value, lane, element));
}

AscScope asc_begin_count(AscLowering *g, int64_t count) {
  MlirValue start = asc_index(g, 0), stop = asc_index(g, count);
  return asc_begin_for(&g->b, start, stop, asc_index(g, 1));
}

AscScope asc_begin_seldom(AscLowering *g, MlirValue condition, AscPipe then) {
  AscScope scope = asc_begin_if(&g->b, condition);
  asc_set_choice_attribute(scope.op, ASC_SELDOM_ATTRIBUTE, (int)then);
  return scope;
}

MlirValue asc_sub_block(AscLowering *g) {
  return g->vector_cores == 1
             ? asc_build_int(&g->b, ASC_I32, 0)
             : asc_build_value(&g->b, ASC_INS_GET_SUB_BLOCK_IDX, asc_scalar_type(ASC_I32), ASC_NO_VALUES);
}

void asc_in_chunks(AscLowering *g, int64_t chunk, void (*body)(AscLowering *, MlirValue, void *), void *context) {
  int64_t total = g->count, whole = total / chunk * chunk;
  if (whole) {
    AscScope loop = asc_begin_count(g, whole / chunk);
    g->count = chunk;
    body(g, asc_index_op(g, ASC_OP_MULI, loop.index, chunk), context);
    asc_end_scope(&g->b, loop);
  }
  g->count = total - whole;
  if (g->count) body(g, asc_index(g, whole), context);
  g->count = total;
}
