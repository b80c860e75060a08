// Loops and branches. Scalars stay results and block arguments, and each tile passed along gets a buffer. An
// accumulator stays in its own buffer, and passes on only whether it is still fresh.
#include "ir/location.h"
#include "ir/ranges.h"
#include "passes/liveness.h"
#include "passes/lowering/lowering.h"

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

static bool is_accumulator(MlirValue old) { return asc_is_tile(old) && asc_memory_of(old) == ASC_L0C; }
static bool is_copied(MlirValue old) { return asc_is_tile(old) && !is_accumulator(old); }

// Values with the types of the scalars that stand for `olds`.
static ValueList scalar_models(AscLowering *g, ValueList olds) {
  ValueList list = {0};
  for (size_t i = 0; i < olds.count; i++)
    if (!is_copied(olds.items[i]))
      ASC_LIST_PUSH(g->b.arena, list, is_accumulator(olds.items[i]) ? g->always : olds.items[i]);
  return list;
}

static void give_buffer(AscLowering *g, MlirValue old) {
  asc_cover(g, old);
  asc_bind(g, old, asc_vec_new(g, asc_dtype_of(old)));
}

static void give_buffers(AscLowering *g, ValueList olds) {
  for (size_t i = 0; i < olds.count; i++)
    if (is_copied(olds.items[i])) give_buffer(g, olds.items[i]);
}

static void share_buffers(AscLowering *g, ValueList olds, ValueList holders) {
  for (size_t i = 0; i < olds.count; i++)
    if (asc_is_tile(olds.items[i])) asc_bind(g, olds.items[i], asc_lowered_tile(g, holders.items[i]));
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): the verifier has matched the lengths of these lists.
static void share_accumulators(AscLowering *g, ValueList olds, ValueList holders) {
  for (size_t i = 0; i < olds.count; i++)
    if (is_accumulator(olds.items[i])) asc_bind(g, olds.items[i], asc_lowered_tile(g, holders.items[i]));
}

static void bind_scalars(AscLowering *g, ValueList olds, ValueList news) {
  for (size_t i = 0, next = 0; i < olds.count; i++) {
    if (is_accumulator(olds.items[i])) asc_set_freshness(g, olds.items[i], news.items[next++]);
    else if (!asc_is_tile(olds.items[i])) asc_bind(g, olds.items[i], (AscVec){.value = news.items[next++]});
  }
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
    if (!is_copied(sources.items[i])) {
      ASC_LIST_PUSH(g->b.arena, scalars,
                    (is_accumulator(sources.items[i]) ? asc_freshness : asc_lowered_scalar)(g, sources.items[i]));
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

// `targets` receive what the block's terminator passes on.
static MlirBlock lower_region(AscLowering *g, MlirBlock old, ValueList targets) {
  if (!old.ptr) return old;
  AscBuilder outer = g->b;
  ValueList arguments = arguments_from(g, old, 0);
  MlirBlock block = g->b.block = asc_build_block(&g->b, as_values(scalar_models(g, arguments)));
  bind_scalars(g, arguments, arguments_from(g, block, 0));
  asc_lower_ops(g, old);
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
    if (is_accumulator(handed) ||
        (mlirValueIsABlockArgument(handed) && mlirBlockEqual(asc_defining_block(handed), test)))
      asc_bind(g, arguments.items[i], asc_lowered_tile(g, handed));
    else give_buffer(g, arguments.items[i]);
  }
}

void asc_lower_control(AscLowering *g, MlirOperation op) {
  asc_restore_loop_names(op, g->b.arena);
  AscOp kind = asc_op_kind(op);
  ValueList results = results_of(g, op), operands = {0};
  int fixed = kind == ASC_OP_FOR ? 3 : kind == ASC_OP_IF;
  for (int i = 0; i < fixed; i++) ASC_LIST_PUSH(g->b.arena, operands, asc_lowered_scalar(g, asc_operand(op, i)));
  ValueList carried = arguments_from(g, asc_block(op, 0), kind == ASC_OP_FOR);
  give_buffers(g, carried);
  share_accumulators(g, carried, operands_from(g, op, fixed));
  ValueList initial = pass_on(g, operands_from(g, op, fixed), carried);
  for (size_t i = 0; i < initial.count; i++) ASC_LIST_PUSH(g->b.arena, operands, initial.items[i]);

  if (kind == ASC_OP_WHILE) give_body_buffers(g, op, arguments_from(g, asc_block(op, 1), 0));
  if (kind == ASC_OP_IF) give_buffers(g, results);
  else share_buffers(g, results, kind == ASC_OP_FOR ? carried : arguments_from(g, asc_block(op, 1), 0));
  MlirBlock blocks[2] = {lower_region(g, asc_block(op, 0), results)};
  blocks[1] = lower_region(g, asc_block(op, 1), kind == ASC_OP_WHILE ? carried : results);
  g->b.location = mlirOperationGetLocation(op);
  MlirOperation lowered = asc_build_control(&g->b, kind, as_values(operands), as_values(scalar_models(g, results)),
                                            blocks, kind == ASC_OP_FOR ? 1 : 2);
  bind_scalars(g, results, results_of(g, lowered));
  asc_copy_attribute(lowered, op, ASC_BUFFERS_ATTRIBUTE);
  asc_copy_attribute(lowered, op, ASC_PARALLEL_ATTRIBUTE);
  ValueList yielded = operands_from(g, mlirBlockGetTerminator(asc_block(op, 0)), 0);
  if (kind == ASC_OP_IF) share_accumulators(g, results, yielded);
  if (kind != ASC_OP_FOR || asc_range_of(asc_operand(op, 0)).high >= asc_range_of(asc_operand(op, 1)).low) return;
  // The loop runs, so what its body always adds to is not fresh after it.
  for (size_t i = 0; i < results.count; i++)
    if (is_accumulator(results.items[i]) && asc_is_constant(asc_freshness(g, yielded.items[i]), 0))
      asc_set_freshness(g, results.items[i], asc_build_int(&g->b, ASC_I1, 0));
}
