// Narrow floats as bit patterns. Free of branches, so that loops over them vectorise on any host.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ASC_INLINE static inline __attribute__((always_inline))

ASC_INLINE uint32_t asc_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

ASC_INLINE float asc_bits_float(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

ASC_INLINE float asc_bf16_to_float(uint16_t bits) { return asc_bits_float((uint32_t)bits << 16); }

ASC_INLINE uint16_t asc_float_to_bf16(float value) {
  uint32_t bits = asc_float_bits(value);
  uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
  return (uint16_t)((value != value ? bits | 0x400000 : rounded) >> 16);
}

ASC_INLINE float asc_f16_to_float(uint16_t bits) {
  int32_t magnitude = bits & 0x7fff;
  uint32_t normal = ((uint32_t)magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  uint32_t subnormal = asc_float_bits((float)magnitude * 0x1p-24F);
  return asc_bits_float((magnitude < 0x400 ? subnormal : normal) | ((uint32_t)(bits & 0x8000) << 16));
}

ASC_INLINE uint16_t asc_float_to_f16(float value) {
  uint32_t bits = asc_float_bits(value);
  int32_t magnitude = (int32_t)(bits & 0x7fffffff);
  uint32_t normal = ((uint32_t)magnitude - (112U << 23) + 0xfff + ((bits >> 13) & 1)) >> 13;
  // Adding one half leaves the subnormal's last place, 2^-24, as the sum's last place.
  uint32_t subnormal = asc_float_bits(asc_bits_float((uint32_t)magnitude) + 0.5F) - asc_float_bits(0.5F);
  uint32_t finite = magnitude < (113 << 23) ? subnormal : normal;
  uint32_t special = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  return (uint16_t)((magnitude >= (143 << 23) ? special : finite) | ((bits >> 16) & 0x8000));
}

// e5m2 is the upper byte of a float16. e4m3fn has no infinity, and only its largest pattern is NaN.
ASC_INLINE float asc_f8_to_float(uint8_t bits, bool is_e5m2) {
  if (is_e5m2) return asc_f16_to_float((uint16_t)(bits << 8));
  uint16_t sign = (uint16_t)((bits & 0x80) << 8), size = bits & 0x7f;
  return asc_f16_to_float(sign | (size == 0x7f ? 0x7e00 : (uint16_t)(size << 7))) * 0x1p8F;
}

ASC_INLINE uint8_t asc_float_to_f8(float value, bool is_e5m2) {
  uint32_t bits = asc_float_bits(value), size = bits & 0x7fffffff, dropped = is_e5m2 ? 21 : 20;
  uint32_t rebias = (is_e5m2 ? 112U : 120U) << 23, beyond = is_e5m2 ? 0x7c : 0x7f;
  uint32_t normal = (size - rebias + (1U << (dropped - 1)) - 1 + ((size >> dropped) & 1)) >> dropped;
  float shifter = is_e5m2 ? 0x1p7F : 0x1p14F; // Its last place is that of the subnormals.
  uint32_t subnormal = asc_float_bits(asc_bits_float(size) + shifter) - asc_float_bits(shifter);
  uint32_t finite = size < rebias + (1U << 23) ? subnormal : normal;
  return (uint8_t)((size > 0x7f800000 ? 0x7f : finite < beyond ? finite : beyond) | ((bits >> 24) & 0x80));
}

// To nearest even, with `kept` bits of fraction.
ASC_INLINE float asc_shorten_float(float value, int kept) {
  uint32_t bits = asc_float_bits(value), low = (1U << (23 - kept)) - 1;
  return value != value ? value : asc_bits_float((bits + (low >> 1) + ((bits >> (23 - kept)) & 1)) & ~low);
}
