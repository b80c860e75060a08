// The checks that every instruction makes of its operands.
#include "sim/core.h"

#include <inttypes.h>

const char *asc_core_instruction_name(const AscCore *core) { return asc_op_short_name((AscOp)core->instruction->op); }

bool asc_core_expect_range(AscCore *core, const char *what, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return true;
  asc_finding(core->block, ASC_ERROR, "overflow", core->instruction->site,
              "the chip would keep only its low bits; check the offsets and extents that lead to it",
              "the %s of `%s` is %" PRId64 ", outside %" PRId64 " to %" PRId64, what, asc_core_instruction_name(core),
              value, low, high);
  return false;
}

uint8_t *asc_core_local(AscCore *core, int operand, AscSpan span, bool writes, int64_t alignment) {
  AscTensorRef tensor = asc_core_operand(core, operand)->tensor;
  if (span.bytes == 0 || span.count == 0) return core->ub;
  if (tensor.offset & (alignment - 1)) {
    asc_finding(
        core->block, ASC_ERROR, "misaligned", core->instruction->site, "start the tensor at a multiple of 32 bytes",
        "operand %d of `%s` starts at byte %" PRId64 " of the Unified Buffer, which is not a multiple of %" PRId64,
        operand, asc_core_instruction_name(core), tensor.offset, alignment);
    return NULL;
  }
  bool starts_inside = tensor.offset >= tensor.begin && tensor.offset <= tensor.end;
  if (!starts_inside || span.first < 0 || asc_span_end(span) > tensor.end - tensor.offset) {
    asc_finding(core->block, ASC_ERROR, "out-of-bounds", core->instruction->site,
                "check the count, the strides and the offset against the tensor's size",
                "`%s` %s %" PRId64 " bytes from byte %" PRId64
                " of the Unified Buffer, but its tensor lies from %" PRId32 " to %" PRId32,
                asc_core_instruction_name(core), writes ? "writes" : "reads", asc_span_end(span), tensor.offset,
                tensor.begin, tensor.end);
    return NULL;
  }
  span.first += tensor.offset;
  if (span.stride <= span.bytes) span = (AscSpan){span.first, asc_span_end(span) - span.first, 0, 1};
  return asc_hazards_access(core, ASC_MEMORY_UB, span, writes) ? core->ub + tensor.offset : NULL;
}
