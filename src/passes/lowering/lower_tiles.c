// lower-tiles: rebuilds the kernel with instructions on buffers in place of operations on tiles.
// Requires:  no softmax or rms_norm, and no `arith.select` of tiles.
// Invariant: run in program order, the instructions compute what the tile operations did. Buffers have no
//            addresses yet, and nothing orders the pipes. A tile's buffer is written only while the tile is
//            made, except that a tile which a loop or branch passes on is copied to a buffer of that loop.
#include "ir/location.h"
#include "ir/verify.h"
#include "passes/liveness.h"
#include "passes/lowering/lowering.h"

enum { LEAST_GRANULE = 8 }; // Masks and reductions move as float32.

static void note_widths(AscLowering *g, MlirBlock block) {
  ASC_FOR_EACH_OP (op, block) {
    ASC_FOR_EACH_BLOCK (inner, op) note_widths(g, inner);
    if (asc_result_count(op) != 1 || !asc_is_tile(asc_result(op, 0))) continue;
    AscType type = asc_type_of(asc_result(op, 0));
    int64_t cols = type.shape.dims[asc_shape_lane_axis(type.shape)],
            *granule = asc_map_get(&g->granules, asc_number_key(cols));
    if (!granule)
      asc_map_put(g->b.arena, &g->granules, asc_number_key(cols), granule = ASC_ARENA_ARRAY(g->b.arena, int64_t, 1));
    *granule =
        asc_max(*granule, type.dtype == ASC_I1 ? LEAST_GRANULE : asc_max(LEAST_GRANULE, asc_block_lanes(type.dtype)));
  }
}

AscLayout asc_layout_of(const AscLowering *g, AscShape shape) {
  int64_t cols = shape.dims[asc_shape_lane_axis(shape)];
  const int64_t *granule = asc_map_get(&g->granules, asc_number_key(cols));
  return (AscLayout){asc_shape_elements(shape) / cols, cols, asc_round_up(cols, *granule)};
}

static void cover(AscLowering *g, MlirValue tile) { g->count = asc_layout_lanes(asc_layout_of(g, asc_shape_of(tile))); }

// Also gives a new buffer the tile's name and type, for the Ascend C and for messages.
static void bind(AscLowering *g, MlirValue old, AscVec vec) {
  AscVec *kept = ASC_ARENA_ARRAY(g->b.arena, AscVec, 1);
  *kept = vec;
  asc_map_put(g->b.arena, &g->values, old.ptr, kept);
  MlirValue root = asc_view_root(vec.value);
  if (asc_is_tile(old) && asc_defining_kind(root) != ASC_INS_LOCAL) return;
  MlirStringRef name = asc_location_name(mlirValueGetLocation(old));
  bool shares_location = mlirValueIsAOpResult(root) && mlirOperationGetNumRegions(asc_defining_op(root));
  if (name.length && !shares_location) asc_value_suggest_name(root, asc_copy_ref(name, g->b.arena));
  if (asc_is_tile(old))
    mlirOperationSetAttributeByName(asc_defining_op(root), asc_ref(ASC_TILE_ATTRIBUTE),
                                    mlirTypeAttrGet(mlirValueGetType(old)));
}

static void bind_scalar(AscLowering *g, MlirValue old, MlirValue value) { bind(g, old, (AscVec){.value = value}); }

MlirValue asc_lowered_scalar(const AscLowering *g, MlirValue old) {
  return ((const AscVec *)asc_map_get(&g->values, old.ptr))->value;
}

// A broadcast is built where it is used, if at all, since it is large and cheap to make.
AscVec asc_lowered_tile(AscLowering *g, MlirValue old) {
  AscVec vec = asc_defining_kind(old) == ASC_TILE_BROADCAST ? asc_lower_broadcast(g, asc_defining_op(old))
                                                            : *(const AscVec *)asc_map_get(&g->values, old.ptr);
  cover(g, old);
  return vec;
}

typedef struct {
  MlirOperation op;
  AscVec operands[3], result;
} Lanewise;

static AscVec compute_lanes(AscLowering *g, MlirOperation op, const AscVec *operands) {
  AscOp kind = asc_op_kind(op);
  if (kind == ASC_TILE_WHERE) return asc_vec_where(g, operands[0], operands[1], operands[2]);
  if (kind != ASC_TILE_CAST) return asc_vec_apply(g, kind, operands[0], operands[asc_operand_count(op) - 1]);
  return asc_vec_cast(g, operands[0], asc_dtype_of(asc_result(op, 0)),
                      (AscRounding)asc_choice_attribute(op, "rounding"));
}

static void compute_chunk(AscLowering *g, MlirValue first, void *context) {
  const Lanewise *work = context;
  AscVec operands[3] = {0};
  for (int i = 0; i < asc_operand_count(work->op); i++) operands[i] = asc_vec_at(g, work->operands[i], first);
  AscVec piece = compute_lanes(g, work->op, operands);
  asc_vec_assign(g, asc_vec_at(g, work->result, first), piece);
}

static bool needs_scratch(const AscLowering *g, MlirOperation op) {
  AscDType from = asc_dtype_of(asc_operand(op, 0)), to = asc_dtype_of(asc_result(op, 0));
  switch (asc_op_kind(op)) {
  case ASC_TILE_WHERE: return !asc_chip_has(g->arch, ASC_INS_SELECT, to) && asc_dtype_bits(to) == 8;
  case ASC_TILE_CAST:
    return !asc_chip_casts(g->arch, from, to, ASC_ROUND_NONE) && !asc_chip_casts(g->arch, from, to, ASC_ROUND_RINT);
  case ASC_TILE_NEGATIVE: return !asc_is_one_instruction(g, ASC_TILE_MUL, from) || asc_is_half(from);
  default: return !asc_is_one_instruction(g, asc_op_kind(op), from);
  }
}

static AscVec lower_lanewise(AscLowering *g, MlirOperation op) {
  Lanewise work = {.op = op};
  if (asc_lower_with_broadcast(g, op, &work.result)) return work.result;
  for (int i = 0; i < asc_operand_count(op); i++) work.operands[i] = asc_lowered_tile(g, asc_operand(op, i));
  int64_t chunk = g->options->chunk;
  if (!chunk || g->count <= 2 * chunk || !needs_scratch(g, op)) return compute_lanes(g, op, work.operands);
  work.result = asc_vec_new(g, asc_dtype_of(asc_result(op, 0)));
  asc_in_chunks(g, chunk, compute_chunk, &work);
  return work.result;
}

// ---- Control flow. Scalars stay results and block arguments; each tile passed along gets a buffer.

typedef ASC_LIST(MlirValue) ValueList;

static AscValues as_values(ValueList list) { return (AscValues){list.items, (int)list.count}; }

static ValueList operands_from(AscLowering *g, MlirOperation op, int first) {
  ValueList list = {0};
  for (int i = first; i < asc_operand_count(op); i++) ASC_LIST_PUSH(g->b.arena, list, asc_operand(op, i));
  return list;
}

static ValueList arguments_from(AscLowering *g, MlirBlock block, int first) {
  ValueList list = {0};
  for (int i = first; i < asc_argument_count(block); i++)
    ASC_LIST_PUSH(g->b.arena, list, mlirBlockGetArgument(block, i));
  return list;
}

static ValueList results_of(AscLowering *g, MlirOperation op) {
  ValueList list = {0};
  for (int i = 0; i < asc_result_count(op); i++) ASC_LIST_PUSH(g->b.arena, list, asc_result(op, i));
  return list;
}

static ValueList without_tiles(AscLowering *g, ValueList olds) {
  ValueList list = {0};
  for (size_t i = 0; i < olds.count; i++)
    if (!asc_is_tile(olds.items[i])) ASC_LIST_PUSH(g->b.arena, list, olds.items[i]);
  return list;
}

static void give_buffer(AscLowering *g, MlirValue old) {
  cover(g, old);
  bind(g, old, asc_vec_new(g, asc_dtype_of(old)));
}

static void give_buffers(AscLowering *g, ValueList olds) {
  for (size_t i = 0; i < olds.count; i++)
    if (asc_is_tile(olds.items[i])) give_buffer(g, olds.items[i]);
}

static void share_buffers(AscLowering *g, ValueList olds, ValueList holders) {
  for (size_t i = 0; i < olds.count; i++)
    if (asc_is_tile(olds.items[i])) bind(g, olds.items[i], asc_lowered_tile(g, holders.items[i]));
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): the verifier has matched the lengths of these lists.
static void bind_scalars(AscLowering *g, ValueList olds, ValueList news) {
  olds = without_tiles(g, olds);
  for (size_t i = 0; i < olds.count; i++) bind_scalar(g, olds.items[i], news.items[i]);
}

static void move(AscLowering *g, AscVec to, AscVec from) {
  MlirOperation copy = asc_vec_assign(g, to, from);
  if (copy.ptr) asc_set_int_attribute(copy, ASC_WHOLE_ATTRIBUTE, 1);
}

// Copies the tiles among `sources` to the buffers of `targets`, all as if at once, and returns the scalars.
static ValueList pass_on(AscLowering *g, ValueList sources, ValueList targets) {
  ValueList scalars = {0};
  AscVec *tiles = ASC_ARENA_ARRAY(g->b.arena, AscVec, sources.count);
  for (size_t i = 0; i < sources.count; i++) {
    if (!asc_is_tile(sources.items[i])) {
      ASC_LIST_PUSH(g->b.arena, scalars, asc_lowered_scalar(g, sources.items[i]));
      continue;
    }
    tiles[i] = asc_lowered_tile(g, sources.items[i]);
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (!tiles[earlier].value.ptr ||
          !mlirValueEqual(asc_view_root(tiles[i].value), asc_lowered_scalar(g, targets.items[earlier])))
        continue;
      AscVec saved = asc_vec_new(g, tiles[i].dtype);
      move(g, saved, tiles[i]);
      tiles[i] = saved;
    }
  }
  for (size_t i = 0; i < sources.count; i++) {
    if (!tiles[i].value.ptr) continue;
    AscVec target = asc_lowered_tile(g, targets.items[i]);
    if (!mlirValueEqual(asc_view_root(tiles[i].value), target.value)) move(g, target, tiles[i]);
  }
  return scalars;
}
// NOLINTEND(clang-analyzer-core.NullDereference)

static void lower_ops(AscLowering *g, MlirBlock old);

// `targets` receive what the block's terminator passes on.
static MlirBlock lower_region(AscLowering *g, MlirBlock old, ValueList targets) {
  if (!old.ptr) return old;
  AscBuilder outer = g->b;
  ValueList arguments = arguments_from(g, old, 0);
  MlirBlock block = g->b.block = asc_build_block(&g->b, as_values(without_tiles(g, arguments)));
  bind_scalars(g, arguments, arguments_from(g, block, 0));
  lower_ops(g, old);
  MlirOperation end = mlirBlockGetTerminator(old);
  AscOp kind = asc_op_kind(end);
  g->b.location = outer.location;
  ValueList passed = pass_on(g, operands_from(g, end, kind == ASC_OP_CONDITION), targets), operands = {0};
  if (kind == ASC_OP_CONDITION) ASC_LIST_PUSH(g->b.arena, operands, asc_lowered_scalar(g, asc_operand(end, 0)));
  for (size_t i = 0; i < passed.count; i++) ASC_LIST_PUSH(g->b.arena, operands, passed.items[i]);
  asc_build_statement(&g->b, kind, as_values(operands));
  g->b = outer;
  return block;
}

// A `while` usually hands its tiles from the test to the body unchanged, and then they need no second buffer.
static void give_body_buffers(AscLowering *g, MlirOperation loop, ValueList arguments) {
  MlirBlock test = asc_block(loop, 0);
  for (size_t i = 0; i < arguments.count; i++) {
    MlirValue handed = asc_operand(mlirBlockGetTerminator(test), (int)i + 1);
    if (!asc_is_tile(handed)) continue;
    if (mlirValueIsABlockArgument(handed) && mlirBlockEqual(asc_defining_block(handed), test))
      bind(g, arguments.items[i], asc_lowered_tile(g, handed));
    else give_buffer(g, arguments.items[i]);
  }
}

static void lower_control(AscLowering *g, MlirOperation op) {
  asc_restore_loop_names(op, g->b.arena);
  AscOp kind = asc_op_kind(op);
  ValueList results = results_of(g, op), operands = {0};
  int fixed = kind == ASC_OP_FOR ? 3 : kind == ASC_OP_IF;
  for (int i = 0; i < fixed; i++) ASC_LIST_PUSH(g->b.arena, operands, asc_lowered_scalar(g, asc_operand(op, i)));
  ValueList carried = arguments_from(g, asc_block(op, 0), kind == ASC_OP_FOR);
  give_buffers(g, carried);
  ValueList initial = pass_on(g, operands_from(g, op, fixed), carried);
  for (size_t i = 0; i < initial.count; i++) ASC_LIST_PUSH(g->b.arena, operands, initial.items[i]);

  if (kind == ASC_OP_WHILE) give_body_buffers(g, op, arguments_from(g, asc_block(op, 1), 0));
  if (kind == ASC_OP_IF) give_buffers(g, results);
  else share_buffers(g, results, kind == ASC_OP_FOR ? carried : arguments_from(g, asc_block(op, 1), 0));
  MlirBlock blocks[2] = {lower_region(g, asc_block(op, 0), results)};
  blocks[1] = lower_region(g, asc_block(op, 1), kind == ASC_OP_WHILE ? carried : results);
  g->b.location = mlirOperationGetLocation(op);
  MlirOperation lowered = asc_build_control(&g->b, kind, as_values(operands), as_values(without_tiles(g, results)),
                                            blocks, kind == ASC_OP_FOR ? 1 : 2);
  bind_scalars(g, results, results_of(g, lowered));
}

static MlirValue clone_scalar_op(AscLowering *g, MlirOperation op) {
  MlirOperation clone = mlirOperationClone(op);
  for (int i = 0; i < asc_operand_count(op); i++)
    mlirOperationSetOperand(clone, i, asc_lowered_scalar(g, asc_operand(op, i)));
  mlirBlockAppendOwnedOperation(g->b.block, clone);
  return asc_result(clone, 0);
}

static AscVec lower_value(AscLowering *g, MlirOperation op, AscOp kind) {
  AscType type = asc_type_of(asc_result(op, 0));
  if (asc_reduction_step(kind)) return asc_lower_reduction(g, op);
  switch (kind) {
  case ASC_TILE_BLOCK_IDX: return (AscVec){.value = asc_build_value(&g->b, ASC_INS_GET_BLOCK_IDX, type, ASC_NO_VALUES)};
  case ASC_TILE_BLOCK_NUM: return (AscVec){.value = asc_build_value(&g->b, ASC_INS_GET_BLOCK_NUM, type, ASC_NO_VALUES)};
  case ASC_TILE_LOAD: return asc_lower_load(g, op);
  case ASC_TILE_LOAD_SCALAR: return (AscVec){.value = asc_lower_load_scalar(g, op)};
  case ASC_TILE_FULL: return (AscVec){asc_lowered_scalar(g, asc_operand(op, 0)), type.dtype};
  case ASC_TILE_EXTRACT: {
    AscVec tile = asc_lowered_tile(g, asc_operand(op, 0));
    return (AscVec){.value = asc_vec_get(g, tile, asc_index(g, 0))};
  }
  case ASC_TILE_RESHAPE:
    return asc_vec_reshape(g, asc_lowered_tile(g, asc_operand(op, 0)),
                           asc_layout_of(g, asc_shape_of(asc_operand(op, 0))), asc_layout_of(g, type.shape));
  default: return asc_is_tile_op(kind) ? lower_lanewise(g, op) : (AscVec){.value = clone_scalar_op(g, op)};
  }
}

static void lower_ops(AscLowering *g, MlirBlock old) {
  ASC_FOR_EACH_OP (op, old) {
    AscOp kind = asc_op_kind(op);
    if (!op_next.ptr || kind == ASC_TILE_BROADCAST) continue;
    g->b.location = asc_location_named(mlirOperationGetLocation(op), asc_ref(""));
    if (mlirOperationGetNumRegions(op)) lower_control(g, op);
    else if (kind == ASC_TILE_STORE) asc_lower_store(g, op);
    else if (kind == ASC_TILE_SYNC_ALL) asc_build_statement(&g->b, ASC_INS_SYNC_ALL, ASC_NO_VALUES);
    else bind(g, asc_result(op, 0), lower_value(g, op, kind));
  }
}

static void declare_global(AscLowering *g, MlirValue old, MlirValue parameter) {
  AscType type = {.kind = ASC_TYPE_GLOBAL, .dtype = asc_dtype_of(old)};
  MlirValue tensor = asc_build_value(&g->b, ASC_INS_GLOBAL, type, ASC_VALUES(parameter));
  asc_map_put(g->b.arena, &g->globals, old.ptr, (void *)tensor.ptr);
}

bool asc_lower_tiles(AscPass *pass) {
  MlirBlock old = asc_block(pass->kernel, 0);
  if (asc_is_lowered(pass->kernel) || asc_block_holds(old, ASC_TILE_SOFTMAX) || asc_block_holds(old, ASC_TILE_RMS_NORM))
    return asc_build_error(&pass->builder, "usage", "lower-tiles takes tile IR, after expand-norms").ptr;
  AscLowering g = {.b = pass->builder,
                   .options = pass->options,
                   .arch = pass->options->platform->arch,
                   .written = asc_with_aliases(asc_parameters_written(old), pass->options->aliases)};
  note_widths(&g, old);

  ValueList parameters = arguments_from(&g, old, 0);
  g.b.block = asc_build_block(&g.b, as_values(parameters));
  bind_scalars(&g, parameters, arguments_from(&g, g.b.block, 0));
  for (size_t i = 0; i < parameters.count; i++)
    if (asc_type_of(parameters.items[i]).kind == ASC_TYPE_POINTER)
      declare_global(&g, parameters.items[i], mlirBlockGetArgument(g.b.block, (intptr_t)i));
  lower_ops(&g, old);
  g.b.location = mlirOperationGetLocation(pass->kernel);
  asc_build_statement(&g.b, ASC_OP_RETURN, ASC_NO_VALUES);

  MlirRegion body = mlirRegionCreate();
  mlirRegionAppendOwnedBlock(body, g.b.block);
  mlirRegionTakeBody(mlirOperationGetRegion(pass->kernel, 0), body);
  mlirRegionDestroy(body);
  return true;
}
