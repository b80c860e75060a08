// The disk cache. An entry is a list of byte strings under a key. It is written whole or not at all, and checked
// when read, so a damaged one is just a miss. A cache that cannot be written is no error either.
#pragma once

#include "jit/jit.h"

typedef struct {
  char hex[41];
} AscCacheKey;

// Of the parts, and of this very build of the library.
AscCacheKey asc_cache_key(const AscBytes *parts, size_t count);
// The sections live in `arena`.
bool asc_cache_read(const char *directory, AscCacheKey key, AscArena *arena, AscBytes *out_sections, size_t count);
void asc_cache_write(const char *directory, AscCacheKey key, const AscBytes *sections, size_t count);
