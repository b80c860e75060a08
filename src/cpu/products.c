// A matrix product, a piece of K at a time: the right operand is packed into groups of 16 columns, and the left is
// widened to float32 unless it can be read where it lies.
#include "cpu/views.h"
#include "support/gemm.h"
#include "support/integers.h"

#include <string.h>

enum { DEPTH = 256, GROUP = ASC_GEMM_GROUP };
_Static_assert(DEPTH - ASC_GEMM_EXACT_DEPTH <= 0, "a piece of an int8 product must be exact");

typedef struct {
  float *left, *right, *sums, *lines;
} Scratch;

// In floats, from the start of the scratch memory, where the left operand lies.
typedef struct {
  int64_t right, sums, lines, end;
} Offsets;

static Offsets offsets_for(int64_t m, int64_t n, int64_t k) {
  int64_t depth = asc_round_up(asc_min(k, DEPTH), GROUP), cols = asc_round_up(n, GROUP);
  int64_t right = m * depth, sums = right + depth * cols, lines = sums + m * cols;
  return (Offsets){right, sums, lines, lines + asc_max(GROUP * asc_max(depth, m), cols)};
}

int64_t asc_cpu_product_scratch(int64_t m, int64_t n, int64_t k) {
  return offsets_for(m, n, k).end * (int64_t)sizeof(float);
}

// `count` elements along the contiguous axis `along`, from `first` on, at index `line` of the other axis.
static void widen_line(const AscCpuCall *call, const AscCpuView *view, int along, int64_t line, int64_t first,
                       int64_t count, float *to) {
  struct AscCpuAxis inner = view->axes[along], outer = view->axes[!along];
  int64_t low = asc_clamp(inner.low - first, 0, count),
          high = line >= outer.low && line < outer.high ? asc_clamp(inner.high - first, low, count) : low;
  if (high - low < count) memset(to, 0, (size_t)count * sizeof(float));
  if (high > low)
    asc_gemm_widen((AscDType)view->dtype, (int)call->fraction_bits, to + low,
                   view->data + (line * outer.stride + first + low) * asc_dtype_bytes((AscDType)view->dtype),
                   high - low);
}

static bool has_contiguous_rows(const AscCpuView *view) {
  return view->axes[1].stride == 1 && (view->axes[1].extent > 1 || view->axes[0].stride != 1);
}

static bool is_plain_float(const AscCpuCall *call, const AscCpuView *view) {
  bool is_plain = view->dtype == ASC_F32 && !call->fraction_bits && view->axes[1].stride == 1 &&
                  (uintptr_t)view->data % sizeof(float) == 0;
  for (int axis = 0; axis < 2; axis++)
    is_plain &= view->axes[axis].low == 0 && view->axes[axis].high == view->axes[axis].extent;
  return is_plain;
}

static void prepare_left(const AscCpuCall *call, const Scratch *scratch, int64_t first, AscGemm *gemm) {
  const AscCpuView *view = &call->operands[0];
  if (is_plain_float(call, view)) {
    gemm->left = (const float *)view->data + first;
    gemm->left_step = view->axes[0].stride;
    return;
  }
  int64_t rows = gemm->rows, depth = gemm->depth, step = gemm->left_step = asc_round_up(depth, GROUP);
  gemm->left = scratch->left;
  for (int64_t row = 0; has_contiguous_rows(view) && row < rows; row++)
    widen_line(call, view, 1, row, first, depth, scratch->left + row * step);
  for (int64_t start = 0; !has_contiguous_rows(view) && start < depth; start += GROUP) {
    for (int64_t k = 0; k < GROUP; k++)
      widen_line(call, view, 0, first + start + k, 0, rows, scratch->lines + k * rows);
    for (int64_t row = 0; row < rows; row++)
      for (int64_t k = 0; k < GROUP; k++) scratch->left[row * step + start + k] = scratch->lines[k * rows + row];
  }
}

static void pack_right(const AscCpuCall *call, const Scratch *scratch, int64_t first, int64_t depth, int64_t groups) {
  const AscCpuView *view = &call->operands[1];
  bool is_ready = is_plain_float(call, view) && view->axes[1].extent % GROUP == 0;
  for (int64_t k = 0; has_contiguous_rows(view) && k < depth; k++) {
    const float *line = is_ready ? (const float *)view->data + (first + k) * view->axes[0].stride : scratch->lines;
    if (!is_ready) widen_line(call, view, 1, first + k, 0, groups * GROUP, scratch->lines);
    for (int64_t group = 0; group < groups; group++)
      memcpy(scratch->right + (group * depth + k) * GROUP, line + group * GROUP, GROUP * sizeof(float));
  }
  for (int64_t group = 0; !has_contiguous_rows(view) && group < groups; group++) {
    for (int64_t col = 0; col < GROUP; col++)
      widen_line(call, view, 0, group * GROUP + col, first, depth, scratch->lines + col * depth);
    asc_gemm_transpose(scratch->right + group * depth * GROUP, scratch->lines, depth, depth);
  }
}

static void copy_rows(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t rows, int64_t cols) {
  for (int64_t row = 0; row < rows; row++)
    memcpy((float *)to + row * to_step, (const char *)from + row * from_step * 4, (size_t)cols * sizeof(float));
}

void asc_cpu_multiply(const AscCpuCall *call, float *memory) {
  int64_t m = call->result.axes[0].extent, n = call->result.axes[1].extent, k = call->operands[0].axes[1].extent,
          cols = asc_round_up(n, GROUP);
  Offsets at = offsets_for(m, n, k);
  Scratch scratch = {.right = memory + at.right, .sums = memory + at.sums, .lines = memory + at.lines};
  scratch.left = memory;
  bool is_integer = call->result.dtype == ASC_I32, is_direct = !is_integer && cols == n;
  char *result = call->result.data;
  const char *addend = call->operands[2].data;
  AscGemm gemm = {.to = is_direct ? (float *)result : scratch.sums,
                  .row_step = cols,
                  .group_step = GROUP,
                  .right = scratch.right,
                  .rows = m,
                  .groups = cols / GROUP,
                  .vector_bits = (int)call->vector_bits};
  if (is_integer) {
    memset(result, 0, (size_t)(m * n) * sizeof(int32_t));
    if (addend) copy_rows(result, n, addend, n, m, n);
  } else if (addend && is_direct && (uintptr_t)addend % sizeof(float) == 0) {
    gemm.from = (const float *)addend;
  } else if (addend) {
    memset(gemm.to, 0, (size_t)(m * cols) * sizeof(float));
    copy_rows(gemm.to, cols, addend, n, m, n);
    gemm.from = gemm.to;
  }

  for (int64_t first = 0; first < k; first += DEPTH) {
    gemm.depth = asc_min(DEPTH, k - first);
    prepare_left(call, &scratch, first, &gemm);
    pack_right(call, &scratch, first, gemm.depth, gemm.groups);
    asc_gemm(&gemm);
    if (!is_integer) gemm.from = gemm.to;
    for (int64_t row = 0; is_integer && row < m; row++)
      for (int64_t col = 0; col < n; col++)
        ((uint32_t *)result)[row * n + col] += (uint32_t)(int32_t)scratch.sums[row * cols + col];
  }
  if (!is_integer && !is_direct) copy_rows(result, n, scratch.sums, cols, m, n);
}
