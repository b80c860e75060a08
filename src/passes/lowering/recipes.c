// The formulas of ir/elementwise.def in the chip's basic instructions. Operands are float32 or integers here,
// and the chip has no fused multiply-add that we could count on. docs/precision.md gives the error bounds.
//
// Each instruction is its own statement: C leaves the order of arguments open, and the order of instructions
// decides how many buffers are live.
#include "ir/scalars.h"
#include "passes/lowering/lowering.h"
#include "support/approximations.h"

#include <math.h>

typedef AscVec Vec;
typedef AscLowering G;

static Vec like(G *g, Vec model, double value) { return asc_vec_number(g, model.dtype, value); }
static Vec add(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_ADD, a, b); }
static Vec sub(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_SUB, a, b); }
static Vec mul(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_MUL, a, b); }
static Vec divide(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_DIV, a, b); }
static Vec maximum(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_MAXIMUM, a, b); }
static Vec minimum(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_MINIMUM, a, b); }
static Vec bit_and(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_BITWISE_AND, a, b); }
static Vec bit_or(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_BITWISE_OR, a, b); }
static Vec bit_not(G *g, Vec a) { return asc_vec_primitive(g, ASC_TILE_BITWISE_NOT, a, a); }
static Vec shift_left(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_LEFT_SHIFT, a, b); }
static Vec shift_right(G *g, Vec a, Vec b) { return asc_vec_primitive(g, ASC_TILE_RIGHT_SHIFT, a, b); }
static Vec square_root(G *g, Vec a) { return asc_vec_primitive(g, ASC_TILE_SQRT, a, a); }
static Vec exp_of(G *g, Vec a) { return asc_vec_primitive(g, ASC_TILE_EXP, a, a); }
static Vec log_of(G *g, Vec a) { return asc_vec_primitive(g, ASC_TILE_LOG, a, a); }
static Vec compare(G *g, AscPredicate predicate, Vec a, Vec b) { return asc_vec_compare(g, predicate, a, b); }
static Vec whole(G *g, Vec a, AscRounding rounding) { return asc_vec_cast(g, a, ASC_F32, rounding); }

static Vec plus(G *g, Vec a, double number) { return add(g, a, like(g, a, number)); }
static Vec times(G *g, Vec a, double number) { return mul(g, a, like(g, a, number)); }
static Vec is(G *g, Vec a, AscPredicate predicate, double number) {
  return compare(g, predicate, a, like(g, a, number));
}
static Vec negative(G *g, Vec a) { return times(g, a, -1); }

static Vec clamp(G *g, Vec a, double low, double high) {
  a = maximum(g, a, like(g, a, low));
  return minimum(g, a, like(g, a, high));
}

static Vec bit_xor(G *g, Vec a, Vec b) {
  Vec either = bit_or(g, a, b);
  return bit_and(g, either, bit_not(g, bit_and(g, a, b)));
}

static Vec magnitude(G *g, Vec a) {
  if (asc_is_one_instruction(g, ASC_TILE_ABS, a.dtype)) return asc_vec_primitive(g, ASC_TILE_ABS, a, a);
  return asc_is_unsigned(a.dtype) ? a : maximum(g, a, negative(g, a));
}

static Vec negated_where(G *g, Vec mask, Vec a) { return asc_vec_where(g, mask, negative(g, a), a); }

static Vec polynomial(G *g, const AscPolynomial *fit, Vec x) {
  Vec sum = times(g, x, fit->terms[fit->count - 1]);
  for (int i = fit->count - 2; i > 0; i--) sum = mul(g, plus(g, sum, fit->terms[i]), x);
  return plus(g, sum, fit->terms[0]);
}

// x + x^3 P(x^2)
static Vec odd_series(G *g, const AscPolynomial *fit, Vec x) {
  Vec square = mul(g, x, x);
  return add(g, x, mul(g, mul(g, polynomial(g, fit, square), square), x));
}

static Vec power_of_two(G *g, Vec exponent) {
  Vec biased = plus(g, asc_vec_cast(g, exponent, ASC_I32, ASC_ROUND_RINT), 127);
  return asc_vec_as(g, shift_left(g, biased, like(g, biased, 23)), ASC_F32);
}

// In two steps, since 2^exponent itself may not be a normal number.
static Vec scaled(G *g, Vec a, Vec exponent) {
  Vec half = whole(g, times(g, exponent, 0.5), ASC_ROUND_FLOOR);
  a = mul(g, a, power_of_two(g, half));
  return mul(g, a, power_of_two(g, sub(g, exponent, half)));
}

// These two split off the exponent, so that powers of two are exact.
static Vec exp2_of(G *g, Vec a) {
  a = clamp(g, a, -160, 130);
  Vec exponent = whole(g, a, ASC_ROUND_RINT);
  return scaled(g, exp_of(g, times(g, sub(g, a, exponent), M_LN2)), exponent);
}

static Vec log2_of(G *g, Vec a) {
  Vec exponent = clamp(g, whole(g, times(g, log_of(g, a), M_LOG2E), ASC_ROUND_RINT), -150, 128);
  return add(g, exponent, times(g, log_of(g, scaled(g, a, negative(g, exponent))), M_LOG2E));
}

static Vec has_fraction(G *g, Vec a) { return compare(g, ASC_NE, a, whole(g, a, ASC_ROUND_FLOOR)); }

static Vec power(G *g, Vec a, Vec b) {
  if (!asc_is_float(a.dtype)) return asc_vec_primitive(g, ASC_TILE_POW, a, b);
  Vec size = magnitude(g, a);
  Vec result = exp2_of(g, mul(g, log2_of(g, size), b));
  Vec is_plain = is(g, size, ASC_NE, 1);
  result = asc_vec_where(g, bit_and(g, is_plain, is(g, b, ASC_NE, 0)), result, like(g, a, 1));
  Vec is_whole = bit_not(g, has_fraction(g, b));
  Vec is_odd = bit_and(g, is_whole, has_fraction(g, times(g, b, 0.5)));
  Vec has_sign = is(g, asc_vec_as(g, a, ASC_I32), ASC_LT, 0);
  result = negated_where(g, bit_and(g, is_odd, has_sign), result);
  Vec is_real = bit_or(g, is_whole, is(g, a, ASC_GE, 0));
  return asc_vec_where(g, bit_or(g, is_real, is(g, size, ASC_EQ, INFINITY)), result, like(g, a, NAN));
}

static Vec fraction_of(G *g, Vec a) { return sub(g, a, whole(g, a, ASC_ROUND_RINT)); }

// Adds the fraction of `a` to three sums. The first two take multiples of 2^-20 and of 2^-40, so they are exact.
static void add_fraction(G *g, Vec *sums, Vec a) {
  static const double shifters[] = {0x1.8p3, 0x1.8p-17};
  a = fraction_of(g, a);
  for (size_t i = 0; i < ASC_COUNT_OF(shifters); i++) {
    Vec part = plus(g, plus(g, a, shifters[i]), -shifters[i]);
    a = sub(g, a, part);
    asc_vec_assign(g, sums[i], add(g, sums[i], part));
  }
  asc_vec_assign(g, sums[2], add(g, sums[2], a));
}

typedef struct {
  Vec quarters, rest, sine, cosine; // The functions are of what is left after that many quarter turns.
} Angle;

// Both halves of `a` and each digit of 1/(2 pi) have 12 bits, so their products are exact, and whole turns drop
// out of each. The scaling keeps the last digits from underflowing.
static Angle split_huge_angle(G *g, Vec a) {
  static const int digits[] = {0x28b, 0xe60, 0xdb9, 0x391, 0x54,  0xa7f, 0x9d,  0x5f4,
                               0x7d4, 0xd37, 0x703, 0x6d8, 0xa56, 0x64f, 0x10e, 0x410};
  a = times(g, a, 0x1p-64);
  Vec bits = asc_vec_as(g, a, ASC_I32);
  Vec high = asc_vec_as(g, bit_and(g, bits, like(g, bits, -0x1000)), ASC_F32);
  Vec low = sub(g, a, high), turns[3];
  for (size_t i = 0; i < ASC_COUNT_OF(turns); i++) turns[i] = asc_vec_stored(g, like(g, a, 0));
  AscScope loop = asc_begin_count(g, ASC_COUNT_OF(digits));
  Vec digit = like(g, a, 0);
  for (int i = 0; i < (int)ASC_COUNT_OF(digits); i++) {
    MlirValue is_this = asc_build_compare(&g->b, ASC_EQ, loop.index, asc_index(g, i));
    digit.value = asc_build_select(&g->b, is_this, like(g, a, ldexp(digits[i], 64 - 12 * (i + 1))).value, digit.value);
  }
  add_fraction(g, turns, mul(g, high, digit));
  add_fraction(g, turns, mul(g, low, digit));
  asc_end_scope(&g->b, loop);
  Vec quarters = whole(g, times(g, turns[0], 4), ASC_ROUND_RINT);
  Vec rest = add(g, sub(g, turns[0], times(g, quarters, 0.25)), turns[1]);
  return (Angle){quarters, times(g, add(g, rest, turns[2]), 2 * M_PI)};
}

static Angle split_angle(G *g, Vec a) {
  // Pi/2 in parts of 8 bits, whose products with up to 2^16 quarter turns are exact.
  static const double quarter_turn[] = {0x1.92p+0, 0x1.fcp-12, -0x1.58p-21, 0x1.1p-30, 0x1.68c234p-39};
  Vec is_huge = is(g, magnitude(g, a), ASC_GT, 0x1p16);
  Vec flags = asc_vec_where(g, is_huge, like(g, a, 1), like(g, a, 0));
  Vec any = asc_vec_reduce_rows(g, ASC_TILE_MAXIMUM, flags, (AscLayout){1, g->count, 0});
  Angle angle = {whole(g, times(g, a, M_2_PI), ASC_ROUND_RINT), a};
  for (size_t i = 0; i < ASC_COUNT_OF(quarter_turn); i++)
    angle.rest = sub(g, angle.rest, times(g, angle.quarters, quarter_turn[i]));

  AscScope rare = asc_begin_if(&g->b, asc_build_scalar_cast(&g->b, asc_vec_get(g, any, asc_index(g, 0)), ASC_I1));
  Angle huge = split_huge_angle(g, a);
  asc_vec_assign(g, angle.quarters, asc_vec_where(g, is_huge, huge.quarters, angle.quarters));
  asc_vec_assign(g, angle.rest, asc_vec_where(g, is_huge, huge.rest, angle.rest));
  asc_end_scope(&g->b, rare);

  Vec rest = angle.rest;
  angle.sine = odd_series(g, &asc_sin_fit, rest);
  Vec square = mul(g, rest, rest);
  angle.cosine = plus(g, mul(g, polynomial(g, &asc_cos_fit, square), square), 1);
  return angle;
}

static Vec sine_after(G *g, Angle angle, Vec quarters) {
  Vec halves = times(g, quarters, 0.5);
  Vec value = asc_vec_where(g, has_fraction(g, halves), angle.cosine, angle.sine);
  return negated_where(g, has_fraction(g, times(g, whole(g, halves, ASC_ROUND_FLOOR), 0.5)), value);
}

static Vec sin_of(G *g, Vec a) {
  Angle angle = split_angle(g, a);
  return sine_after(g, angle, angle.quarters);
}

static Vec cos_of(G *g, Vec a) {
  Angle angle = split_angle(g, a);
  return sine_after(g, angle, plus(g, angle.quarters, 1));
}

static Vec tan_of(G *g, Vec a) {
  Angle angle = split_angle(g, a);
  Vec is_odd = has_fraction(g, times(g, angle.quarters, 0.5));
  Vec above = asc_vec_where(g, is_odd, negative(g, angle.cosine), angle.sine);
  return divide(g, above, asc_vec_where(g, is_odd, angle.sine, angle.cosine));
}

// (e^size + sign / e^size) / 2, from the root of e^size, which overflows later than the result.
static Vec hyperbolic(G *g, Vec size, double sign) {
  Vec root = exp_of(g, times(g, size, 0.5));
  Vec rising = mul(g, times(g, root, 0.5), root);
  return add(g, rising, divide(g, like(g, size, 0.25 * sign), rising));
}

static Vec cosh_of(G *g, Vec a) { return hyperbolic(g, magnitude(g, a), 1); }

static Vec sinh_of(G *g, Vec a) {
  Vec size = magnitude(g, a);
  Vec is_small = is(g, size, ASC_LT, 1);
  Vec large = hyperbolic(g, size, -1);
  large = negated_where(g, is(g, a, ASC_LT, 0), large);
  return asc_vec_where(g, is_small, odd_series(g, &asc_sinh_fit, a), large);
}

static Vec tanh_of(G *g, Vec a) {
  Vec is_small = is(g, magnitude(g, a), ASC_LT, 0.625);
  Vec small = odd_series(g, &asc_tanh_fit, a);
  Vec below = plus(g, exp_of(g, times(g, a, 2)), 1);
  return asc_vec_where(g, is_small, small, plus(g, divide(g, like(g, a, -2), below), 1));
}

static Vec erf_of(G *g, Vec a) {
  Vec beyond = plus(g, magnitude(g, a), -1);
  Vec is_small = is(g, beyond, ASC_LT, 0);
  Vec rest = exp_of(g, polynomial(g, &asc_erfc_fit, minimum(g, beyond, like(g, a, 3))));
  rest = plus(g, rest, -1);
  Vec large = negated_where(g, is(g, a, ASC_GT, 0), rest);
  return asc_vec_where(g, is_small, mul(g, polynomial(g, &asc_erf_fit, mul(g, a, a)), a), large);
}

AscVec asc_vec_apply(AscLowering *g, AscOp elementwise, AscVec a, AscVec b) {
  bool is_comparison = asc_is_comparison(elementwise);
  if (!is_comparison && asc_is_one_instruction(g, elementwise, a.dtype)) return asc_vec_primitive(g, elementwise, a, b);
  if (!is_comparison && asc_is_half(a.dtype)) {
    Vec left = asc_vec_cast(g, a, ASC_F32, ASC_ROUND_NONE);
    Vec right = asc_is_unary(elementwise) || mlirValueEqual(a.value, b.value)
                    ? left
                    : asc_vec_cast(g, b, ASC_F32, ASC_ROUND_NONE);
    return asc_vec_cast(g, asc_vec_apply(g, elementwise, left, right), a.dtype, ASC_ROUND_RINT);
  }
  switch (elementwise) {
#define ELEMENTWISE(id, name, arity, dtypes, instruction, with_scalar, formula, summary)                               \
  case ASC_TILE_##id: return formula;
#include "ir/elementwise.def"
#undef ELEMENTWISE
  default: return a;
  }
}
