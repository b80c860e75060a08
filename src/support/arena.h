// Arenas, and the lists and maps that live in them. A zeroed value of each is empty and ready to use.
// They hold the compiler's small bookkeeping, so like MLIR itself they end the process when memory runs out.
// Memory whose size the user decides is allocated, and checked, elsewhere.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ASC_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
  struct AscArenaChunk *chunks;
  char *next;
  size_t left;
} AscArena;

void *asc_checked_realloc(void *memory, size_t bytes);
void *asc_arena_allocate(AscArena *arena, size_t count, size_t size); // Zeroed.
char *asc_arena_string(AscArena *arena, const char *text, size_t length);
void asc_arena_release(AscArena *arena);
#define ASC_ARENA_ARRAY(arena, T, count) ((T *)asc_arena_allocate(arena, count, sizeof(T)))

#define ASC_LIST(T)                                                                                                    \
  struct {                                                                                                             \
    T *items;                                                                                                          \
    size_t count, capacity;                                                                                            \
  }
void *asc_list_grow(AscArena *arena, void *items, size_t count, size_t *capacity, size_t size);
// `item` must not push to the same list.
#define ASC_LIST_PUSH(arena, list, ...)                                                                                \
  ((list).items = (__typeof__((list).items))asc_list_grow(arena, (void *)(list).items, (list).count, &(list).capacity, \
                                                          sizeof(*(list).items)),                                      \
   (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

typedef struct {
  struct AscMapEntry *entries;
  size_t count, capacity;
} AscMap;

void *asc_map_get(const AscMap *map, const void *key); // NULL if absent.
void asc_map_put(AscArena *arena, AscMap *map, const void *key, void *value);

// NOLINTNEXTLINE(performance-no-int-to-ptr): keys are only compared.
static inline const void *asc_number_key(int64_t positive) { return (const void *)(uintptr_t)positive; }
