#pragma once

#include "ops/algorithm.hpp"
#include "properties/judge/random_values.hpp"

// How far from 1 an algorithm's values may be. Scales are exponents of two, which change no rounding.
namespace kerncheck {

/// What an algorithm's declaration says about the range of the values that pass through it.
struct Passage {
  /// The type of least range that sums, and a transform's steps, are held in.
  DType arithmetic = DType::f32;
  /// A type with the range of the one that the factors are rounded to.
  DType factors = DType::f64;
  bool is_direct = true;
  bool is_winograd = false;

  bool operator==(const Passage&) const = default;
};

Passage passage_of(const Algorithm& algorithm, const Case& problem);

/// Of two float types, the one whose range ends sooner.
DType shorter_ranged(DType a, DType b);
bool has_only_floats(const Case& problem);
/// The bias gradient sums one tensor, and so has a second factor of 1.
bool has_two_factors(const Case& problem);
/// Whether all of its factors are, so that a sum may repeat one term and grow with its length.
bool has_broadcast_factors(const Case& problem);

/// Every finite value of a float type is below 2^top, and every normal one is at least 2^bottom.
int top_exponent(DType dtype);
int bottom_exponent(DType dtype);
/// log2 of a positive number, rounded up.
int bits_for(double value);

/// Scaled values span so many binades, which keeps even a tensor of one element near the end that it is to try.
constexpr int scaled_binades = 4;
/// Tiny results stay so many binades above all that underflow may cost them, so that a lost one stands out.
constexpr int binades_above_underflow = 10;
/// The same above a narrow output's smallest normal number, which is granted only once.
constexpr int binades_above_flushing = 6;

/// Signed values just below 2^exponent.
Distribution scaled_to(DType dtype, int exponent);
/// Signed values from 0 to 2^exponent, subnormal or not.
Distribution down_to_zero(int exponent);

/// The data seeds take turns: even ones get the large probe, odd ones the tiny, and each has four ways to scale.
constexpr uint64_t scaling_way(uint64_t seed) { return seed / 2 % 4; }
/// `end`, but on the last way an exponent between that and 0.
int exponent_towards(int end, uint64_t seed);

/// What one rounding to the type can cost a value below its normal range.
double underflow_error(DType dtype, bool keeps_subnormals);
/// The most by which the algorithm may change one of these inputs because it is subnormal. 0 if none is.
double subnormal_input_error(const Values& values, DType dtype, DType rounded_to, bool keeps_subnormals);

}  // namespace kerncheck
