// Python's places and names as MLIR locations: "name"(callsite(fused<"source">["file":1:2 to :9] at caller)),
// where every layer is optional.
#pragma once

#include "support/diagnostics.h"

#include <mlir-c/IR.h>

// `site->caller` is not read; pass a null `caller` for a line of the kernel itself.
MlirLocation asc_location_get(MlirContext context, const AscSite *site, MlirLocation caller);
const AscSite *asc_site_of(MlirLocation location, AscArena *arena);

MlirLocation asc_location_named(MlirLocation location, MlirStringRef name); // An empty name removes it.
MlirStringRef asc_location_name(MlirLocation location);                     // Empty if it has none.
// Names a value after the variable that first holds it.
void asc_value_suggest_name(MlirValue value, const char *name);
// Printing and folding a loop lose its block arguments' names. So an `scf.for` keeps that of its index in an
// attribute, and what a loop carries is named again after the values that its body yields.
void asc_save_loop_names(MlirOperation op);
void asc_restore_loop_names(MlirOperation op, AscArena *arena);
