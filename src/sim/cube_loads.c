// From global memory into fractals in L1, and from there to L0A, L0B and the bias table.
#include "sim/core.h"
#include "sim/lanes.h"
#include "support/integers.h"

#include <string.h>

enum { MOST_ND_ROWS = 16384, MOST_CLEARED_BLOCKS = 32767 };

static int64_t size_of(const AscCore *core) { return asc_dtype_bytes(core->instruction->dtype); }

// Reads the operands from 2 on, each of which is at most its limit.
static bool read_numbers(AscCore *core, const char *const *names, const int64_t *limits, int64_t *out_numbers) {
  for (int i = 0; names[i]; i++) {
    out_numbers[i] = asc_core_number(core, 2 + i);
    if (!asc_core_expect_range(core, names[i], out_numbers[i], 0, limits[i])) return false;
  }
  return true;
}

static bool nd_to_nz(AscCore *core) {
  enum { ROWS, COLS, ROW_STRIDE, COLUMN_STRIDE, COUNT };
  int64_t n[COUNT], longest = core->program->platform->arch->id == ASC_ARCH_C220 ? UINT16_MAX : INT64_C(1) << 40;
  if (!read_numbers(core, (const char *[]){"number of rows", "row length", "source stride", "destination stride", NULL},
                    (int64_t[]){MOST_ND_ROWS, UINT16_MAX, longest, MOST_ND_ROWS}, n))
    return false;
  int64_t bytes = n[COLS] * size_of(core), blocks = asc_ceil_div(bytes, ASC_BLOCK_BYTES),
          step = n[COLUMN_STRIDE] * ASC_BLOCK_BYTES;
  if (!asc_core_global(core, 1, (AscSpan){0, bytes, n[ROW_STRIDE] * size_of(core), n[ROWS]}, false)) return false;
  uint8_t *to = asc_core_local(core, 0, (AscSpan){0, n[ROWS] * ASC_BLOCK_BYTES, step, blocks}, true, ASC_BLOCK_BYTES),
          *row = (uint8_t *)core->scratch->unpacked;
  memset(row + bytes, 0, (size_t)(blocks * ASC_BLOCK_BYTES - bytes));
  for (int64_t i = 0; to && bytes && i < n[ROWS]; i++) {
    asc_core_read(core, 1, i * n[ROW_STRIDE] * size_of(core), row, bytes);
    for (int64_t block = 0; block < blocks; block++)
      memcpy(to + block * step + i * ASC_BLOCK_BYTES, row + block * ASC_BLOCK_BYTES, ASC_BLOCK_BYTES);
  }
  return to;
}

static bool clear_l1(AscCore *core) {
  int64_t blocks = asc_core_number(core, 1);
  uint8_t *to = asc_core_expect_range(core, "number of blocks", blocks, 0, MOST_CLEARED_BLOCKS)
                    ? asc_core_local(core, 0, asc_run_of(blocks * ASC_BLOCK_BYTES), true, ASC_BLOCK_BYTES)
                    : NULL;
  return to && memset(to, 0, (size_t)blocks * ASC_BLOCK_BYTES);
}

// A square is one fractal of 16-bit elements, two of 32-bit elements side by side, or two of bytes one below the
// other. The steps lead from its first fractal to its second.
static void transpose_square(int64_t size, uint8_t *restrict to, int64_t to_step, const uint8_t *restrict from,
                             int64_t from_step) {
  if (size == 2) {
    for (int row = 0; row < 16; row++)
      for (int col = 0; col < 16; col++) ((uint16_t *)to)[row * 16 + col] = ((const uint16_t *)from)[col * 16 + row];
  } else if (size == 4) {
    for (int row = 0; row < 16; row++)
      for (int col = 0; col < 16; col++)
        ((uint32_t *)(to + col / 8 * to_step))[row * 8 + col % 8] =
            ((const uint32_t *)(from + row / 8 * from_step))[col * 8 + row % 8];
  } else {
    for (int row = 0; row < 32; row++)
      for (int col = 0; col < 32; col++)
        to[row / 16 * to_step + (int64_t)(row % 16) * 32 + col] =
            from[col / 16 * from_step + (int64_t)(col % 16) * 32 + row];
  }
}

// `count` runs of fractals, `stride` apart, from fractal `first` on.
static uint8_t *fractals(AscCore *core, int operand, int64_t first, int64_t run, int64_t stride, int64_t count) {
  AscSpan span = {first * ASC_FRACTAL_BYTES, run * ASC_FRACTAL_BYTES, stride * ASC_FRACTAL_BYTES, count};
  return asc_core_local(core, operand, span, operand == 0, operand == 0 ? ASC_FRACTAL_BYTES : ASC_BLOCK_BYTES);
}

static bool load_repeats(AscCore *core) {
  enum { REPEATS, FROM_STRIDE, TO_GAP, LAST, COUNT };
  bool moves_squares = core->instruction->op == ASC_INS_LOAD_SQUARES;
  int64_t n[COUNT], run = moves_squares ? 2 : 1;
  if (!read_numbers(
          core,
          (const char *[]){"repeat count", "source stride", "destination gap",
                           moves_squares ? "gap between fractals" : "flag to transpose, which is for 16-bit elements,",
                           NULL},
          (int64_t[]){ASC_MAX_REPEATS, UINT16_MAX, UINT16_MAX, moves_squares ? UINT16_MAX : size_of(core) == 2}, n))
    return false;
  const uint8_t *from = fractals(core, 1, 0, run, run * n[FROM_STRIDE], n[REPEATS]);
  uint8_t *to = from ? fractals(core, 0, 0, 1, 1 + n[TO_GAP], n[REPEATS]) : NULL;
  if (to && moves_squares && !fractals(core, 0, 1 + n[LAST], 1, 1 + n[TO_GAP], n[REPEATS])) return false;
  for (int64_t i = 0; to && i < n[REPEATS]; i++) {
    uint8_t *target = to + i * (1 + n[TO_GAP]) * ASC_FRACTAL_BYTES;
    const uint8_t *source = from + i * run * n[FROM_STRIDE] * ASC_FRACTAL_BYTES;
    if (moves_squares || n[LAST])
      transpose_square(size_of(core), target, (1 + n[LAST]) * ASC_FRACTAL_BYTES, source, ASC_FRACTAL_BYTES);
    else memcpy(target, source, ASC_FRACTAL_BYTES);
  }
  return to;
}

static bool load_matrix(AscCore *core) {
  enum { ROWS, COLS, FROM_STRIDE, TO_STRIDE, TRANSPOSES, COUNT };
  int64_t n[COUNT], size = size_of(core);
  if (!read_numbers(core,
                    (const char *[]){"number of rows", "number of columns", "source stride", "destination stride",
                                     "flag to transpose", NULL},
                    (int64_t[]){UINT8_MAX, UINT8_MAX, UINT16_MAX, UINT16_MAX, 1}, n))
    return false;
  int64_t tall = n[TRANSPOSES] && size == 1 ? 2 : 1, wide = n[TRANSPOSES] && size == 4 ? 2 : 1, down = n[ROWS] / tall,
          across = n[COLS] / wide;
  if (!asc_core_expect_range(core, "number of fractals outside whole squares", n[ROWS] % tall + n[COLS] % wide, 0, 0))
    return false;
  const uint8_t *from = fractals(core, 1, 0, n[ROWS], n[FROM_STRIDE], n[COLS]);
  uint8_t *to = from ? fractals(core, 0, 0, n[TRANSPOSES] ? across * tall : n[ROWS], n[TO_STRIDE],
                                n[TRANSPOSES] ? down * wide : n[COLS])
                     : NULL;
  int64_t from_step = n[FROM_STRIDE] * ASC_FRACTAL_BYTES, to_step = n[TO_STRIDE] * ASC_FRACTAL_BYTES;
  for (int64_t j = 0; to && j < across; j++) {
    if (!n[TRANSPOSES]) memcpy(to + j * to_step, from + j * from_step, (size_t)n[ROWS] * ASC_FRACTAL_BYTES);
    for (int64_t i = 0; n[TRANSPOSES] && i < down; i++)
      transpose_square(
          size, to + i * wide * to_step + j * tall * ASC_FRACTAL_BYTES, size == 4 ? to_step : ASC_FRACTAL_BYTES,
          from + j * wide * from_step + i * tall * ASC_FRACTAL_BYTES, size == 4 ? from_step : ASC_FRACTAL_BYTES);
  }
  return to;
}

static bool load_bias(AscCore *core) {
  int64_t length = asc_core_number(core, 2),
          unit = core->program->platform->arch->id == ASC_ARCH_C220 ? 2 * ASC_BLOCK_BYTES : ASC_BLOCK_BYTES;
  if (!asc_core_expect_range(core, "length", length, 0, UINT16_MAX)) return false;
  int64_t count = length * unit / size_of(core);
  const uint8_t *from = asc_core_local(core, 1, asc_run_of(length * unit), false, ASC_BLOCK_BYTES);
  uint8_t *to = from ? asc_core_local(core, 0, asc_run_of(count * 4), true, asc_memories[ASC_BT].alignment) : NULL;
  if (to && size_of(core) == 4) memcpy(to, from, (size_t)count * 4);
  else if (to) asc_lanes_cast(ASC_F32, core->instruction->dtype, ASC_ROUND_NONE, to, from, count);
  return to;
}

bool asc_core_load_matrix(AscCore *core) {
  switch (core->instruction->op) {
  case ASC_INS_ND_TO_NZ: return nd_to_nz(core);
  case ASC_INS_CLEAR_L1: return clear_l1(core);
  case ASC_INS_LOAD_MATRIX: return load_matrix(core);
  case ASC_INS_LOAD_BIAS: return load_bias(core);
  default: return load_repeats(core);
  }
}
