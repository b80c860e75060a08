#pragma once

#include <stdint.h>

static inline int64_t asc_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t asc_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t asc_clamp(int64_t a, int64_t low, int64_t high) { return asc_min(asc_max(a, low), high); }
static inline int64_t asc_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t asc_round_up(int64_t a, int64_t multiple) { return asc_ceil_div(a, multiple) * multiple; }
static inline int64_t asc_wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static inline int64_t asc_wrapping_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

// The low `bits` bits of `a`, read as a signed number.
static inline int64_t asc_sign_extend(int64_t a, int bits) {
  int unused = (64 - bits) & 63;
  return (int64_t)((uint64_t)a << unused) >> unused;
}
