// Gives offsets to buffers with known lifetimes, so that buffers alive at the same time do not overlap.
#pragma once

#include "support/arena.h"

typedef struct {
  int64_t bytes;
  int64_t first, last; // The positions at which it is alive, both included.
  int64_t offset;      // The result.
} AscLifetime;

// Returns the bytes needed in all. Offsets are sums of sizes, so sizes set the alignment.
int64_t asc_pack_lifetimes(AscArena *arena, AscLifetime **buffers, size_t count);
