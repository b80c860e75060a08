// Loads and stores: from what the user wrote to a window of i64 operands with the tile's rank.
#include "ir/scalars.h"
#include "ir/tiles.h"
#include "ir/verify.h"

#include <inttypes.h>

static MlirValue to_index(AscBuilder *b, AscOperand operand, const char *what) {
  if (!asc_is_float(asc_operand_dtype(operand)) || asc_is_whole_literal(operand))
    return asc_build_element(b, operand, ASC_I64);
  asc_build_error(b, "type", "%s must be an integer, not a float", what);
  asc_help(b->diagnostics, "divide with `//`, or convert with `int(...)`");
  return ASC_NULL_VALUE;
}

static bool build_window(AscBuilder *b, const AscAccess *access, AscWindow *window) {
  if (access->offset_count != access->rank) {
    asc_build_error(b, "shape", "the tensor has %d dimensions, but %d offsets are given", access->rank,
                    access->offset_count);
    asc_help(b->diagnostics, "give one offset for each dimension, as in `copy_in(tensor, offsets, shape)`");
    return false;
  }
  *window = (AscWindow){
      .pointer = access->pointer, .base = to_index(b, access->base, "a pointer's offset"), .rank = access->rank};
  bool ok = window->base.ptr;
  for (int axis = 0; ok && axis < access->rank; axis++) {
    window->extents[axis] = to_index(b, access->extents[axis], "a tensor's extent");
    if (window->extents[axis].ptr) window->offsets[axis] = to_index(b, access->offsets[axis], "an offset");
    ok = window->offsets[axis].ptr;
  }
  return ok;
}

static MlirValue linear_index(AscBuilder *b, const AscWindow *window) {
  MlirValue index = asc_build_index(b, 0);
  for (int axis = 0; axis < window->rank; axis++)
    index = asc_build_arith(b, ASC_OP_ADDI, asc_build_arith(b, ASC_OP_MULI, index, window->extents[axis]),
                            window->offsets[axis]);
  return asc_build_arith(b, ASC_OP_ADDI, window->base, index);
}

// Lines the tile up with the tensor's last axes, and sets the window's limits.
static bool align_tile(AscBuilder *b, const AscAccess *access, AscShape shape, AscWindow *window, AscShape *out_shape) {
  int extra = shape.rank - window->rank;
  *out_shape = (AscShape){.rank = window->rank};
  for (int axis = 0; axis < extra; axis++) {
    if (shape.dims[axis] == 1) continue;
    asc_build_error(b, "shape", "a tile of shape %s has more dimensions than the tensor, which has %d",
                    asc_shape_text(shape, b->arena), window->rank);
    asc_help(b->diagnostics, "`reshape` the tile, or declare the tensor with %d dimensions", shape.rank);
    return false;
  }
  if (access->limit_count && access->limit_count != shape.rank)
    return asc_build_error(b, "shape", "`real_shape` has %d entries, but the tile has %d dimensions",
                           access->limit_count, shape.rank)
        .ptr;
  for (int axis = 0; axis < window->rank; axis++) {
    int own = axis + extra;
    int64_t extent = out_shape->dims[axis] = own < 0 ? 1 : shape.dims[own];
    AscOperand limit = own >= 0 && access->limit_count ? access->limits[own] : (AscOperand){.integer = extent};
    if (!limit.value.ptr && limit.real > (double)extent)
      return asc_build_error(b, "shape", "`real_shape` asks for %.0f elements along axis %d, but the tile has %" PRId64,
                             limit.real, own, extent)
          .ptr;
    window->limits[axis] = to_index(b, limit, "an entry of `real_shape`");
    if (!window->limits[axis].ptr) return false;
  }
  return true;
}

static AscValues transfer_operands(AscBuilder *b, const AscWindow *window, MlirValue second) {
  int count = 3 + 3 * window->rank;
  MlirValue *operands = ASC_ARENA_ARRAY(b->arena, MlirValue, (size_t)count);
  operands[0] = window->pointer;
  operands[1] = second;
  operands[2] = window->base;
  for (int axis = 0; axis < window->rank; axis++) {
    operands[3 + axis] = window->extents[axis];
    operands[3 + window->rank + axis] = window->offsets[axis];
    operands[3 + 2 * window->rank + axis] = window->limits[axis];
  }
  return (AscValues){operands, count};
}

MlirValue asc_build_load(AscBuilder *b, const AscAccess *access, AscShape shape, AscOperand pad) {
  AscDType dtype = asc_dtype_of(access->pointer);
  AscWindow window;
  if (!build_window(b, access, &window)) return ASC_NULL_VALUE;
  if (shape.rank == 0) {
    MlirValue index = linear_index(b, &window);
    MlirValue element = asc_checked(
        b, asc_build_value(b, ASC_TILE_LOAD_SCALAR, asc_scalar_type(dtype), ASC_VALUES(window.pointer, index)));
    return asc_build_from_element(b, element, dtype);
  }
  AscShape aligned;
  if (!asc_verify_shape(shape, b->location, b->diagnostics) || !align_tile(b, access, shape, &window, &aligned))
    return ASC_NULL_VALUE;
  AscValues operands = transfer_operands(b, &window, asc_build_element(b, pad, dtype));
  return asc_build_reshape(b, asc_build_value(b, ASC_TILE_LOAD, asc_tile_type(dtype, aligned), operands), shape);
}

bool asc_build_store(AscBuilder *b, const AscAccess *access, AscOperand value) {
  AscType type = asc_tile_type(asc_dtype_of(access->pointer), (AscShape){1, {1}});
  AscWindow window;
  if (!build_window(b, access, &window)) return false;
  MlirValue tile;
  if (asc_operand_is_tile(value)) {
    if (!align_tile(b, access, asc_shape_of(value.value), &window, &type.shape)) return false;
    tile = asc_build_reshape(b, asc_build_cast(b, value, type.dtype, ASC_ROUND_NONE), type.shape);
  } else {
    // A transfer, not the scalar unit's store, whose cache writes whole lines over other blocks' results.
    MlirValue base = linear_index(b, &window), one = asc_build_index(b, 1);
    window = (AscWindow){window.pointer,  base,     .extents = {one}, .offsets = {asc_build_index(b, 0)},
                         .limits = {one}, .rank = 1};
    tile = asc_build_convert(b, value, type);
  }
  return asc_build_statement(b, ASC_TILE_STORE, transfer_operands(b, &window, tile)).ptr;
}
