// Fixpipe: from L0C to global memory, L1 or a Unified Buffer, with ReLU and rounding on the way.
#include "sim/core.h"
#include "sim/lanes.h"
#include "support/integers.h"

#include <string.h>

enum { GROUP = 16, GROUP_BYTES = GROUP * 4, MOST_ROWS = 8192 };
enum { COLS = 2, ROWS, FROM_STRIDE, TO_STRIDE, HAS_RELU, VECTOR_CORE };

// A row of the result, in the destination's dtype.
static const uint8_t *convert_row(const AscCore *core, const uint8_t *from, int64_t cols) {
  const AscInstruction *instruction = core->instruction;
  float *row = core->scratch->left;
  for (int64_t col = 0; col < cols; col += GROUP)
    memcpy(row + col, from + col / GROUP * asc_core_number(core, FROM_STRIDE) * GROUP_BYTES, GROUP_BYTES);
  if (asc_core_number(core, HAS_RELU)) asc_lane_function(ASC_INS_RELU)(instruction->dtype, row, row, row, cols);
  if (instruction->result_dtype == instruction->dtype) return (const uint8_t *)row;
  asc_lanes_cast(instruction->result_dtype, instruction->dtype, ASC_ROUND_RINT, core->scratch->right, row, cols);
  return (const uint8_t *)core->scratch->right;
}

bool asc_core_fixpipe(AscCore *core) {
  AscOp op = (AscOp)core->instruction->op;
  int64_t cols = asc_core_number(core, COLS), rows = asc_core_number(core, ROWS),
          stride = asc_core_number(core, TO_STRIDE);
  int64_t vector_core = op == ASC_INS_FIXPIPE_UB ? asc_core_number(core, VECTOR_CORE) : 0,
          size = asc_dtype_bytes(core->instruction->result_dtype);
  if (!asc_core_expect_range(core, "number of columns", cols, 0, ASC_MAX_MATRIX_SIDE) ||
      !asc_core_expect_range(core, "number of rows", rows, 0, MOST_ROWS) ||
      !asc_core_expect_range(core, "source stride", asc_core_number(core, FROM_STRIDE), 0, UINT16_MAX) ||
      !asc_core_expect_range(core, "destination stride", stride, 0, UINT32_MAX) ||
      (op == ASC_INS_FIXPIPE_UB &&
       !asc_core_expect_range(core, "vector core", vector_core, 0, core->program->cores.vectors - 1)))
    return false;
  int64_t groups = asc_ceil_div(cols, GROUP);
  const uint8_t *from = asc_core_local(
      core, 1, (AscSpan){0, rows * GROUP_BYTES, asc_core_number(core, FROM_STRIDE) * GROUP_BYTES, groups}, false,
      GROUP_BYTES);
  AscSpan span = {0, cols * size, stride * size, rows};
  if (op == ASC_INS_FIXPIPE_L1)
    span = (AscSpan){0, rows * GROUP * size,
                     stride * (core->program->platform->arch->id == ASC_ARCH_C220 ? ASC_BLOCK_BYTES : size), groups};
  uint8_t *to =
      from && op != ASC_INS_FIXPIPE
          ? asc_core_local_of(core, vector_core ? ASC_SECOND_VECTOR : ASC_FIRST_VECTOR, 0, span, true, ASC_BLOCK_BYTES)
          : NULL;
  if (op == ASC_INS_FIXPIPE ? !from || !asc_core_global(core, 0, span, true) : !to) return false;
  for (int64_t i = 0; cols && i < rows; i++) {
    const uint8_t *row = convert_row(core, from + i * GROUP_BYTES, op == ASC_INS_FIXPIPE_L1 ? groups * GROUP : cols);
    if (!to) asc_core_write(core, 0, i * span.stride, row, span.bytes);
    else if (op == ASC_INS_FIXPIPE_UB) memcpy(to + i * span.stride, row, (size_t)span.bytes);
    else
      for (int64_t group = 0; group < groups; group++)
        memcpy(to + group * span.stride + i * GROUP * size, row + group * GROUP * size, (size_t)(GROUP * size));
  }
  return true;
}
