// Which operations of a lowered kernel each kind of core must run.
#pragma once

#include "passes/liveness.h"

typedef struct {
  bool on_cube, on_vector;
} AscWork;

// A kernel with neither counts as a vector kernel.
AscWork asc_work_in(MlirBlock block);
// The operations that the core needs: its own instructions, and all that they depend on.
AscMap asc_needed_by(MlirBlock block, bool is_cube, AscArena *arena);
