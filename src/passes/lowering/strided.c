// One repeat covers 256 bytes, so an operation over rows either repeats down the rows, once for each strip of
// 256 bytes, or along a row, once for each row. We take whichever needs fewer instructions.
#include "passes/liveness.h"
#include "passes/lowering/lowering.h"

enum { MAX_OPERANDS = 3 };

typedef struct {
  AscOp instruction;
  const AscRows *operands;
  int operand_count;
  int64_t step;
} Work;

// A series of like instructions: each covers `repeats` times `lanes`, starting at column `first_col`.
typedef struct {
  int64_t first_col, instructions, lanes, repeats;
  bool repeats_down_rows;
} Series;

bool asc_has_repeat_form(const AscLowering *g, AscOp instruction, AscDType dtype) {
  return (asc_dtype_bits(dtype) == 16 || asc_dtype_bits(dtype) == 32) && asc_chip_has(g->arch, instruction, dtype);
}

static void emit_series(AscLowering *g, const Work *work, Series series) {
  if (!series.instructions || !series.lanes || !series.repeats) return;
  AscDType dtype = work->operands[0].vec.dtype;
  int n = work->operand_count;
  AscScope loop = {0};
  if (series.instructions > 1) {
    loop = asc_begin_count(g, series.instructions);
    asc_set_int_attribute(loop.op, ASC_STEP_ATTRIBUTE, work->step);
  }
  for (int64_t done = 0; done < series.repeats; done += ASC_MAX_REPEATS) {
    MlirValue values[3 * MAX_OPERANDS + 2];
    for (int i = 0; i < n; i++) {
      const AscRows *rows = &work->operands[i];
      int64_t strip_stride = rows->is_one_block ? 0 : asc_repeat_lanes(dtype);
      int64_t per_repeat = series.repeats_down_rows ? rows->row_stride : strip_stride;
      int64_t per_instruction = series.repeats_down_rows ? strip_stride : rows->row_stride;
      MlirValue first = asc_index(g, rows->first + (rows->is_one_block ? 0 : series.first_col) + done * per_repeat);
      if (loop.op.ptr)
        first = asc_build_arith(&g->b, ASC_OP_ADDI, asc_index_op(g, ASC_OP_MULI, loop.index, per_instruction), first);
      values[i] = asc_vec_at(g, rows->vec, first).value;
      values[n + 2 + i] = asc_index(g, !rows->is_one_block);
      values[2 * n + 2 + i] = asc_index(g, per_repeat / asc_block_lanes(dtype));
    }
    values[n] = asc_index(g, series.lanes);
    values[n + 1] = asc_index(g, asc_min(series.repeats - done, ASC_MAX_REPEATS));
    asc_set_int_attribute(asc_build_statement(&g->b, work->instruction, (AscValues){values, 3 * n + 2}),
                          ASC_STEP_ATTRIBUTE, work->step);
  }
  if (loop.op.ptr) asc_end_scope(&g->b, loop);
}

void asc_over_rows(AscLowering *g, AscOp instruction, const AscRows *operands, int64_t rows, int64_t cols) {
  Work work = {instruction, operands, instruction == ASC_INS_COPY ? 2 : 3, g->next_step++};
  AscDType dtype = operands[0].vec.dtype;
  int64_t lanes = asc_repeat_lanes(dtype), strips = cols / lanes, tail = cols % lanes;
  bool can_go_down = rows > 1;
  for (int i = 0; i < work.operand_count; i++)
    can_go_down &= operands[i].row_stride <= ASC_MAX_REPEAT_STRIDE * asc_block_lanes(dtype);

  if (can_go_down && strips * asc_ceil_div(rows, ASC_MAX_REPEATS) < rows)
    emit_series(g, &work, (Series){0, strips, lanes, rows, true});
  else emit_series(g, &work, (Series){0, rows, lanes, strips, false});
  if (can_go_down) emit_series(g, &work, (Series){strips * lanes, 1, tail, rows, true});
  else emit_series(g, &work, (Series){strips * lanes, rows, tail, 1, false});
}

AscRows asc_rows_of_splat(AscLowering *g, AscVec splat) {
  int64_t count = g->count;
  g->count = asc_block_lanes(splat.dtype);
  AscRows rows = {.vec = asc_vec_stored(g, splat), .is_one_block = true};
  g->count = count;
  return rows;
}

AscRows asc_rows_of_column(AscLowering *g, AscVec column, int64_t rows) {
  enum { ROWS_PER_REPEAT = 8, MOST_REPEATS = 254 }; // An even number keeps 16-bit sources aligned.
  int64_t count = g->count, block = asc_block_lanes(column.dtype), repeats = asc_ceil_div(rows, ROWS_PER_REPEAT);
  g->count = repeats * ROWS_PER_REPEAT * block;
  AscVec blocks = asc_vec_new(g, column.dtype);
  g->count = count;
  for (int64_t done = 0; done < repeats; done += MOST_REPEATS) {
    MlirValue to = asc_vec_at(g, blocks, asc_index(g, done * ROWS_PER_REPEAT * block)).value;
    MlirValue from = asc_vec_at(g, column, asc_index(g, done * ROWS_PER_REPEAT)).value;
    asc_build_statement(&g->b, ASC_INS_BRCB, ASC_VALUES(to, from, asc_index(g, asc_min(repeats - done, MOST_REPEATS))));
  }
  return (AscRows){blocks, 0, rows > 1 ? block : 0, true};
}
