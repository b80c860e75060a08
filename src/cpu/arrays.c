#include "cpu/views.h"
#include "support/float_formats.h"
#include "support/integers.h"

#include <string.h>

enum { SQUARE = 16 };

#define FOR_EACH_WIDTH(size, statement)                                                                                \
  switch (size) {                                                                                                      \
  case 1: statement(1); break;                                                                                         \
  case 2: statement(2); break;                                                                                         \
  case 4: statement(4); break;                                                                                         \
  default: statement(8);                                                                                               \
  }

typedef struct {
  int64_t count, to_step, from_step; // Steps in bytes.
} Run;

// In strips, so that a transpose uses all of each cache line.
static void copy_plane(int64_t size, char *to, const char *from, Run rows, Run cols) {
#define COPY(bytes)                                                                                                    \
  for (int64_t col = first; col < last; col++)                                                                         \
  memcpy(to + row * rows.to_step + col * cols.to_step, from + row * rows.from_step + col * cols.from_step, bytes)
  if (cols.to_step == size && cols.from_step == size) {
    for (int64_t row = 0; row < rows.count; row++)
      memcpy(to + row * rows.to_step, from + row * rows.from_step, (size_t)(cols.count * size));
    return;
  }
  for (int64_t first = 0; first < cols.count; first += SQUARE)
    for (int64_t row = 0, last = asc_min(first + SQUARE, cols.count); row < rows.count; row++)
      FOR_EACH_WIDTH(size, COPY)
}

static void copy_runs(int64_t size, char *to, const char *from, const Run *runs, int count) {
  if (count == 2) copy_plane(size, to, from, runs[0], runs[1]);
  for (int64_t i = 0; count > 2 && i < runs->count; i++)
    copy_runs(size, to + i * runs->to_step, from + i * runs->from_step, runs + 1, count - 1);
}

static void copy_valid(const AscCpuView *to, const AscCpuView *from) {
  int64_t size = asc_dtype_bytes((AscDType)to->dtype), to_start = 0, from_start = 0;
  Run runs[2 + ASC_MAX_RANK] = {{.count = 1}, {.count = 1}};
  int count = 2;
  for (int axis = 0; axis < to->rank; axis++) {
    struct AscCpuAxis source = from->axes[axis];
    if (source.high <= source.low) return;
    to_start += source.low * to->axes[axis].stride;
    from_start += source.low * source.stride;
    if (source.high - source.low > 1)
      runs[count++] = (Run){source.high - source.low, to->axes[axis].stride * size, source.stride * size};
  }
  int skipped = (int)asc_min(count - 2, 2);
  copy_runs(size, to->data + to_start * size, from->data + from_start * size, runs + skipped, count - skipped);
}

void asc_cpu_copy(const AscCpuView *to, const AscCpuView *from) {
  int64_t zero = 0;
  AscCpuView zeros = *to;
  zeros.data = (char *)&zero;
  bool is_whole = true, is_dense = true;
  int64_t elements = 1;
  for (int64_t axis = to->rank; axis-- > 0; elements *= to->axes[axis].extent) {
    is_whole &= from->axes[axis].low == 0 && from->axes[axis].high == to->axes[axis].extent;
    is_dense &= to->axes[axis].extent == 1 || to->axes[axis].stride == elements;
    zeros.axes[axis].stride = 0;
  }
  if (!is_whole && is_dense) memset(to->data, 0, (size_t)(elements * asc_dtype_bytes((AscDType)to->dtype)));
  else if (!is_whole) copy_valid(to, &zeros);
  copy_valid(to, from);
}

static int64_t elements_of(const AscCpuView *view) {
  int64_t elements = 1;
  for (int axis = 0; axis < view->rank; axis++) elements *= view->axes[axis].extent;
  return elements;
}

static uint32_t word_at(const char *data, int64_t index) {
  uint32_t word;
  memcpy(&word, data + index * 4, sizeof(word));
  return word;
}

void asc_cpu_take(const AscCpuCall *call) {
  int64_t count = elements_of(&call->result), last = elements_of(&call->operands[0]) - 1;
  char *to = call->result.data;
  const char *from = call->operands[0].data, *positions = call->operands[1].data;
#define TAKE(bytes)                                                                                                    \
  for (int64_t i = 0; i < count; i++)                                                                                  \
  memcpy(to + i * (bytes), from + asc_clamp((int32_t)word_at(positions, i), 0, last) * (bytes), bytes)
  FOR_EACH_WIDTH(asc_dtype_bytes((AscDType)call->result.dtype), TAKE)
}

int64_t asc_cpu_order_scratch(int64_t length) { return 2 * length * (int64_t)sizeof(uint64_t); }

// A key that falls as the float rises, and is the same for both zeros.
static uint32_t falling_key(uint32_t bits) {
  bits = asc_float_bits(asc_bits_float(bits) + 0.0F);
  return bits >> 31 ? bits : ~bits & INT32_MAX;
}

// Each record is a key above its index, so no two are equal, and any sort is stable.
static const uint64_t *sort_records(uint64_t *from, uint64_t *to, int64_t length) {
  for (int64_t run = 1; run < length; run *= 2) {
    for (int64_t start = 0; start < length; start += 2 * run) {
      int64_t middle = asc_min(start + run, length), end = asc_min(middle + run, length), left = start, right = middle,
              at = start;
      while (left < middle && right < end) {
        bool takes_left = from[left] < from[right];
        to[at++] = takes_left ? from[left] : from[right];
        left += takes_left;
        right += !takes_left;
      }
      while (at < end) to[at++] = left < middle ? from[left++] : from[right++];
    }
    uint64_t *sorted = to;
    to = from;
    from = sorted;
  }
  return from;
}

void asc_cpu_order(const AscCpuCall *call, void *scratch) {
  int64_t length = call->result.axes[call->result.rank - 1].extent, count = elements_of(&call->result);
  uint64_t *records = scratch;
  for (int64_t start = 0; start < count; start += length) {
    for (int64_t i = 0; i < length; i++)
      records[i] = (uint64_t)falling_key(word_at(call->operands[0].data, start + i)) << 32 | (uint64_t)i;
    const uint64_t *sorted = sort_records(records, records + length, length);
    for (int64_t i = 0; i < length; i++) ((uint32_t *)call->result.data)[start + i] = (uint32_t)sorted[i];
  }
}
