#include "cpu/helpers.h"

#include "support/integers.h"

#include <math.h>
#include <string.h>

typedef struct {
  AscBlock *block;
  const AscSite *site;
  const AscCpuWindow *window;
  bool is_load;
} Staging;

static void pad(const AscCpuWindow *window, char *to, int64_t bytes) {
  if (!window->pad) memset(to, 0, (size_t)bytes);
  if (!window->pad || !bytes) return;
  memcpy(to, &window->pad, (size_t)window->element_bytes);
  for (int64_t done = window->element_bytes; done < bytes; done *= 2)
    memcpy(to + done, to, (size_t)asc_min(done, bytes - done));
}

// `bytes` is the size of the part of the tile that the axes from `axis` on span.
static void stage(const Staging *staging, int64_t axis, int64_t start, char *tile, int64_t bytes) {
  const AscCpuWindow *window = staging->window;
  int64_t slice = bytes / window->axes[axis].extent,
          valid = asc_clamp(window->axes[axis].valid, 0, window->axes[axis].extent);
  if (axis + 1 < window->rank) {
    for (int64_t i = 0; i < valid; i++)
      stage(staging, axis + 1, asc_wrapping_add(start, asc_wrapping_mul(i, window->axes[axis].stride)),
            tile + i * slice, slice);
  } else if (valid) {
    int64_t offset = asc_wrapping_mul(start, window->element_bytes);
    if (staging->is_load)
      asc_global_read(staging->block, staging->site, (size_t)window->argument, offset, tile, valid * slice);
    else asc_global_write(staging->block, staging->site, (size_t)window->argument, offset, tile, valid * slice);
  }
  if (staging->is_load) pad(window, tile + valid * slice, bytes - valid * slice);
}

static int32_t stage_tile(Staging staging, void *tile) {
  int64_t bytes = staging.window->element_bytes;
  for (int64_t axis = 0; axis < staging.window->rank; axis++) bytes *= staging.window->axes[axis].extent;
  stage(&staging, 0, staging.window->start, tile, bytes);
  return 0;
}

static int32_t stage_in(AscBlock *block, const AscSite *site, void *window, void *tile) {
  return stage_tile((Staging){block, site, window, true}, tile);
}
static int32_t stage_out(AscBlock *block, const AscSite *site, void *window, void *tile) {
  return stage_tile((Staging){block, site, window, false}, tile);
}

#define UNUSED __attribute__((unused))

static int32_t should_stop(AscBlock *block, UNUSED const AscSite *site, UNUSED void *data, UNUSED void *tile) {
  return asc_block_should_stop(block);
}

static int32_t division_by_zero(AscBlock *block, const AscSite *site, UNUSED void *data, UNUSED void *tile) {
  asc_find_division_by_zero(block, site);
  return 0;
}

static int32_t barrier(AscBlock *block, const AscSite *site, UNUSED void *data, UNUSED void *tile) {
  block->barrier = site;
  return 0;
}

static int32_t reduce_angles(UNUSED AscBlock *block, UNUSED const AscSite *site, void *begin, void *end) {
  for (double *angle = begin; angle != end; angle++)
    if (fabs(*angle) > ASC_LARGE_ANGLE) *angle = atan2(sin(*angle), cos(*angle));
  return 0;
}

static AscBlockState run_block(AscBlock *block) {
  static AscCpuHelper *const helpers[ASC_HELPER_COUNT] = {
      [ASC_HELPER_STAGE_IN] = stage_in,       [ASC_HELPER_STAGE_OUT] = stage_out,
      [ASC_HELPER_SHOULD_STOP] = should_stop, [ASC_HELPER_DIVISION_BY_ZERO] = division_by_zero,
      [ASC_HELPER_BARRIER] = barrier,         [ASC_HELPER_REDUCE_ANGLES] = reduce_angles};
  const AscCpuProgram *program = block->grid->program;
  const AscLaunch *launch = block->grid->launch;
  int32_t state = ((AscCpuEntry *)program->entry)(block, helpers, launch->arguments, block->memory,
                                                  (int32_t)block->index, (int32_t)launch->blocks, block->is_resumed);
#ifdef __x86_64__
  __builtin_ia32_sfence(); // Stores that bypass the cache are not ordered with others.
#endif
  return (AscBlockState)state;
}

void asc_cpu_prepare(const AscCpuProgram *program, AscGrid *grid) {
  grid->run_block = run_block;
  grid->program = program;
  grid->block_bytes = program->needs.block_bytes;
  grid->has_barriers = program->needs.has_barriers;
}
