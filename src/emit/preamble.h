// What stands before the kernel's function: the helpers that its statements name, and the user's declarations.
#pragma once

#include "ir/inspect.h"

void asc_append_preamble(AscText *out, MlirBlock body, const AscArch *arch, AscArena *arena);
