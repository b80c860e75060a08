// A row is sorted in runs of 32, which are then merged four at a time. Both instructions keep equal keys in
// order, and work on records of two lanes: a key and its index.
#include "passes/lowering/lowering.h"

#include <math.h>

enum { RECORD_LANES = 2, MERGED_LISTS = 4 };

static AscVec record_at(AscLowering *g, AscVec records, MlirValue first, int64_t more) {
  return asc_vec_at(g, records, asc_index_op(g, ASC_OP_MULI, asc_index_op(g, ASC_OP_ADDI, first, more), RECORD_LANES));
}

typedef struct {
  AscVec from, to;
  int64_t run;
} Round;

static void merge_runs(AscLowering *g, MlirValue first, void *context) {
  const Round *round = context;
  int64_t lists = asc_ceil_div(g->count, round->run);
  MlirValue operands[2 + 2 * MERGED_LISTS] = {record_at(g, round->to, first, 0).value};
  if (lists == 1) {
    asc_build_statement(
        &g->b, ASC_INS_DATA_COPY,
        ASC_VALUES(operands[0], record_at(g, round->from, first, 0).value, asc_index(g, g->count * RECORD_LANES)));
    return;
  }
  for (int64_t i = 0; i < MERGED_LISTS; i++) {
    operands[1 + i] = record_at(g, round->from, first, i < lists ? i * round->run : 0).value;
    operands[1 + MERGED_LISTS + i] = asc_index(g, asc_clamp(g->count - i * round->run, 0, round->run));
  }
  operands[1 + 2 * MERGED_LISTS] = asc_index(g, (1 << lists) - 1);
  asc_build_statement(&g->b, ASC_INS_MERGE, (AscValues){operands, ASC_COUNT_OF(operands)});
}

static AscVec sort_row(AscLowering *g, AscVec row, int64_t length) {
  int64_t padded = g->count = asc_round_up(length, ASC_SORT_LANES);
  // The padding has the lowest key and the highest indices, so it stays last.
  AscVec keys = padded > length ? asc_vec_stored(g, asc_vec_number(g, ASC_F32, -INFINITY)) : asc_vec_new(g, ASC_F32);
  // Adding zero makes the two zeros one.
  asc_build_statement(&g->b, ASC_INS_ADDS,
                      ASC_VALUES(keys.value, row.value, asc_vec_number(g, ASC_F32, 0).value, asc_index(g, length)));
  AscVec indices = asc_vec_as(g, asc_vec_count_from(g, asc_index(g, 0)), ASC_U32);
  Round round = {asc_vec_in(g, ASC_UB, ASC_F32, padded * RECORD_LANES), .run = ASC_SORT_LANES};
  for (int64_t done = 0; done < padded; done += (int64_t)ASC_MAX_REPEATS * ASC_SORT_LANES) {
    MlirValue first = asc_index(g, done),
              repeats = asc_index(g, asc_min((padded - done) / ASC_SORT_LANES, ASC_MAX_REPEATS));
    asc_build_statement(&g->b, ASC_INS_SORT,
                        ASC_VALUES(record_at(g, round.from, first, 0).value, asc_vec_at(g, keys, first).value,
                                   asc_vec_at(g, indices, first).value, repeats));
  }
  for (; round.run < padded; round.run *= MERGED_LISTS, round.from = round.to) {
    round.to = asc_vec_in(g, ASC_UB, ASC_F32, padded * RECORD_LANES);
    asc_in_chunks(g, round.run * MERGED_LISTS, merge_runs, &round);
  }
  return round.from;
}

AscVec asc_lower_order(AscLowering *g, MlirOperation op) {
  AscLayout layout = asc_layout_of(g, asc_shape_of(asc_result(op, 0)));
  AscVec keys = asc_vec_stored(g, asc_lowered_tile(g, asc_operand(op, 0))), result = asc_vec_new(g, ASC_I32);
  AscScope loop = asc_begin_count(g, layout.rows);
  MlirValue start = asc_index_op(g, ASC_OP_MULI, loop.index, layout.pitch);
  AscVec records = asc_vec_as(g, sort_row(g, asc_vec_at(g, keys, start), layout.cols), ASC_I32);
  asc_run_gather(g, (AscGather){.from = records,
                                .to = asc_vec_at(g, result, start),
                                .from_layout = {1, layout.cols * RECORD_LANES},
                                .to_layout = {1, layout.cols, layout.cols},
                                .shape = {1, {layout.cols}},
                                .strides = {RECORD_LANES},
                                .base = asc_build_int(&g->b, ASC_I32, 1)});
  asc_end_scope(&g->b, loop);
  return result;
}
