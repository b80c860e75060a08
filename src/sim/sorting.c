// Sort32 and MrgSort, on records of a key and an index. Larger keys come first, and equal ones keep their order.
#include "sim/core.h"

typedef struct {
  float key;
  uint32_t index;
} Record;

enum { LISTS = 4, LONGEST_LIST = 4095 };

static bool sort_runs(AscCore *core) {
  int64_t repeats = asc_core_number(core, 3), count = repeats * ASC_SORT_LANES;
  if (!asc_core_expect_range(core, "repeat count", repeats, 0, ASC_MAX_REPEATS)) return false;
  const float *keys = (const float *)asc_core_local(core, 1, asc_run_of(count * 4), false, ASC_BLOCK_BYTES);
  const uint32_t *indices =
      keys ? (const uint32_t *)asc_core_local(core, 2, asc_run_of(count * 4), false, ASC_BLOCK_BYTES) : NULL;
  Record *to =
      indices ? (Record *)asc_core_local(core, 0, asc_run_of(count * (int64_t)sizeof(Record)), true, ASC_BLOCK_BYTES)
              : NULL;
  for (int64_t i = 0; to && i < count; i++) {
    Record record = {keys[i], indices[i]};
    int64_t at = i;
    for (; at % ASC_SORT_LANES && to[at - 1].key < record.key; at--) to[at] = to[at - 1];
    to[at] = record;
  }
  return to;
}

static bool merge(AscCore *core) {
  const Record *next[LISTS], *end[LISTS];
  int64_t total = 0;
  for (int i = 0; i < LISTS; i++) {
    int64_t length = asc_core_number(core, 1 + 2 * LISTS) >> i & 1 ? asc_core_number(core, 1 + LISTS + i) : 0;
    if (!asc_core_expect_range(core, "length of a list", length, 0, LONGEST_LIST)) return false;
    next[i] = (const Record *)asc_core_local(core, 1 + i, asc_run_of(length * (int64_t)sizeof(Record)), false,
                                             sizeof(Record));
    if (!next[i]) return false;
    end[i] = next[i] + length;
    total += length;
  }
  Record *to = (Record *)asc_core_local(core, 0, asc_run_of(total * (int64_t)sizeof(Record)), true, ASC_BLOCK_BYTES);
  for (int64_t at = 0; to && at < total; at++) {
    int best = 0;
    for (int i = 1; i < LISTS; i++)
      if (next[best] == end[best] || (next[i] != end[i] && next[i]->key > next[best]->key)) best = i;
    to[at] = *next[best]++;
  }
  return to;
}

bool asc_core_sort(AscCore *core) { return core->instruction->op == ASC_INS_SORT ? sort_runs(core) : merge(core); }
