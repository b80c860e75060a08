// plan-memory: gives each `ascendc.local` an `address` in the Unified Buffer, or reports that they do not fit.
// Invariant: in program order, no write changes a byte that is read later under another buffer's name. Two
//            buffers that are alive at once share an address only at a step that works in place.
#include "ir/location.h"
#include "passes/liveness.h"
#include "support/integers.h"

#include <stdlib.h>

enum { MAX_NOTES = 6 };

typedef struct {
  AscLiveness liveness;
  AscMap homes; // From a buffer to the lifetime of all those that follow each other in place.
  ASC_LIST(AscLifetime *) distinct;
  AscArena *arena;
} Plan;

static AscLifetime *home_to_take_over(const Plan *plan, int64_t position, const AscBuffer *buffer) {
  MlirOperation op = plan->liveness.steps.items[position].items[0];
  for (int i = 1; i < asc_operand_count(op); i++) {
    const AscBuffer *source =
        asc_accesses_operand(asc_op_kind(op), i) ? asc_buffer_behind(&plan->liveness, asc_operand(op, i)) : NULL;
    if (source && source->life.last == position && asc_works_in_place(&plan->liveness, position, buffer, source))
      return asc_map_get(&plan->homes, source);
  }
  return NULL;
}

static void settle(Plan *plan, AscBuffer *buffer, AscLifetime *home) {
  if (!home) {
    home = ASC_ARENA_ARRAY(plan->arena, AscLifetime, 1);
    home->first = buffer->life.first;
    ASC_LIST_PUSH(plan->arena, plan->distinct, home);
  }
  home->bytes = asc_max(home->bytes, buffer->life.bytes);
  home->last = buffer->life.last;
  asc_map_put(plan->arena, &plan->homes, buffer, home);
}

static int by_birth(const void *left, const void *right) {
  const AscBuffer *a = *(const AscBuffer *const *)left, *b = *(const AscBuffer *const *)right;
  if (a->life.first != b->life.first) return a->life.first < b->life.first ? -1 : 1;
  if (!a->uses.count || a->uses.items[0] == b->uses.items[0]) return 0;
  return a->uses.items[0] < b->uses.items[0] ? -1 : 1;
}

static int64_t fullest_position(const Plan *plan) {
  size_t positions = plan->liveness.steps.count;
  int64_t *changes = ASC_ARENA_ARRAY(plan->arena, int64_t, positions + 1), live = 0, most = 0, fullest = 0;
  for (size_t i = 0; i < plan->distinct.count; i++) {
    changes[plan->distinct.items[i]->first] += plan->distinct.items[i]->bytes;
    changes[plan->distinct.items[i]->last + 1] -= plan->distinct.items[i]->bytes;
  }
  for (size_t position = 0; position < positions; position++) {
    live += changes[position];
    if (live > most) fullest = (int64_t)position;
    most = asc_max(most, live);
  }
  return fullest;
}

static const AscSite *site_of(const Plan *plan, const AscBuffer *buffer) {
  return asc_site_of(mlirValueGetLocation(buffer->value), plan->arena);
}

static const char *describe(const Plan *plan, const AscBuffer *buffer, bool by_name) {
  const char *bytes = asc_format_bytes(plan->arena, buffer->life.bytes);
  MlirStringRef name = asc_location_name(mlirValueGetLocation(buffer->value));
  if (by_name && name.length) return asc_format(plan->arena, "`%.*s` takes %s", (int)name.length, name.data, bytes);
  MlirAttribute tile = mlirOperationGetAttributeByName(asc_defining_op(buffer->value), asc_ref(ASC_TILE_ATTRIBUTE));
  bool is_tile = tile.ptr && mlirAttributeIsAType(tile);
  return asc_format(plan->arena, "%s takes %s",
                    is_tile ? asc_type_text(asc_type_from(mlirTypeAttrGetValue(tile)), plan->arena) : "scratch space",
                    bytes);
}

static void note_live(const Plan *plan, const AscBuffer *buffer, int64_t position, AscDiagnostics *diagnostics) {
  size_t next = 0;
  while (next + 1 < buffer->uses.count && buffer->uses.items[next] <= position) next++;
  MlirOperation user = plan->liveness.steps.items[buffer->uses.items[next]].items[0];
  asc_note(diagnostics, site_of(plan, buffer), "%s and is read %son line %d", describe(plan, buffer, true),
           buffer->uses.items[next] > position ? "again " : "",
           asc_site_of(mlirOperationGetLocation(user), plan->arena)->line);
}

static void report_overflow(const Plan *plan, int64_t needed, const AscPassOptions *options) {
  AscArena *arena = plan->arena;
  int64_t position = fullest_position(plan), usable = options->platform->arch->usable_ub_bytes;
  ASC_LIST(const AscBuffer *) large = {0}; // Those worth a line, the newest first.
  AscMap shown = {0};
  for (size_t i = plan->liveness.buffers.count; i-- > 0;) {
    const AscBuffer *buffer = plan->liveness.buffers.items[i];
    void *home = asc_map_get(&plan->homes, buffer);
    if (buffer->life.first > position || buffer->life.last < position || asc_map_get(&shown, home)) continue;
    asc_map_put(arena, &shown, home, home);
    if (buffer->life.bytes * (int64_t)plan->distinct.count * 4 >= needed || !large.count)
      ASC_LIST_PUSH(arena, large, buffer);
  }
  size_t first = large.count > 1 && large.items[0]->life.bytes * 16 < large.items[1]->life.bytes;
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): something is live where the memory is fullest.
  asc_report(options->diagnostics, ASC_ERROR, "ub-overflow", site_of(plan, large.items[first]),
             describe(plan, large.items[first], false),
             asc_format(arena, "live tiles need %s, but the Unified Buffer of %s holds %s for them",
                        asc_format_bytes(arena, needed), options->platform->name, asc_format_bytes(arena, usable)));
  for (size_t i = first + 1; i < large.count && i <= first + MAX_NOTES; i++)
    note_live(plan, large.items[i], position, options->diagnostics);
  if (large.count > first + 1 + MAX_NOTES)
    asc_note(options->diagnostics, NULL, "%zu more are live", large.count - first - 1 - MAX_NOTES);
  asc_help(options->diagnostics, "to avoid the UB overflow, use smaller tiles or keep fewer of them alive at once");
}

bool asc_plan_memory(AscPass *pass) {
  Plan plan = {.liveness = asc_liveness_of(asc_block(pass->kernel, 0), pass->builder.arena),
               .arena = pass->builder.arena};
  AscBuffer **buffers = plan.liveness.buffers.items;
  size_t count = plan.liveness.buffers.count;
  if (count) qsort((void *)buffers, count, sizeof(*buffers), by_birth);
  for (size_t i = 0; i < count && buffers[i]->uses.count; i++) {
    int64_t birth = buffers[i]->life.first;
    settle(&plan, buffers[i],
           plan.liveness.steps.items[birth].count ? home_to_take_over(&plan, birth, buffers[i]) : NULL);
  }
  int64_t needed = asc_pack_lifetimes(plan.arena, plan.distinct.items, plan.distinct.count);
  pass->options->overflowed = needed > pass->options->platform->arch->usable_ub_bytes;
  if (pass->options->overflowed) {
    report_overflow(&plan, needed, pass->options);
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    const AscLifetime *home = asc_map_get(&plan.homes, buffers[i]);
    asc_set_int_attribute(asc_defining_op(buffers[i]->value), "address", home ? home->offset : 0);
  }
  return true;
}

int64_t asc_ub_bytes_used(MlirBlock block) {
  int64_t end = 0;
  ASC_FOR_EACH_OP (op, block) {
    if (asc_op_kind(op) == ASC_INS_LOCAL)
      end = asc_max(end, asc_wrapping_add(asc_int_attribute(op, "address", 0), asc_buffer_bytes(asc_result(op, 0))));
    ASC_FOR_EACH_BLOCK (inner, op) end = asc_max(end, asc_ub_bytes_used(inner));
  }
  return end;
}
