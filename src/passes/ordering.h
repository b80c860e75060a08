// What each pipe may not know to be finished, at a point of a lowered kernel.
//
// A unit is a pipe of the vector core or of the cube core. For each pair of units we track the memory that the
// first has touched without the second knowing that it is done. A flag clears that, and passes on what its unit
// knew of the others. Memory is a bit for each kernel parameter and for each stretch between buffers' ends.
#pragma once

#include "passes/liveness.h"

typedef enum {
  ASC_VECTOR_S,
  ASC_VECTOR_V,
  ASC_VECTOR_MTE2,
  ASC_VECTOR_MTE3,
  ASC_CUBE_S,
  ASC_CUBE_MTE2,
  ASC_CUBE_MTE1,
  ASC_CUBE_M,
  ASC_CUBE_FIX,
  ASC_UNITS
} AscUnit;
enum { ASC_VECTOR_UNITS = (1 << ASC_CUBE_S) - 1, ASC_ALL_UNITS = (1 << ASC_UNITS) - 1 };

AscUnit asc_unit(AscPipe pipe, bool on_cube);
AscPipe asc_unit_pipe(AscUnit unit);
static inline bool asc_unit_on_cube(AscUnit unit) { return unit >= ASC_CUBE_S; }
static inline unsigned asc_units_of_core(bool on_cube) {
  return on_cube ? ASC_ALL_UNITS - ASC_VECTOR_UNITS : ASC_VECTOR_UNITS;
}

typedef struct {
  AscArena *arena;
  const AscAliases *aliases;
  ASC_LIST(int64_t) ends; // Of all buffers, in order, with the memories one after the other.
  size_t words;
} AscMemoryMap;

// `words` of bits for what is read, and then as many for what is written.
typedef uint64_t *AscTouched;

typedef struct {
  uint64_t *unseen;
  int unanswered[ASC_UNITS][ASC_UNITS]; // Flags to another core that the first unit does not know to be awaited.
} AscOrder;

AscMemoryMap asc_map_memory(MlirBlock body, const AscAliases *aliases, AscArena *arena);
AscTouched asc_new_touched(const AscMemoryMap *map);
void asc_touch(const AscMemoryMap *map, AscTouched touched, MlirValue tensor, bool writes);

AscOrder *asc_order_copy(const AscMemoryMap *map, const AscOrder *model); // For `free`. NULL gives an empty one.
void asc_order_assign(const AscMemoryMap *map, AscOrder *to, const AscOrder *from);
bool asc_order_join(const AscMemoryMap *map, AscOrder *to, const AscOrder *from); // Whether `to` grew.

bool asc_order_conflicts(const AscMemoryMap *map, const AscOrder *order, AscUnit earlier, AscUnit later,
                         const uint64_t *touched);
void asc_order_access(const AscMemoryMap *map, AscOrder *order, AscUnit unit, const uint64_t *touched);
// As an access, but one that the unit itself need not wait for.
void asc_order_hand_over(const AscMemoryMap *map, AscOrder *order, AscUnit unit, const uint64_t *touched);
// Nobody need wait for what has been done to this memory, or if `touched` is NULL to global memory.
void asc_order_forget(const AscMemoryMap *map, AscOrder *order, const uint64_t *touched);
// `pupils` are the units that wait: `to`, or all of its core.
void asc_order_flag(const AscMemoryMap *map, AscOrder *order, AscUnit from, unsigned pupils);
void asc_order_barrier(const AscMemoryMap *map, AscOrder *order, unsigned units);
// The flags from one unit to a unit of the other core that may not have been awaited yet.
int asc_order_unanswered(const AscMemoryMap *map, const AscOrder *order, AscUnit from, AscUnit to);
void asc_order_count_flag(const AscMemoryMap *map, AscOrder *order, AscUnit from, AscUnit to);
