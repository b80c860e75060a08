#include "support/dtype.h"

#include <string.h>

const AscDTypeInfo asc_dtypes[ASC_DTYPE_COUNT] = {
#define DTYPE(id, name, bits, category, ascendc) {name, bits, ASC_##category, ascendc},
#include "support/dtypes.def"
#undef DTYPE
};

const char *const asc_rounding_names[ASC_ROUND_COUNT + 1] = {
    [ASC_ROUND_NONE] = "NONE",   [ASC_ROUND_RINT] = "RINT",   [ASC_ROUND_FLOOR] = "FLOOR", [ASC_ROUND_CEIL] = "CEIL",
    [ASC_ROUND_ROUND] = "ROUND", [ASC_ROUND_TRUNC] = "TRUNC", [ASC_ROUND_ODD] = "ODD",
};

const char *const asc_combine_names[] = {"None", "Add", "Max", "Min", NULL};

AscDType asc_signed_dtype(int bits) {
  switch (bits) {
  case 8: return ASC_I8;
  case 16: return ASC_I16;
  case 32: return ASC_I32;
  default: return ASC_I64;
  }
}

AscDType asc_dtype_named(const char *name) {
  AscDType dtype = 0;
  while (dtype < ASC_DTYPE_COUNT && strcmp(asc_dtypes[dtype].name, name) != 0) dtype++;
  return dtype;
}

int64_t asc_dtype_lowest(AscDType dtype) {
  return asc_dtypes[dtype].category == ASC_SIGNED ? -asc_dtype_highest(dtype) - 1 : 0;
}

int64_t asc_dtype_highest(AscDType dtype) {
  int bits = asc_dtype_bits(dtype) - (asc_dtypes[dtype].category == ASC_SIGNED);
  return bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
}
