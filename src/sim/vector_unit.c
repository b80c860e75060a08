// The instructions of the vector pipe: which bytes each one touches, in which order.
#include "sim/core.h"
#include "sim/lanes.h"
#include "support/integers.h"

#include <string.h>

enum { MAX_TENSORS = 3, MAX_STRIDE = (1 << 16) - 1 };

static int64_t size_of(const AscCore *core) { return asc_dtype_bytes(core->instruction->dtype); }

static uint8_t *run_at(AscCore *core, int operand, int64_t bytes) {
  return asc_core_local(core, operand, asc_run_of(bytes), operand == 0, ASC_BLOCK_BYTES);
}

static bool read_count(AscCore *core, int64_t *out_count) {
  *out_count = asc_core_number(core, core->instruction->operand_count - 1);
  return asc_core_expect_range(core, "count", *out_count, 0, INT32_MAX);
}

// A tensor's run of `bytes`, or a scalar's register.
static const void *second_source(AscCore *core, int64_t bytes) {
  return asc_ops[core->instruction->op].operands[2] == 's' ? (const void *)asc_core_operand(core, 2)
                                                           : run_at(core, 2, bytes);
}

static bool count_form(AscCore *core) {
  AscOp op = (AscOp)core->instruction->op;
  int64_t count;
  if (!read_count(core, &count)) return false;
  int64_t bytes = count * size_of(core);
  const void *a = run_at(core, 1, bytes);
  const void *b = a && asc_ops[op].family != ASC_FAMILY_UNARY ? second_source(core, bytes) : a;
  void *to = b ? run_at(core, 0, bytes) : NULL;
  if (to && count) asc_lane_function(op)(core->instruction->dtype, to, a, b, count);
  return to;
}

typedef struct {
  uint8_t *start;
  int64_t block_stride, repeat_stride; // In bytes.
} Walk;

static bool start_walk(AscCore *core, int operand, int64_t bytes, int64_t repeats, Walk *walk) {
  if (walk->block_stride == ASC_BLOCK_BYTES || walk->block_stride == 0) {
    AscSpan span = {0, walk->block_stride ? bytes : asc_min(bytes, ASC_BLOCK_BYTES), walk->repeat_stride, repeats};
    return (walk->start = asc_core_local(core, operand, span, operand == 0, ASC_BLOCK_BYTES));
  }
  for (int64_t block = 0; block * ASC_BLOCK_BYTES < bytes; block++) {
    AscSpan span = {block * walk->block_stride, asc_min(ASC_BLOCK_BYTES, bytes - block * ASC_BLOCK_BYTES),
                    walk->repeat_stride, repeats};
    walk->start = asc_core_local(core, operand, span, operand == 0, ASC_BLOCK_BYTES);
    if (!walk->start) return false;
  }
  return true;
}

// Buffers are whole blocks, so the whole of a block that is partly used is there to read.
static const uint8_t *gather_repeat(Walk walk, int64_t repeat, int64_t bytes, uint8_t *dense) {
  const uint8_t *start = walk.start + repeat * walk.repeat_stride;
  if (walk.block_stride == ASC_BLOCK_BYTES) return start;
  if (repeat > 0 && walk.repeat_stride == 0) return dense;
  for (int64_t at = 0; at < bytes; at += ASC_BLOCK_BYTES)
    memcpy(dense + at, start + at / ASC_BLOCK_BYTES * walk.block_stride, ASC_BLOCK_BYTES);
  return dense;
}

static void run_repeats(AscCore *core, const Walk *walks, int tensors, int64_t lanes, int64_t repeats) {
  AscLaneFunction *function = asc_lane_function((AscOp)core->instruction->op);
  _Alignas(64) uint8_t dense[MAX_TENSORS][ASC_REPEAT_BYTES];
  int64_t bytes = lanes * size_of(core);
  bool takes_scalar = asc_ops[core->instruction->op].family == ASC_FAMILY_SCALAR;
  for (int64_t repeat = 0; repeat < repeats; repeat++) {
    const void *a = gather_repeat(walks[1], repeat, bytes, dense[1]), *b = a;
    if (tensors == MAX_TENSORS) b = gather_repeat(walks[2], repeat, bytes, dense[2]);
    if (takes_scalar) b = asc_core_operand(core, 2);
    uint8_t *start = walks[0].start + repeat * walks[0].repeat_stride,
            *to = walks[0].block_stride == ASC_BLOCK_BYTES ? start : dense[0];
    if (function) function(core->instruction->dtype, to, a, b, lanes);
    else memmove(to, a, (size_t)bytes);
    for (int64_t at = 0; to != start && at < bytes; at += ASC_BLOCK_BYTES)
      memcpy(start + at / ASC_BLOCK_BYTES * walks[0].block_stride, to + at,
             (size_t)asc_min(ASC_BLOCK_BYTES, bytes - at));
  }
}

static bool repeat_form(AscCore *core) {
  int tensors = asc_ops[core->instruction->op].family == ASC_FAMILY_BINARY ? 3 : 2,
      first = core->instruction->operand_count - 2 * tensors - 2;
  int64_t lanes = asc_core_number(core, first), repeats = asc_core_number(core, first + 1);
  if (!asc_core_expect_range(core, "mask", lanes, 0, ASC_REPEAT_BYTES / size_of(core)) ||
      !asc_core_expect_range(core, "repeat count", repeats, 0, ASC_MAX_REPEATS))
    return false;
  Walk walks[MAX_TENSORS] = {0};
  int64_t bytes = lanes * size_of(core);
  for (int i = tensors; i-- > 0;) {
    int64_t block_stride = asc_core_number(core, first + 2 + i),
            repeat_stride = asc_core_number(core, first + 2 + tensors + i);
    if (!asc_core_expect_range(core, "block stride", block_stride, i == 0, ASC_MAX_REPEAT_STRIDE) ||
        !asc_core_expect_range(core, "repeat stride", repeat_stride, 0, ASC_MAX_REPEAT_STRIDE))
      return false;
    walks[i] = (Walk){NULL, block_stride * ASC_BLOCK_BYTES, repeat_stride * ASC_BLOCK_BYTES};
    if (!start_walk(core, i, bytes, repeats, &walks[i])) return false;
  }
  if (bytes > 0) run_repeats(core, walks, tensors, lanes, repeats);
  return true;
}

static bool reduce_repeats(AscCore *core) {
  int64_t lanes = asc_core_number(core, 2), repeats = asc_core_number(core, 3), stride = asc_core_number(core, 4),
          size = size_of(core);
  if (!asc_core_expect_range(core, "mask", lanes, 1, ASC_REPEAT_BYTES / size) ||
      !asc_core_expect_range(core, "repeat count", repeats, 0, ASC_MAX_REPEATS) ||
      !asc_core_expect_range(core, "repeat stride", stride, 0, MAX_STRIDE))
    return false;
  stride *= ASC_BLOCK_BYTES;
  const uint8_t *from = asc_core_local(core, 1, (AscSpan){0, lanes * size, stride, repeats}, false, ASC_BLOCK_BYTES);
  float *to = from ? (float *)asc_core_local(core, 0, asc_run_of(repeats * size), true, size) : NULL;
  for (int64_t i = 0; to && i < repeats; i++)
    to[i] = asc_lanes_reduce((AscOp)core->instruction->op, (const float *)(from + i * stride), lanes);
  return to;
}

static bool spread_to_blocks(AscCore *core, int64_t repeats) {
  int64_t size = size_of(core), blocks = repeats * ASC_REPEAT_BLOCKS;
  const uint8_t *from =
      asc_core_expect_range(core, "repeat count", repeats, 0, ASC_MAX_REPEATS) ? run_at(core, 1, blocks * size) : NULL;
  uint8_t *to = from ? run_at(core, 0, blocks * ASC_BLOCK_BYTES) : NULL;
  for (int64_t i = 0; to && i < blocks; i++)
    asc_lanes_fill(size, to + i * ASC_BLOCK_BYTES, from + i * size, ASC_BLOCK_BYTES / size);
  return to;
}

static bool gather(AscCore *core, int64_t count) {
  const uint32_t *offsets = (const uint32_t *)run_at(core, 2, count * (int64_t)sizeof(uint32_t));
  int64_t size = size_of(core), low = UINT32_MAX, high = 0;
  if (!offsets || !count) return offsets;
  for (int64_t i = 0; i < count; i++) {
    low = asc_min(low, offsets[i]);
    high = asc_max(high, offsets[i]);
  }
  const uint8_t *from = asc_core_local(core, 1, (AscSpan){low, high - low + size, 0, 1}, false, ASC_BLOCK_BYTES);
  uint8_t *to = from ? run_at(core, 0, count * size) : NULL;
  // The clamp matters only if the destination overwrites the offsets.
  for (int64_t i = 0; to && i < count; i++) memmove(to + i * size, from + asc_min(offsets[i], high), (size_t)size);
  return to;
}

static bool compare(AscCore *core, int64_t count) {
  count -= count % (ASC_REPEAT_BYTES / size_of(core)); // The chip drops what is less than a repeat.
  const void *a = run_at(core, 1, count * size_of(core)), *b = a ? second_source(core, count * size_of(core)) : NULL;
  uint8_t *mask = b ? run_at(core, 0, count / 8) : NULL;
  if (mask)
    asc_lanes_compare(core->instruction->dtype, core->instruction->choices[0], mask, a, b,
                      core->instruction->op == ASC_INS_COMPARE, count);
  return mask;
}

static bool choose(AscCore *core, int64_t count) {
  int64_t bytes = count * size_of(core);
  const uint8_t *mask = run_at(core, 3, asc_ceil_div(count, 8));
  const void *a = mask ? run_at(core, 1, bytes) : NULL, *b = a ? second_source(core, bytes) : NULL;
  void *to = b ? run_at(core, 0, bytes) : NULL;
  if (to) asc_lanes_select(size_of(core), to, mask, a, b, core->instruction->op == ASC_INS_SELECT, count);
  return to;
}

static bool convert(AscCore *core, int64_t count) {
  const AscInstruction *instruction = core->instruction;
  bool is_copy = instruction->op == ASC_INS_DATA_COPY;
  if (is_copy) count -= count % (ASC_BLOCK_BYTES / size_of(core)); // The chip drops what is less than a block.
  const void *from = run_at(core, 1, count * size_of(core));
  void *to = from ? run_at(core, 0, count * asc_dtype_bytes(instruction->result_dtype)) : NULL;
  if (to && is_copy) memmove(to, from, (size_t)(count * size_of(core)));
  else if (to) asc_lanes_cast(instruction->result_dtype, instruction->dtype, instruction->choices[0], to, from, count);
  return to;
}

static bool generate(AscCore *core, int64_t count) {
  void *to = run_at(core, 0, count * size_of(core));
  if (to && core->instruction->op == ASC_INS_DUPLICATE)
    asc_lanes_fill(size_of(core), to, asc_core_operand(core, 1), count);
  else if (to)
    for (int64_t i = 0, first = asc_core_number(core, 1); i < count; i++) ((int32_t *)to)[i] = (int32_t)(first + i);
  return to;
}

bool asc_core_vector(AscCore *core) {
  AscOp op = (AscOp)core->instruction->op;
  if (asc_is_vector_family(op) || op == ASC_INS_COPY)
    return core->instruction->operand_count <= MAX_TENSORS + 1 ? count_form(core) : repeat_form(core);
  if (op == ASC_INS_REPEAT_SUM || op == ASC_INS_REPEAT_MAX || op == ASC_INS_REPEAT_MIN) return reduce_repeats(core);
  if (op == ASC_INS_SORT || op == ASC_INS_MERGE) return asc_core_sort(core);
  int64_t count;
  if (!read_count(core, &count)) return false;
  switch (op) {
  case ASC_INS_BRCB: return spread_to_blocks(core, count);
  case ASC_INS_GATHER: return gather(core, count);
  case ASC_INS_COMPARE:
  case ASC_INS_COMPARE_SCALAR: return compare(core, count);
  case ASC_INS_SELECT:
  case ASC_INS_SELECT_SCALAR: return choose(core, count);
  case ASC_INS_CAST:
  case ASC_INS_DATA_COPY: return convert(core, count);
  default: return generate(core, count);
  }
}
