// Operations along an axis that are composed of simpler ones.
#include "ir/tiles.h"
#include "ir/verify.h"

#include <math.h>

static bool expect_numbers(AscBuilder *b, MlirValue tile, const char *operation) {
  return asc_expect_tile(b, tile, operation) &&
         asc_verify_computed(asc_dtype_of(tile), operation, b->location, b->diagnostics);
}

static MlirValue choose(AscBuilder *b, MlirValue mask, AscOperand chosen, AscOperand otherwise) {
  return asc_build_where(b, asc_value_operand(mask), chosen, otherwise);
}

MlirValue asc_build_arg_extreme(AscBuilder *b, AscOp reduction, MlirValue tile, int axis) {
  if (!expect_numbers(b, tile, reduction == ASC_TILE_REDUCE_MAX ? "argmax" : "argmin")) return ASC_NULL_VALUE;
  // float32 holds the narrow dtypes and every position exactly, and the chip reduces it best.
  if (asc_dtype_bits(asc_dtype_of(tile)) < 32) tile = asc_build_as(b, tile, ASC_F32);
  MlirValue wins = asc_build_apply(b, ASC_TILE_EQUAL, tile, asc_build_reduce(b, reduction, tile, 1U << axis, true));
  if (asc_is_float(asc_dtype_of(tile)))
    wins = asc_build_apply(b, ASC_TILE_BITWISE_OR, wins, asc_build_apply(b, ASC_TILE_NOT_EQUAL, tile, tile));
  MlirValue positions = asc_build_as(b, asc_build_positions(b, asc_shape_of(tile), axis), ASC_F32);
  MlirValue candidates = choose(b, wins, asc_value_operand(positions), asc_float_operand(INFINITY));
  return asc_build_as(b, asc_build_reduce(b, ASC_TILE_REDUCE_MIN, candidates, 1U << axis, true), ASC_I32);
}

// Each step doubles the run that an element has summed.
MlirValue asc_build_cumsum(AscBuilder *b, MlirValue tile, int axis) {
  if (!expect_numbers(b, tile, "cumsum")) return ASC_NULL_VALUE;
  AscType type = asc_type_of(tile);
  if (type.dtype == ASC_I1) type.dtype = ASC_I32;
  tile = asc_build_as(b, tile, asc_is_half(type.dtype) ? ASC_F32 : type.dtype);
  AscOperand offsets[ASC_MAX_RANK] = {0};
  for (int64_t run = 1; run < type.shape.dims[axis]; run *= 2) {
    offsets[axis] = asc_int_operand(-run);
    tile = asc_build_apply(b, ASC_TILE_ADD, tile, asc_build_slice(b, tile, offsets, type.shape));
  }
  return asc_build_as(b, tile, type.dtype);
}

// Sorts by one more key, which outranks those before it. `order` is null for the first.
static MlirValue sort_by(AscBuilder *b, MlirValue order, MlirValue key, bool is_descending) {
  AscShape shape = asc_shape_of(key);
  key = asc_build_as(b, key, ASC_F32);
  if (!is_descending) key = asc_build_apply(b, ASC_TILE_NEGATIVE, key, key);
  if (order.ptr) key = asc_build_take(b, key, order, shape.rank - 1, false);
  MlirValue moves = asc_build_tile_op(b, ASC_TILE_ORDER, ASC_I32, shape, ASC_VALUES(key));
  return order.ptr ? asc_build_take(b, order, moves, shape.rank - 1, false) : moves;
}

// NaN sorts as infinity first. A second sort, only if there is any, then sets it apart.
static MlirValue sort_floats(AscBuilder *b, MlirValue tile, bool is_descending) {
  MlirValue is_nan = asc_build_apply(b, ASC_TILE_NOT_EQUAL, tile, tile);
  MlirValue order = sort_by(b, ASC_NULL_VALUE, choose(b, is_nan, asc_float_operand(INFINITY), asc_value_operand(tile)),
                            is_descending);
  if (!order.ptr) return order;
  MlirValue most = asc_build_reduce(b, ASC_TILE_REDUCE_MAX, asc_build_as(b, is_nan, ASC_F32), ~0U, false);
  MlirValue has_nan = asc_build_with(b, ASC_TILE_GREATER, most, asc_int_operand(0));
  MlirBlock arms[2];
  for (int i = 0; i < 2; i++) {
    AscBuilder inside = *b;
    inside.block = arms[i] = asc_build_block(b, ASC_NO_VALUES);
    inside.before = (MlirOperation){0};
    MlirValue result = i == 0 ? sort_by(&inside, order, is_nan, is_descending) : order;
    asc_build_statement(&inside, ASC_OP_YIELD, ASC_VALUES(result));
  }
  return asc_result(asc_build_control(b, ASC_OP_IF, ASC_VALUES(has_nan), ASC_VALUES(order), arms, 2), 0);
}

// By digits that float32 holds exactly, the lowest first.
static MlirValue sort_integers(AscBuilder *b, MlirValue tile, bool is_descending) {
  enum { DIGIT_BITS = 22 };
  int bits = asc_dtype_bits(asc_dtype_of(tile));
  MlirValue order = {0};
  for (int low = 0; low < bits && (!low || order.ptr); low += DIGIT_BITS) {
    MlirValue digit = low ? asc_build_with(b, ASC_TILE_RIGHT_SHIFT, tile, asc_int_operand(low)) : tile;
    if (low + DIGIT_BITS < bits)
      digit = asc_build_with(b, ASC_TILE_BITWISE_AND, digit, asc_int_operand((1 << DIGIT_BITS) - 1));
    order = sort_by(b, order, digit, is_descending);
  }
  return order;
}

MlirValue asc_build_argsort(AscBuilder *b, MlirValue tile, int axis, bool is_descending) {
  if (!expect_numbers(b, tile, "sort")) return ASC_NULL_VALUE;
  AscType type = asc_type_of(tile);
  if (type.shape.dims[axis] == 1) return asc_build_convert(b, asc_int_operand(0), asc_tile_type(ASC_I32, type.shape));
  tile = asc_build_swap_axes(b, tile, axis, type.shape.rank - 1);
  MlirValue order = (asc_is_float(type.dtype) ? sort_floats : sort_integers)(b, tile, is_descending);
  return asc_build_swap_axes(b, order, axis, type.shape.rank - 1);
}

static MlirValue row_mean(AscBuilder *b, MlirValue tile) {
  AscShape shape = asc_shape_of(tile);
  return asc_build_with(b, ASC_TILE_DIV, asc_build_reduce(b, ASC_TILE_REDUCE_SUM, tile, 1U << (shape.rank - 1), true),
                        asc_int_operand(shape.dims[shape.rank - 1]));
}

bool asc_build_layer_norm(AscBuilder *b, AscValues tile_gamma_beta, AscOperand epsilon, bool gives_rstd,
                          MlirValue *out_results) {
  MlirValue wide[3];
  AscType type = asc_type_of(tile_gamma_beta.items[0]);
  for (int i = 0; i < 3; i++) {
    if (!expect_numbers(b, tile_gamma_beta.items[i], "layer_norm")) return false;
    wide[i] = asc_build_as(b, tile_gamma_beta.items[i], ASC_F32);
    AscShape row = {1, {type.shape.dims[type.shape.rank - 1]}}, given = asc_shape_of(wide[i]);
    if (i && (asc_shape_elements(given) != row.dims[0] || given.dims[given.rank - 1] != row.dims[0]))
      return asc_with_help(b,
                           asc_build_error(b, "shape", "`gamma` and `beta` need shape %s, not %s",
                                           asc_shape_text(row, b->arena), asc_shape_text(given, b->arena)),
                           "give one weight for each element of a row")
          .ptr;
    if (i) wide[i] = asc_build_reshape(b, wide[i], row);
  }
  MlirValue small = asc_build_element(b, epsilon, ASC_F32);
  if (!small.ptr) return false;
  MlirValue mean = row_mean(b, wide[0]), centred = asc_build_apply(b, ASC_TILE_SUB, wide[0], mean);
  MlirValue variance = row_mean(b, asc_build_apply(b, ASC_TILE_MUL, centred, centred));
  MlirValue rstd = asc_build_apply(b, ASC_TILE_ADD, variance, small);
  rstd = asc_build_apply(b, ASC_TILE_RSQRT, rstd, rstd);
  MlirValue result = asc_build_apply(b, ASC_TILE_MUL, asc_build_apply(b, ASC_TILE_MUL, centred, rstd), wide[1]);
  out_results[0] = asc_build_as(b, asc_build_apply(b, ASC_TILE_ADD, result, wide[2]),
                                asc_is_float(type.dtype) ? type.dtype : ASC_F32);
  AscShape rows = type.shape.rank > 1 ? type.shape : (AscShape){2, {1}};
  rows.rank--;
  out_results[1] = asc_build_reshape(b, mean, rows);
  out_results[2] = asc_build_reshape(b, gives_rstd ? rstd : variance, rows);
  return true;
}
