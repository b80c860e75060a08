// The Model backend: runs ascendc IR at its real buffer addresses, and checks it as it goes.
#pragma once

#include "ir/inspect.h"
#include "support/grid.h"

typedef struct AscSimProgram AscSimProgram;

// The program lives in `arena` and needs MLIR no more. NULL, with a diagnostic, if a buffer lies outside its memory.
const AscSimProgram *asc_sim_load(MlirOperation kernel, const AscPlatform *platform, const AscAliases *aliases,
                                  AscArena *arena, AscDiagnostics *diagnostics);
// Fills in the backend's part of `grid`.
void asc_sim_prepare(const AscSimProgram *program, AscGrid *grid);
