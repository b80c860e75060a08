// Splits a product whose result does not fit L0C into pieces, each computed and stored before the next. A loop
// that only adds products to it runs once for each piece.
#include "passes/placement/placement.h"

enum { LONGEST_SIDE = 1024, PIECE_COLUMNS = 256, PIECE_GRANULE = 32, MOST_PIECES = 256 };

typedef struct {
  int64_t row, col;
  AscShape shape;
} Piece;

static bool fits(const AscPlacement *p, AscShape shape) {
  int64_t rows = asc_round_up(shape.dims[0], p->granule), cols = asc_round_up(shape.dims[1], p->granule);
  return rows <= LONGEST_SIDE && cols <= LONGEST_SIDE &&
         rows * cols * (int64_t)sizeof(float) <= p->arch->capacity[ASC_L0C];
}

// Whether running the block again, even after stores, gives the same and does nothing else.
static bool is_repeatable(MlirBlock block, AscParameterSet written) {
  ASC_FOR_EACH_OP (op, block) {
    AscOp kind = asc_op_kind(op);
    if (asc_is_tile_op(kind) && asc_ops[kind].effect == ASC_EFFECT_WRITES) return false;
    if (asc_ops[kind].operands[0] == 'p' && asc_parameters_behind(asc_operand(op, 0)) & written) return false;
    ASC_FOR_EACH_BLOCK (inner, op)
      if (!is_repeatable(inner, written)) return false;
  }
  return true;
}

static MlirValue carried_by(MlirOperation loop) { return mlirBlockGetArgument(asc_block(loop, 0), 1); }
static MlirValue yielded_by(MlirOperation loop) { return asc_operand(mlirBlockGetTerminator(asc_block(loop, 0)), 0); }

// What `tile` adds products to: the start of its chain of products and loops, of which each has no other use.
static MlirValue start_of(MlirValue tile, AscParameterSet written) {
  for (;;) {
    MlirOperation op = asc_defining_op(tile);
    AscOp kind = asc_op_kind(op);
    bool is_link = kind == ASC_TILE_MATMUL ||
                   (kind == ASC_OP_FOR && asc_result_count(op) == 1 && asc_only_user(carried_by(op)).ptr &&
                    is_repeatable(asc_block(op, 0), written) && yielded_by(op).ptr != carried_by(op).ptr &&
                    start_of(yielded_by(op), written).ptr == carried_by(op).ptr);
    if (!is_link || !asc_only_user(tile).ptr) return tile;
    tile = asc_operand(op, kind == ASC_OP_FOR ? 3 : 2);
  }
}

static MlirValue cut(AscBuilder *b, MlirValue tile, int64_t row, int64_t col, int64_t rows, int64_t cols) {
  return asc_build_slice(b, tile, (AscOperand[]){asc_int_operand(row), asc_int_operand(col)},
                         (AscShape){2, {rows, cols}});
}

static MlirValue piece_of_start(AscBuilder *b, MlirValue start, Piece piece) {
  AscType type = asc_tile_type(asc_dtype_of(start), piece.shape);
  if (asc_defining_kind(start) == ASC_TILE_FULL)
    return asc_build_value(b, ASC_TILE_FULL, type, ASC_VALUES(asc_operand(asc_defining_op(start), 0)));
  MlirValue row = asc_bias_row(start);
  if (row.ptr) return asc_build_broadcast(b, cut(b, row, 0, piece.col, 1, piece.shape.dims[1]), piece.shape);
  return cut(b, start, piece.row, piece.col, piece.shape.dims[0], piece.shape.dims[1]);
}

static void destroy_chain(MlirValue tile, MlirValue start) {
  while (!mlirValueEqual(tile, start)) {
    MlirOperation op = asc_defining_op(tile);
    tile = asc_operand(op, asc_operand_count(op) - 1);
    mlirOperationDestroy(op);
  }
}

// Builds the piece of `tile`, given `first`, the same piece of `start`.
static MlirValue piece_of(AscBuilder *b, MlirValue tile, MlirValue start, MlirValue first, Piece piece) {
  if (mlirValueEqual(tile, start)) return first;
  MlirOperation op = asc_defining_op(tile);
  int addend = asc_op_kind(op) == ASC_OP_FOR ? 3 : 2;
  MlirValue before = piece_of(b, asc_operand(op, addend), start, first, piece), operands[2];
  for (int i = 0; addend == 2 && i < 2; i++) {
    int64_t depth = asc_shape_of(asc_operand(op, 0)).dims[1];
    operands[i] = i ? cut(b, asc_operand(op, 1), 0, piece.col, depth, piece.shape.dims[1])
                    : cut(b, asc_operand(op, 0), piece.row, 0, piece.shape.dims[0], depth);
  }
  MlirOperation clone = asc_build_clone(b, op);
  mlirOperationSetOperand(clone, addend, before);
  mlirValueSetType(asc_result(clone, 0), mlirValueGetType(before));
  for (int i = 0; addend == 2 && i < 2; i++) mlirOperationSetOperand(clone, i, operands[i]);
  if (addend == 2) return asc_result(clone, 0);

  AscBuilder inside = *b;
  MlirOperation yield = mlirBlockGetTerminator(asc_block(clone, 0));
  asc_builder_move_to(&inside, yield);
  MlirValue whole = yielded_by(clone);
  mlirValueSetType(carried_by(clone), mlirValueGetType(before));
  mlirOperationSetOperand(yield, 0, piece_of(&inside, whole, carried_by(clone), carried_by(clone), piece));
  destroy_chain(whole, carried_by(clone));
  return asc_result(clone, 0);
}

// Repeats on a piece the steps from `sum` to `tile`.
static MlirValue finish_piece(AscBuilder *b, MlirValue tile, MlirValue sum, MlirValue piece) {
  if (mlirValueEqual(tile, sum)) return piece;
  MlirOperation op = asc_defining_op(tile);
  piece = finish_piece(b, asc_operand(op, 0), sum, piece);
  if (asc_op_kind(op) == ASC_TILE_RELU) return asc_build_apply(b, ASC_TILE_RELU, piece, piece);
  return asc_build_as(b, piece, asc_dtype_of(tile));
}

static void store_piece(AscBuilder *b, MlirOperation store, MlirValue tile, Piece piece) {
  AscShape shape = asc_shape_of(asc_operand(store, 1));
  MlirValue starts[ASC_MAX_RANK] = {0};
  for (int axis = 0; axis < shape.rank; axis++) {
    if (shape.dims[axis] == 1) continue;
    bool is_last = axis == shape.rank - 1;
    starts[axis] = asc_build_index(b, is_last ? piece.col : piece.row);
    shape.dims[axis] = piece.shape.dims[is_last];
  }
  asc_build_partial_transfer(b, store, starts, shape, tile);
}

static void split(AscPlacement *p, MlirValue sum, MlirValue start) {
  AscBuilder *b = p->b;
  AscShape shape = asc_shape_of(sum);
  int64_t cols = asc_min(shape.dims[1], PIECE_COLUMNS);
  int64_t room = p->arch->capacity[ASC_L0C] / 2 / (int64_t)sizeof(float) / asc_round_up(cols, p->granule);
  int64_t rows = asc_min(room / PIECE_GRANULE * PIECE_GRANULE, LONGEST_SIDE);
  if (asc_ceil_div(shape.dims[0], rows) * asc_ceil_div(shape.dims[1], cols) > MOST_PIECES) return;
  MlirValue tile = sum;
  while (asc_fixpipe_does(asc_only_user(tile))) tile = asc_result(asc_only_user(tile), 0);
  MlirOperation store = asc_op_kind(asc_only_user(tile)) == ASC_TILE_STORE ? asc_only_user(tile) : (MlirOperation){0};
  if (store.ptr) asc_builder_move_to(b, store);
  else asc_builder_move_after(b, tile);

  AscValueList strips = {0};
  for (int64_t row = 0; row < shape.dims[0]; row += rows) {
    AscValueList parts = {0};
    for (int64_t col = 0; col < shape.dims[1]; col += cols) {
      Piece piece = {row, col, {2, {asc_min(rows, shape.dims[0] - row), asc_min(cols, shape.dims[1] - col)}}};
      MlirValue part = finish_piece(b, tile, sum, piece_of(b, sum, start, piece_of_start(b, start, piece), piece));
      if (store.ptr) store_piece(b, store, part, piece);
      else ASC_LIST_PUSH(b->arena, parts, part);
    }
    if (parts.count)
      ASC_LIST_PUSH(b->arena, strips, asc_build_concat(b, (AscValues){parts.items, (int)parts.count}, 1));
  }
  if (store.ptr) mlirOperationDestroy(store);
  else
    mlirValueReplaceAllUsesOfWith(
        tile,
        asc_build_reshape(b, asc_build_concat(b, (AscValues){strips.items, (int)strips.count}, 0), asc_shape_of(tile)));
  destroy_chain(tile, start);
}

// As start_of, but the last product may have several uses.
static MlirValue start_behind(MlirValue sum, AscParameterSet written) {
  return start_of(asc_defining_kind(sum) == ASC_TILE_MATMUL ? asc_operand(asc_defining_op(sum), 2) : sum, written);
}

static void find_large(const AscPlacement *p, MlirBlock block, AscParameterSet written, AscValueList *found) {
  ASC_FOR_EACH_OP (op, block) {
    MlirValue sum = asc_result_count(op) == 1 ? asc_result(op, 0) : ASC_NULL_VALUE;
    MlirValue start = sum.ptr && asc_is_tile(sum) ? start_behind(sum, written) : sum;
    if (start.ptr == sum.ptr) {
      ASC_FOR_EACH_BLOCK (inner, op) find_large(p, inner, written, found);
      continue;
    }
    MlirOperation next = asc_only_user(sum);
    bool goes_on = next.ptr && asc_result_count(next) == 1 &&
                   start_behind(asc_result(next, 0), written).ptr == start.ptr &&
                   asc_operand(next, asc_operand_count(next) - 1).ptr == sum.ptr;
    bool has_wide_bias = asc_bias_row(start).ptr && !asc_can_start_sums(p, start);
    if (!goes_on && (!fits(p, asc_shape_of(sum)) || has_wide_bias)) ASC_LIST_PUSH(p->b->arena, *found, sum);
  }
}

void asc_split_large_products(AscPlacement *p, MlirBlock body) {
  AscParameterSet written = asc_with_aliases(asc_parameters_written(body), p->options->aliases);
  AscValueList found = {0};
  find_large(p, body, written, &found);
  for (size_t i = 0; i < found.count; i++) split(p, found.items[i], start_behind(found.items[i], written));
  asc_drop_dead(p->b->arena, body);
}
