// DataCopyPad between global memory and the Unified Buffer, the copy to L1, and the scalar unit's loads and stores.
#include "sim/core.h"
#include "support/integers.h"

#include <string.h>

enum { MAX_BURST_BYTES = (1 << 21) - 1, MAX_LOCAL_GAP = (1 << 16) - 1 };
#define MAX_INDEX (INT64_C(1) << 48) // More than any memory, and far from overflowing a sum.

typedef struct {
  AscSpan global, local;
  int64_t padding; // Bytes after each burst, in the Unified Buffer, that a load fills.
} Bursts;

static bool read_bursts(AscCore *core, int first, bool is_load, Bursts *out) {
  int64_t count = asc_core_number(core, first), bytes = asc_core_number(core, first + 1);
  int64_t global_gap = asc_core_number(core, first + (is_load ? 2 : 3)),
          local_gap = asc_core_number(core, first + (is_load ? 3 : 2));
  int64_t right = is_load ? asc_core_number(core, first + 4) : 0, size = asc_dtype_bytes(core->instruction->dtype);
  bool has_wide_gaps = core->program->platform->arch->id == ASC_ARCH_C310;
  if (!asc_core_expect_range(core, "number of bursts", count, 0, ASC_MAX_BURSTS) ||
      !asc_core_expect_range(core, "burst length", bytes, 0, MAX_BURST_BYTES) ||
      !asc_core_expect_range(core, "right padding", right, 0, ASC_BLOCK_BYTES / size))
    return false;
  if (count <= 1) global_gap = local_gap = 0;
  if (!asc_core_expect_range(core, "gap between rows in global memory", global_gap,
                             has_wide_gaps && is_load ? -bytes : 0,
                             has_wide_gaps ? (INT64_C(1) << 40) - 1 : UINT32_MAX) ||
      !asc_core_expect_range(core, "gap between rows in the Unified Buffer", local_gap, 0, MAX_LOCAL_GAP))
    return false;
  int64_t blocks = asc_round_up(bytes + right * size, ASC_BLOCK_BYTES);
  *out = (Bursts){{0, bytes, bytes + global_gap, count},
                  {0, is_load ? blocks : bytes, blocks + local_gap * ASC_BLOCK_BYTES, count},
                  blocks - bytes};
  return true;
}

static bool copy_in(AscCore *core) {
  Bursts bursts;
  if (!read_bursts(core, 3, true, &bursts) || !asc_core_global(core, 1, bursts.global, false)) return false;
  uint8_t *to = asc_core_local(core, 0, bursts.local, true, ASC_BLOCK_BYTES);
  int64_t bytes = bursts.global.bytes, size = asc_dtype_bytes(core->instruction->dtype);
  for (int64_t i = 0; to && bytes && i < bursts.local.count; i++) {
    uint8_t *row = to + i * bursts.local.stride;
    asc_core_read(core, 1, i * bursts.global.stride, row, bytes);
    // With no padding asked for, the rest of the block repeats the burst's first element.
    const uint8_t *filler = asc_core_number(core, 7) ? (const uint8_t *)asc_core_operand(core, 2) : row;
    for (int64_t at = 0; at < bursts.padding; at++) row[bytes + at] = filler[at & (size - 1)];
  }
  return to;
}

static bool copy_out(AscCore *core) {
  Bursts bursts;
  if (!read_bursts(core, 2, false, &bursts) || !asc_core_global(core, 0, bursts.global, true)) return false;
  const uint8_t *from = asc_core_local(core, 1, bursts.local, false, ASC_BLOCK_BYTES);
  for (int64_t i = 0; from && bursts.global.bytes && i < bursts.local.count; i++)
    asc_core_write(core, 0, i * bursts.global.stride, from + i * bursts.local.stride, bursts.global.bytes);
  return from;
}

static bool scalar_access(AscCore *core) {
  const AscInstruction *instruction = core->instruction;
  int64_t size = asc_dtype_bytes(instruction->dtype),
          at = asc_clamp(asc_core_number(core, 1), -MAX_INDEX, MAX_INDEX) * size, value = 0;
  if (instruction->op == ASC_INS_GET_GLOBAL) {
    if (!asc_core_global(core, 0, (AscSpan){at, size, 0, 1}, false)) return false;
    asc_core_read(core, 0, at, &value, size);
  } else {
    bool writes = instruction->op == ASC_INS_SET_VALUE;
    uint8_t *tensor = asc_core_local(core, 0, (AscSpan){at, size, 0, 1}, writes, size);
    if (!tensor) return false;
    if (writes) return memcpy(tensor + at, asc_core_operand(core, 2), (size_t)size);
    memcpy(&value, tensor + at, (size_t)size);
  }
  core->registers[instruction->result].i = asc_sign_extend(value, (int)size * 8);
  return true;
}

static bool copy_to_l1(AscCore *core) {
  int64_t count = asc_core_number(core, 2), blocks = asc_core_number(core, 3), from_gap = asc_core_number(core, 4),
          to_gap = asc_core_number(core, 5);
  if (!asc_core_expect_range(core, "number of bursts", count, 0, ASC_MAX_BURSTS) ||
      !asc_core_expect_range(core, "burst length", blocks, 0, UINT16_MAX) ||
      !asc_core_expect_range(core, "source gap", from_gap, 0, MAX_LOCAL_GAP) ||
      !asc_core_expect_range(core, "destination gap", to_gap, 0, MAX_LOCAL_GAP))
    return false;
  AscSpan source = {0, blocks * ASC_BLOCK_BYTES, (blocks + from_gap) * ASC_BLOCK_BYTES, count}, target = source;
  target.stride = (blocks + to_gap) * ASC_BLOCK_BYTES;
  const uint8_t *from = asc_core_local(core, 1, source, false, ASC_BLOCK_BYTES);
  uint8_t *to = from ? asc_core_local(core, 0, target, true, ASC_BLOCK_BYTES) : NULL;
  for (int64_t i = 0; to && blocks && i < count; i++)
    memcpy(to + i * target.stride, from + i * source.stride, (size_t)source.bytes);
  return to;
}

bool asc_core_transfer(AscCore *core) {
  switch (core->instruction->op) {
  case ASC_INS_COPY_IN: return copy_in(core);
  case ASC_INS_COPY_OUT: return copy_out(core);
  case ASC_INS_COPY_TO_L1: return copy_to_l1(core);
  case ASC_INS_INVALIDATE: return true; // The scalar unit's cache is not modelled.
  default: return scalar_access(core);
  }
}
