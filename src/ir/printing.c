// A tile is printed as nested lists, one element at a time.
#include "ir/scalars.h"
#include "ir/tiles.h"
#include "ir/verify.h"

static void print_scalar(AscBuilder *b, const char *text, MlirValue scalar) {
  if (scalar.ptr) scalar = asc_build_scalar_cast(b, scalar, asc_is_float(asc_dtype_of(scalar)) ? ASC_F32 : ASC_I64);
  asc_set_text_attribute(asc_build_statement(b, ASC_TILE_PRINT, (AscValues){&scalar, scalar.ptr != NULL}), "text",
                         text);
}

static void print_axis(AscBuilder *b, MlirValue tile, int axis, AscOperand *at) {
  AscShape shape = asc_shape_of(tile);
  if (axis == shape.rank) {
    while (axis-- > 0) shape.dims[axis] = 1;
    print_scalar(b, "", asc_build_extract(b, asc_build_slice(b, tile, at, shape)));
    return;
  }
  print_scalar(b, "[", ASC_NULL_VALUE);
  MlirValue zero = asc_build_index(b, 0), stop = asc_build_index(b, shape.dims[axis]);
  AscScope loop = asc_begin_for(b, zero, stop, asc_build_index(b, 1));
  AscScope later = asc_begin_if(b, asc_build_compare(b, ASC_GT, loop.index, zero));
  print_scalar(b, axis + 1 < shape.rank ? ",\n" : ", ", ASC_NULL_VALUE);
  asc_end_scope(b, later);
  at[axis] = asc_value_operand(loop.index);
  print_axis(b, tile, axis + 1, at);
  asc_end_scope(b, loop);
  print_scalar(b, "]", ASC_NULL_VALUE);
}

bool asc_build_print(AscBuilder *b, const char *text, MlirValue value) {
  if (!value.ptr || !asc_is_tile(value)) {
    print_scalar(b, text, value);
    return true;
  }
  if (asc_is_float8(asc_dtype_of(value)) || asc_dtype_of(value) == ASC_I1)
    value = asc_build_as(b, value, asc_dtype_of(value) == ASC_I1 ? ASC_I16 : ASC_F32);
  if (!asc_verify_computed(asc_dtype_of(value), "print", b->location, b->diagnostics)) return false;
  if (*text) print_scalar(b, text, ASC_NULL_VALUE);
  print_axis(b, value, 0, (AscOperand[ASC_MAX_RANK]){0});
  return true;
}
