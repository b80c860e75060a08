// Scalar arithmetic with the language's meaning, built from `arith`. Every result is defined for every
// input, so the backends agree. The chip's scalar unit has no 16-bit floats: those go through float32.
#pragma once

#include "ir/builder.h"

// Integers wrap; floats round to nearest, or towards zero and saturating into an integer, with NaN as 0.
// The result has the type that carries `to`.
MlirValue asc_build_scalar_cast(AscBuilder *b, MlirValue value, AscDType to);
// An element of `dtype` as a scalar to compute with: unsigned ones widen to a signed type that holds them.
MlirValue asc_build_from_element(AscBuilder *b, MlirValue element, AscDType dtype);
MlirValue asc_build_number(AscBuilder *b, AscDType dtype, double value);

// Whether asc_build_scalar_op knows the elementwise operation `kind` for that dtype.
bool asc_has_scalar_form(AscOp kind, AscDType dtype);
// The operands have one type; `right` is null for a unary operation. An integer divisor must not be 0.
MlirValue asc_build_scalar_op(AscBuilder *b, AscOp kind, MlirValue left, MlirValue right);
// Python's `//` and `%` on integers.
MlirValue asc_build_floor_quotient(AscBuilder *b, MlirValue left, MlirValue right);
MlirValue asc_build_floor_remainder(AscBuilder *b, MlirValue left, MlirValue right);
// Whether an integer is seen, from how it is made, to be at least `bound`, which is 0 or 1.
bool asc_is_at_least(MlirValue value, int64_t bound);
