// Loads and stores: from what the user wrote to a window of i64 operands with the tile's rank.
#include "ir/scalars.h"
#include "ir/tiles.h"
#include "ir/verify.h"
#include "support/integers.h"

#include <inttypes.h>

MlirValue asc_build_offset(AscBuilder *b, AscOperand operand, const char *what) {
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
  *window = (AscWindow){.pointer = access->pointer,
                        .base = asc_build_offset(b, access->base, "a pointer's offset"),
                        .rank = access->rank};
  bool ok = window->base.ptr;
  for (int axis = 0; ok && axis < access->rank; axis++) {
    window->extents[axis] = asc_build_offset(b, access->extents[axis], "a tensor's extent");
    if (window->extents[axis].ptr) window->offsets[axis] = asc_build_offset(b, access->offsets[axis], "an offset");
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
    return asc_with_help(b,
                         asc_build_error(b, "shape", "`real_shape` has %d entries, but the tile has %d dimensions",
                                         access->limit_count, shape.rank),
                         "give one entry for each dimension of the tile")
        .ptr;
  for (int axis = 0; axis < window->rank; axis++) {
    int own = axis + extra;
    int64_t extent = out_shape->dims[axis] = own < 0 ? 1 : shape.dims[own];
    AscOperand limit = own >= 0 && access->limit_count ? access->limits[own] : (AscOperand){.integer = extent};
    if (!limit.value.ptr && limit.real > (double)extent)
      return asc_with_help(
                 b,
                 asc_build_error(b, "shape",
                                 "`real_shape` asks for %.0f elements along axis %d, but the tile has %" PRId64,
                                 limit.real, own, extent),
                 "`real_shape` can only make a tile smaller")
          .ptr;
    window->limits[axis] = asc_build_offset(b, limit, "an entry of `real_shape`");
    if (!window->limits[axis].ptr) return false;
  }
  return true;
}

static AscValues transfer_operands(AscBuilder *b, const AscWindow *window, MlirValue second) {
  MlirValue *operands = ASC_ARENA_ARRAY(b->arena, MlirValue, 4 + 3 * (size_t)window->rank);
  int count = 0;
  operands[count++] = window->pointer;
  operands[count++] = second;
  if (window->indices.ptr) operands[count++] = window->indices;
  operands[count++] = window->base;
  const MlirValue *lists[] = {window->extents, window->offsets, window->limits};
  for (size_t i = 0; i < ASC_COUNT_OF(lists); i++)
    for (int axis = 0; axis < window->rank; axis++) operands[count++] = lists[i][axis];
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

bool asc_build_store(AscBuilder *b, const AscAccess *access, AscOperand value, AscCombine combine) {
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
  MlirOperation store = asc_build_statement(b, ASC_TILE_STORE, transfer_operands(b, &window, tile));
  if (store.ptr && combine) asc_set_choice_attribute(store, "combine", (int)combine);
  return store.ptr && asc_verify_op(store, b->diagnostics);
}

// A window over the axes from the indexed one on. `out_shape` has one row for each index.
static bool build_indexed_window(AscBuilder *b, const AscAccess *access, MlirValue indices, AscWindow *window,
                                 AscShape *out_shape) {
  int axis = access->offset_count - 1;
  if (axis < 0 || axis >= access->rank)
    return asc_with_help(b,
                         asc_build_error(b, "shape", "%d offsets are given for a tensor of %d dimensions",
                                         access->offset_count, access->rank),
                         "give one offset for each axis up to `dim`")
        .ptr;
  AscType type = asc_type_of(indices);
  if (type.kind != ASC_TYPE_TILE || type.shape.rank != 1 || !asc_dtype_in(type.dtype, ASC_T_INTEGERS))
    return asc_with_help(b,
                         asc_build_error(b, "type", "the indices must be a row of integers, not %s",
                                         asc_type_text(type, b->arena)),
                         "`ravel` them, or convert them with `.to(int32)`")
        .ptr;
  AscAccess whole = *access;
  while (whole.offset_count < whole.rank) whole.offsets[whole.offset_count++] = asc_int_operand(0);
  AscWindow full;
  if (!build_window(b, &whole, &full)) return false;

  *out_shape = (AscShape){access->rank - axis, {type.shape.dims[0]}};
  *window = (AscWindow){.pointer = full.pointer, .indices = asc_build_as(b, indices, ASC_I32), .rank = out_shape->rank};
  MlirValue rows = access->limit_count ? asc_build_offset(b, access->limits[0], "`num_indices`")
                                       : asc_build_index(b, out_shape->dims[0]);
  for (int each = 0; each < access->rank && rows.ptr; each++) {
    if (each < axis) { // Past the tensor on an earlier axis, no row is in it.
      rows = asc_build_select(b, asc_build_compare(b, ASC_LT, full.offsets[each], full.extents[each]), rows,
                              asc_build_index(b, 0));
      continue;
    }
    if (each > axis && !asc_constant_int(full.extents[each], &out_shape->dims[each - axis]))
      return asc_with_help(b,
                           asc_build_error(b, "shape",
                                           "the tensor's extents after the indexed axis must be known at compile time"),
                           "they size the tile, so pass them as `ConstExpr`")
          .ptr;
    window->extents[each - axis] = window->limits[each - axis] = full.extents[each];
    window->offsets[each - axis] = full.offsets[each];
  }
  window->limits[0] = rows;
  full.offsets[axis] = asc_build_index(b, 0);
  window->base = linear_index(b, &full);
  return rows.ptr;
}

MlirValue asc_build_gather(AscBuilder *b, const AscAccess *access, MlirValue indices, AscOperand pad) {
  AscWindow window;
  AscShape shape;
  if (!build_indexed_window(b, access, indices, &window, &shape)) return ASC_NULL_VALUE;
  AscDType dtype = asc_dtype_of(access->pointer);
  // As in PyAsc, rows are widened to whole blocks.
  if (shape.rank > 1)
    shape.dims[shape.rank - 1] = asc_round_up(shape.dims[shape.rank - 1], ASC_BLOCK_BYTES / asc_dtype_bytes(dtype));
  return asc_build_tile_op(b, ASC_TILE_GATHER, dtype, shape,
                           transfer_operands(b, &window, asc_build_element(b, pad, dtype)));
}

bool asc_build_scatter(AscBuilder *b, const AscAccess *access, MlirValue indices, MlirValue tile) {
  AscWindow window = {0};
  AscShape shape = {0};
  if (!asc_expect_tile(b, tile, "scatter") || !build_indexed_window(b, access, indices, &window, &shape)) return false;
  AscShape given = asc_shape_of(tile);
  if (given.rank != shape.rank || given.dims[0] != shape.dims[0])
    return asc_with_help(b,
                         asc_build_error(b, "shape", "these indices scatter a tile of shape %s, not %s",
                                         asc_shape_text(shape, b->arena), asc_shape_text(given, b->arena)),
                         "give one row for each index")
        .ptr;
  tile = asc_build_cast(b, asc_value_operand(tile), asc_dtype_of(access->pointer), ASC_ROUND_NONE);
  return asc_build_statement(b, ASC_TILE_SCATTER, transfer_operands(b, &window, tile)).ptr;
}

MlirOperation asc_build_partial_transfer(AscBuilder *b, MlirOperation transfer, const MlirValue *starts, AscShape shape,
                                         MlirValue tile) {
  AscWindow window = asc_window_of(transfer);
  AscShape whole = asc_shape_of(asc_transferred_tile(transfer));
  for (int axis = 0; axis < window.rank; axis++) {
    if (!starts[axis].ptr) continue;
    window.offsets[axis] = asc_build_arith(b, ASC_OP_ADDI, window.offsets[axis], starts[axis]);
    MlirValue limit = asc_build_arith(b, ASC_OP_MINSI, window.limits[axis], asc_build_index(b, whole.dims[axis]));
    window.limits[axis] = asc_build_arith(b, ASC_OP_SUBI, limit, starts[axis]);
  }
  if (!tile.ptr) {
    AscValues operands = transfer_operands(b, &window, asc_operand(transfer, 1));
    return asc_defining_op(
        asc_build_value(b, ASC_TILE_LOAD, asc_tile_type(asc_dtype_of(window.pointer), shape), operands));
  }
  MlirOperation store =
      asc_build_statement(b, ASC_TILE_STORE, transfer_operands(b, &window, asc_build_reshape(b, tile, shape)));
  asc_copy_attribute(store, transfer, "combine");
  return store;
}
