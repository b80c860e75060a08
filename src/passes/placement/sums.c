// Finds the tiles that can stay in L0C. Those that follow each other in one buffer form a chain, and only the
// chain's newest tile can be added to or stored. A loop's carried tile joins a chain on trial; if the body does
// not hand back the newest tile, that is refused and the search starts again.
#include "passes/placement/placement.h"

typedef struct {
  MlirValue newest; // Null if the paths of a branch disagree.
} Chain;

typedef struct {
  const AscPlacement *p;
  AscArena *arena;
  AscSums sums; // `is_sum` leads to each tile's Chain.
  ASC_LIST(Chain *) chains;
  AscMap refused;
} Search;

static MlirOperation loop_around(MlirBlock block) {
  MlirOperation op = mlirBlockGetParentOperation(block);
  while (op.ptr && !asc_is_loop(asc_op_kind(op))) op = mlirOperationGetParentOperation(op);
  return op;
}

static Chain *chain_ending_in(const Search *s, MlirValue tile) {
  Chain *chain = asc_map_get(&s->sums.is_sum, tile.ptr);
  return chain && chain->newest.ptr == tile.ptr ? chain : NULL;
}

// A later trip would need the tile again, so none from outside a loop is overwritten inside it.
static Chain *chain_to_continue(const Search *s, MlirValue tile, MlirOperation user) {
  bool is_same_trip = loop_around(asc_defining_block(tile)).ptr == loop_around(mlirOperationGetBlock(user)).ptr;
  return is_same_trip ? chain_ending_in(s, tile) : NULL;
}

static Chain *new_chain(Search *s) {
  Chain *chain = ASC_ARENA_ARRAY(s->arena, Chain, 1);
  ASC_LIST_PUSH(s->arena, s->chains, chain);
  return chain;
}

static void extend(Search *s, Chain *chain, MlirValue tile) {
  chain->newest = tile;
  asc_map_put(s->arena, &s->sums.is_sum, tile.ptr, chain);
  ASC_LIST_PUSH(s->arena, s->sums.tiles, tile);
}

static void search_block(Search *s, MlirBlock block);

static Chain *enter_loop(Search *s, MlirOperation loop, int index) {
  MlirValue start = asc_operand(loop, index), receiver = asc_receiver(loop, index);
  if (!asc_is_tile(start) || asc_map_get(&s->refused, receiver.ptr)) return NULL;
  Chain *chain = chain_to_continue(s, start, loop);
  if (chain) asc_map_put(s->arena, &s->sums.continues, receiver.ptr, chain);
  else if (asc_can_start_sums(s->p, start) &&
           asc_block_holds(asc_block(loop, asc_op_kind(loop) == ASC_OP_WHILE), ASC_TILE_MATMUL))
    chain = new_chain(s);
  if (chain)
    extend(
        s, chain,
        mlirBlockGetArgument(asc_block(loop, 0), index - asc_first_passed(loop) + (asc_op_kind(loop) == ASC_OP_FOR)));
  return chain;
}

// The result of a `while` that receives the chain's newest tile, which the body gets too. Null if none does.
static MlirValue pass_test(Search *s, MlirOperation loop, Chain *chain) {
  MlirOperation condition = mlirBlockGetTerminator(asc_block(loop, 0));
  for (int i = 0; i < asc_result_count(loop); i++) {
    if (asc_operand(condition, 1 + i).ptr != chain->newest.ptr) continue;
    extend(s, chain, mlirBlockGetArgument(asc_block(loop, 1), i));
    return asc_result(loop, i);
  }
  return ASC_NULL_VALUE;
}

static void search_loop(Search *s, MlirOperation loop) {
  bool is_while = asc_op_kind(loop) == ASC_OP_WHILE;
  int first = asc_first_passed(loop), count = asc_operand_count(loop) - first;
  Chain **chains = ASC_ARENA_ARRAY(s->arena, Chain *, (size_t)count);
  MlirValue *results = ASC_ARENA_ARRAY(s->arena, MlirValue, (size_t)count);
  for (int i = 0; i < count; i++) chains[i] = enter_loop(s, loop, first + i);
  if (is_while) search_block(s, asc_block(loop, 0));
  for (int i = 0; i < count; i++)
    if (chains[i]) results[i] = is_while ? pass_test(s, loop, chains[i]) : asc_result(loop, i);
  search_block(s, asc_block(loop, is_while));
  for (int i = 0; i < count; i++) {
    if (!chains[i]) continue;
    if (results[i].ptr &&
        asc_operand(mlirBlockGetTerminator(asc_block(loop, is_while)), i).ptr == chains[i]->newest.ptr)
      extend(s, chains[i], results[i]);
    else asc_map_put(s->arena, &s->refused, asc_receiver(loop, first + i).ptr, chains[i]);
  }
}

static void join_arms(Search *s, MlirOperation branch, Chain *chain, MlirValue after_first) {
  if (after_first.ptr == chain->newest.ptr) return;
  for (int i = 0; i < asc_result_count(branch); i++) {
    if (asc_operand(mlirBlockGetTerminator(asc_block(branch, 0)), i).ptr != after_first.ptr ||
        asc_operand(mlirBlockGetTerminator(asc_block(branch, 1)), i).ptr != chain->newest.ptr)
      continue;
    extend(s, chain, asc_result(branch, i));
    return;
  }
  chain->newest = ASC_NULL_VALUE;
}

static void search_branch(Search *s, MlirOperation branch) {
  size_t count = s->chains.count;
  MlirValue *other = ASC_ARENA_ARRAY(s->arena, MlirValue, count);
  for (size_t i = 0; i < count; i++) other[i] = s->chains.items[i]->newest;
  search_block(s, asc_block(branch, 0));
  for (size_t i = 0; i < count; i++) {
    MlirValue before = other[i];
    other[i] = s->chains.items[i]->newest;
    s->chains.items[i]->newest = before;
  }
  if (asc_block(branch, 1).ptr) search_block(s, asc_block(branch, 1));
  for (size_t i = 0; i < count; i++) join_arms(s, branch, s->chains.items[i], other[i]);
}

static void search_block(Search *s, MlirBlock block) {
  ASC_FOR_EACH_OP (op, block) {
    AscOp kind = asc_op_kind(op);
    if (asc_is_loop(kind)) search_loop(s, op);
    if (kind == ASC_OP_IF) search_branch(s, op);
    if (kind == ASC_TILE_STORE && chain_ending_in(s, asc_before_fixpipe(asc_operand(op, 1))))
      asc_map_put(s->arena, &s->sums.direct, op.ptr, s);
    if (kind != ASC_TILE_MATMUL) continue;
    Chain *chain = chain_to_continue(s, asc_operand(op, 2), op);
    if (chain) asc_map_put(s->arena, &s->sums.continues, op.ptr, chain);
    extend(s, chain ? chain : new_chain(s), asc_result(op, 0));
  }
}

AscSums asc_find_sums(const AscPlacement *p, MlirBlock body) {
  for (Search s = {.p = p, .arena = p->b->arena};; s = (Search){.p = p, .arena = s.arena, .refused = s.refused}) {
    size_t refusals = s.refused.count;
    search_block(&s, body);
    if (s.refused.count == refusals) return s.sums;
  }
}
