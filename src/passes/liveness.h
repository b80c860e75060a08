// When each buffer of a lowered kernel holds something that is still needed.
//
// Positions count the steps of the kernel in the order of its text. A step is one instruction, or all the
// instructions and loops that carry one ASC_STEP_ATTRIBUTE: pieces of one operation, which write different
// bytes and so need no order among themselves.
#pragma once

#include "passes/passes.h"
#include "support/packing.h"

#define ASC_STEP_ATTRIBUTE "step"
#define ASC_WHOLE_ATTRIBUTE "whole" // On a copy of everything that its source buffer holds.
#define ASC_TILE_ATTRIBUTE "tile"   // On a buffer: the type of the tile in it.

typedef struct {
  MlirValue value; // Of its `ascendc.local`.
  AscLifetime life;
  ASC_LIST(int64_t) uses;
  int loop_depth;
} AscBuffer;

typedef ASC_LIST(MlirOperation) AscStep;

typedef struct {
  ASC_LIST(AscBuffer *) buffers;
  ASC_LIST(AscStep) steps; // By position. The start and the end of a loop are steps with no instruction.
  AscMap by_value;
} AscLiveness;

AscLiveness asc_liveness_of(MlirBlock body, AscArena *arena);
AscBuffer *asc_buffer_behind(const AscLiveness *liveness, MlirValue tensor); // NULL if it is no local tensor.
// Whether a step would compute the same if `written` lay at the address of `read`.
bool asc_works_in_place(const AscLiveness *liveness, int64_t position, const AscBuffer *written, const AscBuffer *read);

int64_t asc_buffer_bytes(MlirValue local);
void asc_grow_buffer(MlirValue local, int64_t bytes);
// Whether the instruction reads or writes the tensor that is this operand.
bool asc_accesses_operand(AscOp instruction, int index);
