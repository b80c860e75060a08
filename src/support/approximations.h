// Minimax fits for float32, lowest power first. Each comment gives the form and the range of the fit.
#pragma once

typedef struct {
  int count;
  double terms[9];
} AscPolynomial;

// exp(r) = 1 + r + r^2 P(r), |r| <= ln(2) / 2
static const AscPolynomial asc_exp_fit = {5, {0.5, 0.166665435, 0.0416662805, 0.00836658943, 0.00139464578}};
// log(1 + f) = f + f^2 P(f), sqrt(1/2) <= 1 + f <= sqrt(2)
static const AscPolynomial asc_log_fit = {9,
                                          {-0.499999881, 0.333333075, -0.250015169, 0.200030252, -0.166112155,
                                           0.141632691, -0.132082254, 0.13006185, -0.0782631934}};
// sin(r) = r + r^3 P(r^2) and cos(r) = 1 + r^2 P(r^2), |r| <= 0.8
static const AscPolynomial asc_sin_fit = {3, {-0.166666538, 0.00833209325, -0.000195055327}};
static const AscPolynomial asc_cos_fit = {4, {-0.5, 0.0416666195, -0.00138866075, 2.43755694e-05}};
// tanh(x) = x + x^3 P(x^2), |x| <= 0.625
static const AscPolynomial asc_tanh_fit = {5, {-0.333332837, 0.133315146, -0.0537451468, 0.020655226, -0.00572163751}};
// sinh(x) = x + x^3 P(x^2), |x| <= 1
static const AscPolynomial asc_sinh_fit = {3, {0.166667178, 0.0083302157, 0.000203771007}};
// erf(x) = x P(x^2), |x| <= 1
static const AscPolynomial asc_erf_fit = {
    7, {1.12837911, -0.37612626, 0.112835854, -0.0268538129, 0.00518832775, -0.000801019371, 7.85386073e-05}};
// erf(x) = 1 - exp(P(x - 1)), 1 <= x <= 4
static const AscPolynomial asc_erfc_fit = {
    7, {-1.84960556, -2.63896489, -0.843144596, -0.0413883477, 0.00969257671, -0.00167794153, 0.000147296465}};

// ln(2) in two parts. The first is short, so that its product with an exponent is exact.
#define ASC_LN2_HIGH 0x1.62e4p-1
#define ASC_LN2_LOW 0x1.7f7d1cp-20
