// The tile language's operations, for front ends and passes. These promote, broadcast and check their
// operands, so that the operations they create need no such rules: equal shapes, one dtype.
#pragma once

#include "ir/promotion.h"

// `kind` is elementwise; `right` is ignored by a unary one. Scalars alone give a scalar.
MlirValue asc_build_elementwise(AscBuilder *b, AscOp kind, AscOperand left, AscOperand right);
// Python's `//` and `%`. On tiles, `//` is `/`.
MlirValue asc_build_floor_divide(AscBuilder *b, AscOperand left, AscOperand right);
MlirValue asc_build_modulo(AscBuilder *b, AscOperand left, AscOperand right);
MlirValue asc_build_where(AscBuilder *b, AscOperand condition, AscOperand chosen, AscOperand otherwise);

// The operand as a scalar or tile of `type`.
MlirValue asc_build_convert(AscBuilder *b, AscOperand operand, AscType type);
// ASC_ROUND_NONE asks for the default: to nearest between floats, otherwise towards zero.
MlirValue asc_build_cast(AscBuilder *b, AscOperand operand, AscDType to, AscRounding rounding);
MlirValue asc_build_reshape(AscBuilder *b, MlirValue tile, AscShape shape); // One extent may be -1.
MlirValue asc_build_broadcast(AscBuilder *b, MlirValue tile, AscShape shape);
MlirValue asc_build_extract(AscBuilder *b, MlirValue tile);

// Over the axes in the set. Without `keep_dims`, reducing them all gives a scalar.
MlirValue asc_build_reduce(AscBuilder *b, AscOp kind, MlirValue tile, unsigned axes, bool keep_dims);
MlirValue asc_build_softmax(AscBuilder *b, MlirValue tile);
MlirValue asc_build_rms_norm(AscBuilder *b, MlirValue tile, MlirValue weights, AscOperand epsilon);

// A place in a global tensor, as the user wrote it. `limits` belong to the tile's axes, and may be absent.
typedef struct {
  MlirValue pointer;
  AscOperand base;
  AscOperand extents[ASC_MAX_RANK], offsets[ASC_MAX_RANK], limits[ASC_MAX_RANK];
  int rank, offset_count, limit_count;
} AscAccess;

// A shape of rank 0 reads a scalar. Scalars are not clipped to the tensor's extents.
MlirValue asc_build_load(AscBuilder *b, const AscAccess *access, AscShape shape, AscOperand pad);
bool asc_build_store(AscBuilder *b, const AscAccess *access, AscOperand value);

// The verifier's verdict on a new operation's result: itself, or null.
MlirValue asc_checked(AscBuilder *b, MlirValue value);
bool asc_expect_tile(AscBuilder *b, MlirValue value, const char *operation);
