#include "sim/core.h"
#include "support/integers.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST_TIDY = 32 };

void asc_hazards_reset(AscHazards *hazards) { memset(hazards, 0, offsetof(AscHazards, records)); }

static bool run_meets(int64_t first, int64_t bytes, AscSpan span) {
  int64_t behind = first - span.first - span.bytes; // The first run that ends after `first` is the one to test.
  int64_t run = behind < 0 ? 0 : span.stride ? behind / span.stride + 1 : span.count;
  return run < span.count && span.first + run * span.stride < first + bytes;
}

static bool spans_meet(AscSpan a, AscSpan b) {
  if (a.count > b.count) return spans_meet(b, a);
  if (a.stride == b.stride && a.stride) { // Strips of the same rows.
    int64_t apart = ((b.first - a.first) % a.stride + a.stride) % a.stride;
    if (apart >= a.bytes && apart + b.bytes <= a.stride) return false;
  }
  for (int64_t run = 0; run < a.count; run++)
    if (run_meets(a.first + run * a.stride, a.bytes, b)) return true;
  return false;
}

// Up to which number `pipe` knows that the accesses of `other` have finished.
static int64_t finished_for(const AscCore *core, AscPipe pipe, AscPipe other) {
  const AscHazards *hazards = &core->hazards;
  bool is_in_order = pipe == ASC_PIPE_S || (pipe == ASC_PIPE_V && core->program->platform->arch->orders_vector_pipe);
  return pipe == other && is_in_order ? hazards->started[pipe] : hazards->known[pipe].finished[other];
}

static bool report_race(AscCore *core, AscMemory memory, AscSpan span, bool writes, AscPipe other,
                        const AscAccessRecord *earlier) {
  AscDiagnostics *report = asc_finding_begin(core->block, ASC_ERROR, "race", core->instruction->site);
  if (!report) return false;
  AscPipe pipe = asc_ops[core->instruction->op].pipe;
  const char *own = asc_pipe_names[pipe], *others = asc_pipe_names[other];
  const char *place =
      memory == ASC_MEMORY_GM
          ? "global memory"
          : asc_format(&report->arena, "the Unified Buffer between bytes %" PRId64 " and %" PRId64,
                       asc_max(span.first, earlier->span.first), asc_min(asc_span_end(span), earlier->end));
  asc_error(report, "race", core->instruction->site,
            "in block %" PRIu32 ", pipe %s %s %s, which pipe %s may still be %s", core->block->index, own,
            writes ? "writes" : "reads", place, others, earlier->writes ? "writing" : "reading");
  asc_note(report, earlier->site, "the earlier %s, on pipe %s", earlier->writes ? "write" : "read", others);
  if (pipe == other) asc_help(report, "put a barrier on PIPE_%s between them", own);
  else asc_help(report, "set and wait for a flag of HardEvent %s_%s between them", others, own);
  asc_finding_end(core->block);
  return false;
}

// A later access stands for an equal earlier one: whatever waits for the later has waited for both.
static int drop_repeats(AscAccessRecord *records, int count) {
  const AscAccessRecord *latest[ASC_MAX_RECORDS] = {0};
  int kept = count;
  for (int i = count; i-- > 0;) {
    const AscAccessRecord **slot =
        &latest[(uint64_t)(records[i].span.first / ASC_BLOCK_BYTES + records[i].end + records[i].writes) %
                ASC_MAX_RECORDS];
    if (*slot && (*slot)->writes == records[i].writes && memcmp(&(*slot)->span, &records[i].span, sizeof(AscSpan)) == 0)
      continue;
    records[--kept] = records[i];
    *slot = &records[kept];
  }
  return kept;
}

static void tidy(AscCore *core, AscMemory memory, AscPipe pipe) {
  AscAccessRecord *records = core->hazards.records[memory][pipe];
  int count = core->hazards.logs[memory][pipe].count, dropped = 0;
  int64_t known_to_all = INT64_MAX;
  for (AscPipe other = 0; other < ASC_PIPE_COUNT; other++)
    if (core->program->pipes >> other & 1) known_to_all = asc_min(known_to_all, finished_for(core, other, pipe));
  while (dropped < count && records[dropped].number <= known_to_all) dropped++;
  if (count - dropped > ASC_MAX_RECORDS * 3 / 4)
    dropped = (int)asc_max(drop_repeats(records, count), count - ASC_MAX_RECORDS * 3 / 4);
  memmove(records, records + dropped, (size_t)(count - dropped) * sizeof(*records));
  core->hazards.logs[memory][pipe].count = count - dropped;
  core->hazards.logs[memory][pipe].tidy_at = (int)asc_min(2 * (int64_t)(count - dropped) + FIRST_TIDY, ASC_MAX_RECORDS);
}

bool asc_hazards_access(AscCore *core, AscMemory memory, AscSpan span, bool writes) {
  AscHazards *hazards = &core->hazards;
  AscPipe pipe = asc_ops[core->instruction->op].pipe;
  int64_t end = asc_span_end(span), number = hazards->started[pipe];
  for (AscPipe other = 0; other < ASC_PIPE_COUNT; other++) {
    const AscAccessRecord *records = hazards->records[memory][other];
    int64_t finished = finished_for(core, pipe, other);
    for (int i = hazards->logs[memory][other].count - 1; i >= 0 && records[i].number > finished; i--) {
      const AscAccessRecord *earlier = &records[i];
      if (earlier->end <= span.first || end <= earlier->span.first || !(writes || earlier->writes)) continue;
      bool is_same_instruction = other == pipe && earlier->number == number;
      if (!is_same_instruction && spans_meet(span, earlier->span))
        return report_race(core, memory, span, writes, other, earlier);
    }
  }
  if (hazards->logs[memory][pipe].count >= hazards->logs[memory][pipe].tidy_at) tidy(core, memory, pipe);
  hazards->records[memory][pipe][hazards->logs[memory][pipe].count++] =
      (AscAccessRecord){span, end, number, core->instruction->site, writes};
  return true;
}

static void learn(AscClock *pupil, const AscClock *teacher) {
  for (int pipe = 0; pipe < ASC_PIPE_COUNT; pipe++)
    pupil->finished[pipe] = asc_max(pupil->finished[pipe], teacher->finished[pipe]);
}

static bool report_flag(AscCore *core, const AscSite *site, AscPipe from, AscPipe to, int64_t event,
                        const char *problem) {
  asc_finding(core->block, ASC_ERROR, "deadlock", site, "each set of a flag needs exactly one wait, on every path",
              "flag %" PRId64 " of HardEvent %s_%s %s", event, asc_pipe_names[from], asc_pipe_names[to], problem);
  return false;
}

bool asc_hazards_set_flag(AscCore *core, AscPipe from, AscPipe to, int64_t event) {
  if (!asc_core_expect_range(core, "event id", event, 0, ASC_EVENT_IDS - 1)) return false;
  AscHazards *hazards = &core->hazards;
  if (hazards->flags[from][to][event].set_at)
    return report_flag(core, core->instruction->site, from, to, event, "is set again before a wait has cleared it");
  hazards->flags[from][to][event].set_at = core->instruction->site;
  hazards->flags[from][to][event].carried = hazards->known[from];
  hazards->flags[from][to][event].carried.finished[from] = hazards->started[from];
  return true;
}

bool asc_hazards_wait_flag(AscCore *core, AscPipe from, AscPipe to, int64_t event) {
  if (!asc_core_expect_range(core, "event id", event, 0, ASC_EVENT_IDS - 1)) return false;
  AscHazards *hazards = &core->hazards;
  if (!hazards->flags[from][to][event].set_at)
    return report_flag(core, core->instruction->site, from, to, event, "is awaited, but was not set");
  hazards->flags[from][to][event].set_at = NULL;
  // The scalar pipe issues every instruction, so what it has waited for is done before any later one starts.
  for (AscPipe pipe = 0; pipe < ASC_PIPE_COUNT; pipe++)
    if (pipe == to || to == ASC_PIPE_S) learn(&hazards->known[pipe], &hazards->flags[from][to][event].carried);
  return true;
}

void asc_hazards_barrier(AscHazards *hazards, AscPipe pipe) {
  if (pipe != ASC_PIPE_ALL) hazards->known[pipe].finished[pipe] = hazards->started[pipe];
  else
    for (int each = 0; each < ASC_PIPE_COUNT; each++)
      memcpy(hazards->known[each].finished, hazards->started, sizeof(hazards->started));
}

bool asc_hazards_finish(AscCore *core) {
  for (AscPipe from = 0; from < ASC_PIPE_COUNT; from++)
    for (AscPipe to = 0; to < ASC_PIPE_COUNT; to++)
      for (int event = 0; event < ASC_EVENT_IDS; event++) {
        const AscSite *site = core->hazards.flags[from][to][event].set_at;
        if (site)
          return report_flag(core, site, from, to, event, "is never awaited, and stays set for the next kernel");
      }
  return true;
}
