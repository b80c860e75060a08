// Routes a cast through the pairs that the chip has, so that the value is rounded only once.
#include "ir/scalars.h"
#include "passes/lowering/lowering.h"

static AscVec emit_cast(AscLowering *g, AscVec a, AscDType to, AscRounding rounding) {
  a = asc_vec_stored(g, a);
  AscVec result = asc_vec_new(g, to);
  MlirOperation op =
      asc_build_statement(&g->b, ASC_INS_CAST, ASC_VALUES(result.value, a.value, asc_index(g, g->count)));
  asc_set_choice_attribute(op, "rounding", (int)rounding);
  return result;
}

static AscVec with_number(AscLowering *g, AscOp elementwise, AscVec a, int64_t number) {
  return asc_vec_apply(g, elementwise, a, (AscVec){asc_build_int(&g->b, a.dtype, number), a.dtype});
}

AscVec asc_vec_wrap(AscLowering *g, AscVec a, AscDType narrower) {
  int spare = asc_dtype_bits(a.dtype) - asc_dtype_bits(narrower);
  a = with_number(g, ASC_TILE_RIGHT_SHIFT, with_number(g, ASC_TILE_LEFT_SHIFT, a, spare), spare);
  return asc_vec_as(g, asc_vec_cast(g, a, asc_carrier(narrower), ASC_ROUND_NONE), narrower);
}

// An integer as a float32 that a second rounding, to 16 bits, cannot tell from the integer itself.
static AscVec integer_to_float(AscLowering *g, AscVec a, AscDType final, AscRounding rounding) {
  if (rounding == ASC_ROUND_FLOOR || rounding == ASC_ROUND_CEIL) return emit_cast(g, a, ASC_F32, rounding);
  AscVec truncated = emit_cast(g, a, ASC_F32, ASC_ROUND_TRUNC);
  if (final == ASC_F16 || rounding != ASC_ROUND_RINT) return truncated;
  // Truncation may fake a tie, so mark inexact lanes in the last bit. There, the two neighbours differ in it.
  AscVec below = asc_vec_as(g, emit_cast(g, a, ASC_F32, ASC_ROUND_FLOOR), ASC_I32);
  AscVec above = asc_vec_as(g, emit_cast(g, a, ASC_F32, ASC_ROUND_CEIL), ASC_I32);
  AscVec inexact = with_number(g, ASC_TILE_BITWISE_AND, asc_vec_apply(g, ASC_TILE_SUB, above, below), 1);
  return asc_vec_as(g, asc_vec_apply(g, ASC_TILE_BITWISE_OR, asc_vec_as(g, truncated, ASC_I32), inexact), ASC_F32);
}

static bool is_wide_unsigned(AscDType dtype) { return dtype == ASC_U16 || dtype == ASC_U32; }

// The next dtype on the way from `a` to `to`.
static AscVec step_towards(AscLowering *g, AscVec a, AscDType to, AscRounding rounding) {
  AscDType from = a.dtype;
  if (is_wide_unsigned(from)) {
    a = asc_vec_cast(g, asc_vec_as(g, a, asc_carrier(from)), asc_signed_dtype(2 * asc_dtype_bits(from)),
                     ASC_ROUND_NONE);
    return with_number(g, ASC_TILE_BITWISE_AND, a, asc_dtype_highest(from));
  }
  if (is_wide_unsigned(to)) {
    a = asc_vec_cast(g, a, asc_signed_dtype(2 * asc_dtype_bits(to)), rounding);
    return asc_vec_wrap(
        g, with_number(g, ASC_TILE_MINIMUM, with_number(g, ASC_TILE_MAXIMUM, a, 0), asc_dtype_highest(to)), to);
  }
  if (asc_dtype_bits(from) == 8) return emit_cast(g, a, ASC_F16, ASC_ROUND_NONE);
  // Bytes come only from float16, which holds every whole number near their range.
  if (from == ASC_F32) return emit_cast(g, emit_cast(g, a, ASC_F32, rounding), ASC_F16, ASC_ROUND_RINT);
  if (from == ASC_I16 && asc_dtype_bits(to) == 8) return emit_cast(g, a, ASC_F16, ASC_ROUND_RINT);
  if (asc_dtype_bits(from) == 16) return emit_cast(g, a, ASC_F32, ASC_ROUND_NONE);
  if (asc_is_float(to)) return integer_to_float(g, a, to, rounding);
  return emit_cast(g, a, asc_signed_dtype(asc_dtype_bits(from) / 2), ASC_ROUND_NONE);
}

AscVec asc_vec_cast(AscLowering *g, AscVec a, AscDType to, AscRounding rounding) {
  if (a.dtype == to) return to == ASC_F32 && rounding != ASC_ROUND_NONE ? emit_cast(g, a, to, rounding) : a;
  if (rounding == ASC_ROUND_NONE && asc_is_splat(a) && asc_dtype_bits(to) > asc_dtype_bits(a.dtype))
    return (AscVec){asc_build_scalar_cast(&g->b, asc_build_from_element(&g->b, a.value, a.dtype), to), to};
  if (rounding == ASC_ROUND_NONE) rounding = ASC_ROUND_RINT;
  while (a.dtype != to) {
    if (asc_chip_casts(g->arch, a.dtype, to, ASC_ROUND_NONE)) return emit_cast(g, a, to, ASC_ROUND_NONE);
    if (asc_chip_casts(g->arch, a.dtype, to, rounding)) return emit_cast(g, a, to, rounding);
    a = step_towards(g, a, to, rounding);
  }
  return a;
}
