// Element types and rounding modes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
#define DTYPE(id, ...) ASC_##id,
#include "support/dtypes.def"
#undef DTYPE
  ASC_DTYPE_COUNT
} AscDType;

// Sets of dtypes, for the operation tables. uint64 and float64 can only be moved; 8-bit floats can also be
// converted, and multiplied as matrices.
typedef enum {
#define DTYPE(id, ...) ASC_T_##id = 1 << ASC_##id,
#include "support/dtypes.def"
#undef DTYPE
  ASC_T_NONE = 0,
  ASC_T_FLOATS = ASC_T_F16 | ASC_T_BF16 | ASC_T_F32,
  ASC_T_SIGNED = ASC_T_I8 | ASC_T_I16 | ASC_T_I32 | ASC_T_I64,
  ASC_T_INTEGERS = ASC_T_SIGNED | ASC_T_U8 | ASC_T_U16 | ASC_T_U32,
  ASC_T_BITS = ASC_T_INTEGERS | ASC_T_I1,
  ASC_T_NUMBERS = ASC_T_INTEGERS | ASC_T_FLOATS,
  ASC_T_COMPUTED = ASC_T_NUMBERS | ASC_T_I1,
  ASC_T_FLOAT8 = ASC_T_F8E4M3 | ASC_T_F8E5M2,
  ASC_T_MATRICES = ASC_T_FLOATS | ASC_T_I8 | ASC_T_FLOAT8,
  ASC_T_ATOMIC = ASC_T_FLOATS | ASC_T_I8 | ASC_T_I16 | ASC_T_I32,
  ASC_T_STORED = ASC_T_NUMBERS | ASC_T_U64 | ASC_T_F64 | ASC_T_FLOAT8,
  ASC_T_ANY = ASC_T_STORED | ASC_T_I1,
} AscDTypeSetName;
typedef uint32_t AscDTypeSet;

typedef struct {
  const char *name;
  int bits;
  enum { ASC_MASK, ASC_SIGNED, ASC_UNSIGNED, ASC_FLOAT, ASC_FLOAT8 } category;
  const char *ascendc;
} AscDTypeInfo;
extern const AscDTypeInfo asc_dtypes[ASC_DTYPE_COUNT];

static inline bool asc_dtype_in(AscDType dtype, AscDTypeSet set) { return (set >> dtype) & 1; }
static inline int asc_dtype_bits(AscDType dtype) { return asc_dtypes[dtype].bits; }
static inline int64_t asc_dtype_bytes(AscDType dtype) { return (asc_dtypes[dtype].bits + 7) / 8; }
static inline bool asc_is_float(AscDType dtype) { return asc_dtypes[dtype].category == ASC_FLOAT; }
static inline bool asc_is_half(AscDType dtype) { return dtype == ASC_F16 || dtype == ASC_BF16; }
static inline bool asc_is_float8(AscDType dtype) { return asc_dtypes[dtype].category == ASC_FLOAT8; }
static inline bool asc_is_unsigned(AscDType dtype) { return asc_dtypes[dtype].category == ASC_UNSIGNED; }

AscDType asc_signed_dtype(int bits);
AscDType asc_dtype_named(const char *name); // ASC_DTYPE_COUNT if there is none.
// The range of an integer dtype, cut to what int64 holds.
int64_t asc_dtype_lowest(AscDType dtype);
int64_t asc_dtype_highest(AscDType dtype);

typedef enum {
  ASC_ROUND_NONE, // For conversions that lose nothing; otherwise as RINT.
  ASC_ROUND_RINT, // To nearest, ties to even.
  ASC_ROUND_FLOOR,
  ASC_ROUND_CEIL,
  ASC_ROUND_ROUND, // To nearest, ties away from zero.
  ASC_ROUND_TRUNC,
  ASC_ROUND_ODD, // Sets the last bit if anything is lost.
  ASC_ROUND_COUNT
} AscRounding;
extern const char *const asc_rounding_names[ASC_ROUND_COUNT + 1]; // Ends with NULL.

// How an atomic store meets what is in memory.
typedef enum { ASC_COMBINE_NONE, ASC_COMBINE_ADD, ASC_COMBINE_MAX, ASC_COMBINE_MIN } AscCombine;
extern const char *const asc_combine_names[]; // Ends with NULL.
