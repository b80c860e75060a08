#include "support/packing.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  AscLifetime *buffer;
  size_t index;
} Ranked;

static int largest_first(const void *left, const void *right) {
  const Ranked *a = left, *b = right;
  if (a->buffer->bytes != b->buffer->bytes) return a->buffer->bytes > b->buffer->bytes ? -1 : 1;
  if (a->buffer->first != b->buffer->first) return a->buffer->first < b->buffer->first ? -1 : 1;
  return a->index < b->index ? -1 : 1;
}

// Each buffer, the largest first, takes the lowest gap left by those placed before it.
int64_t asc_pack_lifetimes(AscArena *arena, AscLifetime **buffers, size_t count) {
  Ranked *ranked = ASC_ARENA_ARRAY(arena, Ranked, count);
  for (size_t i = 0; i < count; i++) ranked[i] = (Ranked){buffers[i], i};
  qsort(ranked, count, sizeof(*ranked), largest_first);

  AscLifetime *by_offset = ASC_ARENA_ARRAY(arena, AscLifetime, count);
  int64_t total = 0;
  for (size_t placed = 0; placed < count; placed++) {
    AscLifetime *buffer = ranked[placed].buffer;
    buffer->offset = 0;
    for (size_t i = 0; i < placed && by_offset[i].offset < buffer->offset + buffer->bytes; i++) {
      const AscLifetime *other = &by_offset[i];
      if (other->first <= buffer->last && buffer->first <= other->last)
        buffer->offset = asc_max(buffer->offset, other->offset + other->bytes);
    }
    size_t at = placed;
    while (at > 0 && by_offset[at - 1].offset > buffer->offset) at--;
    memmove(&by_offset[at + 1], &by_offset[at], (placed - at) * sizeof(*by_offset));
    by_offset[at] = *buffer;
    total = asc_max(total, buffer->offset + buffer->bytes);
  }
  return total;
}
