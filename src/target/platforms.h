// The chips that we compile for.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  ASC_BLOCK_BYTES = 32,   // The unit of alignment and of strides in the Unified Buffer.
  ASC_REPEAT_BYTES = 256, // What a vector instruction covers in one repeat.
  ASC_REPEAT_BLOCKS = ASC_REPEAT_BYTES / ASC_BLOCK_BYTES,
  ASC_MAX_REPEATS = 255,
  ASC_MAX_REPEAT_STRIDE = 255,
  ASC_MAX_BURSTS = 4095,
  ASC_EVENT_IDS = 8,
  ASC_FREE_EVENT_IDS = 6, // The vendor reserves the last two.
};

typedef enum { ASC_ARCH_C220, ASC_ARCH_C310, ASC_ARCH_COUNT } AscArchId;

typedef struct {
  AscArchId id;
  const char *name;
  int64_t ub_bytes;        // As the vendor reports it.
  int64_t usable_ub_bytes; // Less what the vendor's library keeps for itself.
  bool orders_vector_pipe; // Dependent vector instructions need no barrier.
  bool takes_ffts_address; // Kernels have a trailing argument for synchronising across cores.
} AscArch;

typedef struct {
  const char *name;
  const AscArch *arch;
  uint32_t cube_cores, vector_cores;
} AscPlatform;

extern const AscPlatform asc_platforms[];
extern const size_t asc_platform_count;

const AscPlatform *asc_platform_named(const char *name); // NULL gives the default; an unknown name gives NULL.

// NOLINTNEXTLINE(cert-int09-c,readability-enum-initial-value): ALL follows the pipes that tables count.
typedef enum {
  ASC_PIPE_S,
  ASC_PIPE_V,
  ASC_PIPE_MTE2,
  ASC_PIPE_MTE3,
  ASC_PIPE_COUNT,
  ASC_PIPE_ALL = ASC_PIPE_COUNT
} AscPipe;
extern const char *const asc_pipe_names[]; // "ALL" last, then NULL.
