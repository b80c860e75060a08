// Prints ascendc IR as Ascend C. It decides nothing: one operation is one statement, or an expression in one.
#pragma once

#include "ir/inspect.h"

char *asc_emit_ascendc(MlirOperation kernel, const AscPlatform *platform, AscArena *arena);
