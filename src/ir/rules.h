// What the files of the verifier share. Each function returns false once it has reported.
#pragma once

#include "ir/verify.h"

bool asc_rule_fails(AscDiagnostics *diagnostics, MlirLocation location, const char *kind, const char *format, ...)
    ASC_PRINTF(4);
// For rules that the builder always keeps, so that only hand-written IR can break them.
bool asc_require(bool condition, MlirOperation op, AscDiagnostics *diagnostics, const char *rule);

// The operands have the kinds that the operation's row asks for.
bool asc_verify_tile_op(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics);
bool asc_verify_instruction(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics);
bool asc_verify_printed(MlirOperation print, AscDiagnostics *diagnostics);
