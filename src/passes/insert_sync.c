// insert-sync: orders every pair of accesses to the same memory, of which one writes, across and within pipes.
// Requires:  buffers have addresses.
// Invariant: on every path, each access starts after the earlier ones that it conflicts with have finished. A
//            flag's set stands right before its wait, so flags are balanced whichever loops and branches run.
//
// For each pair of pipes we track the memory that the first has touched without the second knowing that it is
// done. A flag clears that, and passes on what its pipe knew of the others. Loops are walked until it settles.
#include "passes/liveness.h"
#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

// One bit for each kernel parameter, then one for each block of the Unified Buffer.
enum { WORDS = 1 + (256 << 10) / ASC_BLOCK_BYTES / 64 };

typedef struct {
  uint64_t read[WORDS], written[WORDS];
} Touched;

typedef struct {
  Touched unseen[ASC_PIPE_COUNT][ASC_PIPE_COUNT]; // By the pipe that touched it, then the pipe that may not know.
} State;

typedef struct {
  AscBuilder *b;
  const AscPassOptions *options;
  AscMap loop_entries; // The widest state seen at the top of each loop, so that nested loops settle in few walks.
  int64_t next_event[ASC_PIPE_COUNT][ASC_PIPE_COUNT];
} Sync;

static void mark(const Sync *sync, MlirValue tensor, uint64_t *bits) {
  if (asc_type_of(tensor).kind == ASC_TYPE_GLOBAL) {
    bits[0] |= asc_with_aliases(asc_parameters_behind(tensor), sync->options->aliases);
    return;
  }
  int64_t first = 0, end = (int64_t)(WORDS - 1) * 64;
  MlirValue root = asc_view_root(tensor);
  if (asc_defining_kind(root) == ASC_INS_LOCAL) {
    first = asc_clamp(asc_int_attribute(asc_defining_op(root), "address", 0) / ASC_BLOCK_BYTES, 0, end);
    end = asc_min(end, first + asc_buffer_bytes(root) / ASC_BLOCK_BYTES);
  }
  for (; first < end; first = (first | 63) + 1)
    bits[1 + first / 64] |= ~UINT64_C(0) << (first % 64) & ~UINT64_C(0) >> (64 - asc_min(64, end - first / 64 * 64));
}

// Adds what `op` and all inside it touch. Returns the pipes that do so; a synchronisation counts as all of them.
static unsigned collect(const Sync *sync, MlirOperation op, Touched *touched) {
  AscOp kind = asc_op_kind(op);
  if (kind == ASC_INS_SYNC_ALL || kind == ASC_INS_PIPE_BARRIER || kind == ASC_INS_WAIT_FLAG) return ~0U;
  unsigned pipes = 0;
  for (int i = 0; i < asc_operand_count(op); i++) {
    if (!asc_accesses_operand(kind, i)) continue;
    mark(sync, asc_operand(op, i), strchr("wW", asc_ops[kind].operands[i]) ? touched->written : touched->read);
    pipes = 1U << asc_ops[kind].pipe;
  }
  ASC_FOR_EACH_BLOCK (block, op)
    ASC_FOR_EACH_OP (inner, block) pipes |= collect(sync, inner, touched);
  return pipes;
}

static bool conflicts(const Touched *earlier, const Touched *later) {
  uint64_t common = 0;
  for (int i = 0; i < WORDS; i++)
    common |= (earlier->written[i] & (later->read[i] | later->written[i])) | (earlier->read[i] & later->written[i]);
  return common;
}

// Returns whether `to` grew.
static bool add(Touched *to, const Touched *from) {
  uint64_t added = 0;
  for (int i = 0; i < WORDS; i++) {
    added |= (from->read[i] & ~to->read[i]) | (from->written[i] & ~to->written[i]);
    to->read[i] |= from->read[i];
    to->written[i] |= from->written[i];
  }
  return added;
}

static bool join(State *to, const State *from) {
  bool grew = false;
  for (int by = 0; by < ASC_PIPE_COUNT; by++)
    for (int pipe = 0; pipe < ASC_PIPE_COUNT; pipe++) grew |= add(&to->unseen[by][pipe], &from->unseen[by][pipe]);
  return grew;
}

static void learn(State *state, AscPipe pupil, AscPipe teacher) {
  for (int by = 0; by < ASC_PIPE_COUNT; by++) {
    Touched *unseen = &state->unseen[by][pupil];
    for (int i = 0; i < WORDS; i++) {
      unseen->read[i] &= state->unseen[by][teacher].read[i];
      unseen->written[i] &= state->unseen[by][teacher].written[i];
    }
  }
}

static void pass_flag(State *state, AscPipe from, AscPipe to) {
  state->unseen[from][to] = (Touched){0};
  learn(state, to, from);
  // The scalar pipe issues every instruction, so what it has waited for is done before any later one starts.
  for (AscPipe pipe = 0; to == ASC_PIPE_S && pipe < ASC_PIPE_COUNT; pipe++) state->unseen[from][pipe] = (Touched){0};
}

static void pass_barrier(State *state, AscPipe pipe) {
  if (pipe == ASC_PIPE_ALL) memset(state, 0, sizeof(*state));
  else state->unseen[pipe][pipe] = (Touched){0};
}

static void insert_barrier(Sync *sync, State *state, AscPipe pipe) {
  asc_set_choice_attribute(asc_build_statement(sync->b, ASC_INS_PIPE_BARRIER, ASC_NO_VALUES), "pipe", (int)pipe);
  pass_barrier(state, pipe);
}

static void insert_flag(Sync *sync, State *state, AscPipe from, AscPipe to) {
  static const AscOp halves[] = {ASC_INS_SET_FLAG, ASC_INS_WAIT_FLAG};
  MlirValue event = asc_build_index(sync->b, sync->next_event[from][to]++ % ASC_FREE_EVENT_IDS);
  for (size_t i = 0; i < ASC_COUNT_OF(halves); i++) {
    MlirOperation op = asc_build_statement(sync->b, halves[i], ASC_VALUES(event));
    asc_set_choice_attribute(op, "from", (int)from);
    asc_set_choice_attribute(op, "to", (int)to);
  }
  pass_flag(state, from, to);
}

static void order_before(Sync *sync, State *state, MlirOperation op, AscPipe pipe, const Touched *touched) {
  // Data flows from MTE2 through V to MTE3, so a flag from a later stage often covers the earlier ones.
  static const AscPipe latest_first[] = {ASC_PIPE_MTE3, ASC_PIPE_S, ASC_PIPE_V, ASC_PIPE_MTE2};
  asc_builder_move_to(sync->b, op);
  for (size_t i = 0; i < ASC_COUNT_OF(latest_first); i++)
    if (latest_first[i] != pipe && conflicts(&state->unseen[latest_first[i]][pipe], touched))
      insert_flag(sync, state, latest_first[i], pipe);
  bool is_in_order = pipe == ASC_PIPE_S || (pipe == ASC_PIPE_V && sync->options->platform->arch->orders_vector_pipe);
  if (!is_in_order && conflicts(&state->unseen[pipe][pipe], touched)) insert_barrier(sync, state, pipe);
}

static void walk_block(Sync *sync, State *state, MlirBlock block);

static State *copy_of(const State *state) {
  return memcpy(asc_checked_realloc(NULL, sizeof(State)), state, sizeof(State));
}

static void walk_loop(Sync *sync, State *state, MlirOperation loop) {
  State *entry = asc_map_get(&sync->loop_entries, loop.ptr);
  if (!entry)
    asc_map_put(sync->b->arena, &sync->loop_entries, loop.ptr, entry = ASC_ARENA_ARRAY(sync->b->arena, State, 1));
  join(entry, state);
  State *trip = copy_of(entry);
  do {
    *trip = *entry;
    // A `while` is left after its test, and a `for` where a trip would start.
    if (asc_op_kind(loop) == ASC_OP_WHILE) walk_block(sync, trip, asc_block(loop, 0));
    *state = *trip;
    walk_block(sync, trip, asc_block(loop, asc_op_kind(loop) == ASC_OP_WHILE));
  } while (join(entry, trip));
  free(trip);
}

static void walk_branch(Sync *sync, State *state, MlirOperation branch) {
  State *otherwise = copy_of(state);
  walk_block(sync, state, asc_block(branch, 0));
  if (asc_block(branch, 1).ptr) walk_block(sync, otherwise, asc_block(branch, 1));
  join(state, otherwise);
  free(otherwise);
}

// Adds the other pieces of the step that `op` starts, and returns the last.
static MlirOperation collect_step(const Sync *sync, MlirOperation op, Touched *touched) {
  int64_t step = asc_int_attribute(op, ASC_STEP_ATTRIBUTE, -1);
  for (MlirOperation next = mlirOperationGetNextInBlock(op); step >= 0 && next.ptr;
       next = mlirOperationGetNextInBlock(next)) {
    if (asc_int_attribute(next, ASC_STEP_ATTRIBUTE, -1) == step) collect(sync, op = next, touched);
    else if (asc_is_instruction(asc_op_kind(next)) ? asc_ops[asc_op_kind(next)].effect != ASC_EFFECT_PURE
                                                   : mlirOperationGetNumRegions(next) > 0)
      break;
  }
  return op;
}

static void walk_block(Sync *sync, State *state, MlirBlock block) {
  for (MlirOperation op = mlirBlockGetFirstOperation(block); op.ptr; op = mlirOperationGetNextInBlock(op)) {
    AscOp kind = asc_op_kind(op);
    if (kind == ASC_INS_WAIT_FLAG)
      pass_flag(state, (AscPipe)asc_choice_attribute(op, "from"), (AscPipe)asc_choice_attribute(op, "to"));
    if (kind == ASC_INS_PIPE_BARRIER) pass_barrier(state, (AscPipe)asc_choice_attribute(op, "pipe"));
    if (kind == ASC_INS_SYNC_ALL) pass_barrier(state, ASC_PIPE_ALL);
    if (!asc_accesses_operand(kind, 0) && !mlirOperationGetNumRegions(op)) continue;

    Touched touched = {0};
    unsigned pipes = collect(sync, op, &touched);
    if (!pipes) continue;
    AscPipe pipe = (AscPipe)__builtin_ctz(pipes);
    if (asc_is_instruction(kind) || asc_int_attribute(op, ASC_STEP_ATTRIBUTE, -1) >= 0) {
      MlirOperation last = collect_step(sync, op, &touched);
      order_before(sync, state, op, pipe, &touched);
      for (int other = 0; other < ASC_PIPE_COUNT; other++) add(&state->unseen[pipe][other], &touched);
      op = last;
      continue;
    }
    // Wait once, outside, for a loop on one pipe and for the guard of a transfer, which nearly always holds.
    if (pipes == 1U << pipe && (asc_is_loop(kind) || pipe == ASC_PIPE_MTE2 || pipe == ASC_PIPE_MTE3))
      order_before(sync, state, op, pipe, &touched);
    (asc_is_loop(kind) ? walk_loop : walk_branch)(sync, state, op);
  }
}

bool asc_insert_sync(AscPass *pass) {
  Sync sync = {.b = &pass->builder, .options = pass->options};
  State *state = ASC_ARENA_ARRAY(pass->builder.arena, State, 1);
  MlirBlock body = asc_block(pass->kernel, 0);
  walk_block(&sync, state, body);
  asc_builder_move_to(sync.b, mlirBlockGetTerminator(body));
  insert_barrier(&sync, state, ASC_PIPE_ALL);
  return true;
}
