// Happens-before between the pipes of one core.
//
// Instructions run here in program order, but on the chip each pipe runs at its own pace. So each pipe numbers
// its accesses and knows, for every pipe, up to which number they have finished. Flags and barriers pass that
// on. Two accesses to the same bytes, one a write, race unless the later pipe knows the earlier has finished.
#pragma once

#include "support/diagnostics.h"
#include "target/platforms.h"

typedef struct AscCore AscCore;

// `count` runs of `bytes`, whose starts are `stride` apart. The stride is not negative.
typedef struct {
  int64_t first, bytes, stride, count;
} AscSpan;

static inline AscSpan asc_run_of(int64_t bytes) { return (AscSpan){0, bytes, 0, 1}; }
static inline int64_t asc_span_end(AscSpan span) { return span.first + (span.count - 1) * span.stride + span.bytes; }

typedef enum { ASC_MEMORY_UB, ASC_MEMORY_GM, ASC_MEMORY_COUNT } AscMemory;

typedef struct {
  int64_t finished[ASC_PIPE_COUNT];
} AscClock;

typedef struct {
  AscSpan span;
  int64_t end, number;
  const AscSite *site;
  bool writes;
} AscAccessRecord;

// Past this many different accesses that another pipe may not know of, the oldest are taken as finished.
// The chip's instruction queues are far shorter.
enum { ASC_MAX_RECORDS = 1024 };

typedef struct {
  int64_t started[ASC_PIPE_COUNT];
  AscClock known[ASC_PIPE_COUNT];
  struct {
    const AscSite *set_at; // NULL while the flag is down.
    AscClock carried;
  } flags[ASC_PIPE_COUNT][ASC_PIPE_COUNT][ASC_EVENT_IDS];
  struct {
    int count, tidy_at;
  } logs[ASC_MEMORY_COUNT][ASC_PIPE_COUNT];
  AscAccessRecord records[ASC_MEMORY_COUNT][ASC_PIPE_COUNT][ASC_MAX_RECORDS]; // Last: only `logs` says what is in use.
} AscHazards;

void asc_hazards_reset(AscHazards *hazards);
// Each returns false once it has reported an error.
bool asc_hazards_access(AscCore *core, AscMemory memory, AscSpan span, bool writes);
bool asc_hazards_set_flag(AscCore *core, AscPipe from, AscPipe to, int64_t event);
bool asc_hazards_wait_flag(AscCore *core, AscPipe from, AscPipe to, int64_t event);
bool asc_hazards_finish(AscCore *core);
void asc_hazards_barrier(AscHazards *hazards, AscPipe pipe);
// Call before the accesses of each instruction.
static inline void asc_hazards_start(AscHazards *hazards, AscPipe pipe) { hazards->started[pipe]++; }
