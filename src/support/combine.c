#include "support/combine.h"

#include "support/float_formats.h"
#include "support/integers.h"

ASC_INLINE float larger(float a, float b) {
  if (__builtin_isunordered(a, b)) return a + b;
  return a == b ? asc_bits_float(asc_float_bits(a) & asc_float_bits(b)) : a > b ? a : b;
}

ASC_INLINE float on_floats(AscCombine how, float a, float b) {
  return how == ASC_COMBINE_ADD ? a + b : how == ASC_COMBINE_MAX ? larger(a, b) : -larger(-a, -b);
}

ASC_INLINE int64_t on_integers(AscCombine how, int64_t a, int64_t b) {
  return how == ASC_COMBINE_ADD ? a + b : how == ASC_COMBINE_MAX ? asc_max(a, b) : asc_min(a, b);
}

#define COMBINE(id, T, result)                                                                                         \
  for (size_t at = 0; dtype == ASC_##id && at < (size_t)count * sizeof(T); at += sizeof(T)) {                          \
    T a, b;                                                                                                            \
    memcpy(&a, (char *)to + at, sizeof(T));                                                                            \
    memcpy(&b, (const char *)from + at, sizeof(T));                                                                    \
    a = (T)(result);                                                                                                   \
    memcpy((char *)to + at, &a, sizeof(T));                                                                            \
  }

void asc_combine(AscCombine how, AscDType dtype, void *to, const void *from, int64_t count) {
  COMBINE(F32, float, on_floats(how, a, b))
  COMBINE(F16, uint16_t, asc_float_to_f16(on_floats(how, asc_f16_to_float(a), asc_f16_to_float(b))))
  COMBINE(BF16, uint16_t, asc_float_to_bf16(on_floats(how, asc_bf16_to_float(a), asc_bf16_to_float(b))))
  COMBINE(I8, int8_t, on_integers(how, a, b))
  COMBINE(I16, int16_t, on_integers(how, a, b))
  COMBINE(I32, int32_t, on_integers(how, a, b))
}
