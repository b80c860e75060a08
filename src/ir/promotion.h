// The type rules: which dtype a mix of tiles, scalars and Python numbers computes in, and how each gets there.
#pragma once

#include "ir/builder.h"

// An IR value, or else a Python number, which has no dtype until it meets one.
typedef struct {
  MlirValue value;
  enum { ASC_LITERAL_INT, ASC_LITERAL_BOOL, ASC_LITERAL_FLOAT } literal;
  int64_t integer;
  double real; // Also set for an integer.
} AscOperand;

static inline AscOperand asc_value_operand(MlirValue value) { return (AscOperand){.value = value}; }
static inline AscOperand asc_int_operand(int64_t value) {
  return (AscOperand){.integer = value, .real = (double)value};
}
static inline AscOperand asc_float_operand(double value) {
  return (AscOperand){.literal = ASC_LITERAL_FLOAT, .real = value};
}
static inline bool asc_operand_is_tile(AscOperand operand) { return operand.value.ptr && asc_is_tile(operand.value); }
bool asc_is_whole_literal(AscOperand operand);

AscDType asc_operand_dtype(AscOperand operand); // For a number: int32, or int64 if need be; float32; int1.
AscDType asc_common_dtype(AscOperand a, AscOperand b);

// A scalar that carries the operand as an element of `dtype`. A number that it cannot hold is an error.
MlirValue asc_build_element(AscBuilder *b, AscOperand operand, AscDType dtype);
// The shape that NumPy's rules give the two. Reports if there is none.
bool asc_broadcast_shapes(AscBuilder *b, AscShape left, AscShape right, AscShape *out_shape);
