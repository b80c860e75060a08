// stream-transposes: when memory is short, a large tile that is only loaded, transposed and stored goes through in
// pieces, since a transpose needs room for its source and its result.
// Invariant: the same elements reach the same places. The loads move to the store, so the kernel must not write
//            to what they read.
#include "ir/tiles.h"
#include "passes/passes.h"
#include "support/integers.h"

enum { PIECE_BYTES = 16 << 10 };

static void stream(AscBuilder *b, MlirOperation load, MlirOperation transpose, MlirOperation store) {
  AscType type = asc_type_of(asc_result(load, 0));
  AscShape order = asc_order_attribute(transpose);
  int longest = 0;
  for (int axis = 1; axis < order.rank; axis++)
    if (type.shape.dims[order.dims[axis]] > type.shape.dims[order.dims[longest]]) longest = axis;
  int64_t *extent = &type.shape.dims[order.dims[longest]], whole = *extent;
  int64_t step = asc_max(PIECE_BYTES * whole / asc_shape_elements(type.shape) / asc_dtype_bytes(type.dtype), 1);
  if (2 * step >= whole) return;
  *extent = step > ASC_BLOCK_BYTES ? step / ASC_BLOCK_BYTES * ASC_BLOCK_BYTES : step;

  asc_builder_move_to(b, store);
  MlirValue zero = asc_build_index(b, 0), stop = asc_build_index(b, whole), from[ASC_MAX_RANK] = {0},
            to[ASC_MAX_RANK] = {0};
  AscScope loop = asc_begin_for(b, zero, stop, asc_build_index(b, *extent));
  from[order.dims[longest]] = to[longest] = loop.index;
  MlirValue piece = asc_build_transpose(
      b, asc_result(asc_build_partial_transfer(b, load, from, type.shape, ASC_NULL_VALUE), 0), order);
  asc_build_partial_transfer(b, store, to, asc_shape_of(piece), piece);
  asc_end_scope(b, loop);
  mlirOperationDestroy(store);
}

static void stream_block(AscBuilder *b, MlirBlock block, AscParameterSet written) {
  ASC_FOR_EACH_OP (op, block) {
    ASC_FOR_EACH_BLOCK (inner, op) stream_block(b, inner, written);
    if (asc_op_kind(op) != ASC_TILE_STORE || asc_defining_kind(asc_operand(op, 1)) != ASC_TILE_TRANSPOSE) continue;
    MlirOperation transpose = asc_defining_op(asc_operand(op, 1)), load = asc_defining_op(asc_operand(transpose, 0));
    if (asc_op_kind(load) == ASC_TILE_LOAD && !(asc_parameters_behind(asc_operand(load, 0)) & written))
      stream(b, load, transpose, op);
  }
}

bool asc_stream_transposes(AscPass *pass) {
  MlirBlock body = asc_block(pass->kernel, 0);
  if (!pass->options->chunk) return true;
  stream_block(&pass->builder, body, asc_with_aliases(asc_parameters_written(body), pass->options->aliases));
  asc_drop_dead(pass->builder.arena, body);
  return true;
}
