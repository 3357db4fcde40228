#pragma once

#include <cmath>

#include "properties/judge/judge.hpp"

// The errors that an algorithm's declaration permits. docs/judge.md derives every formula here.
namespace kerncheck {

struct Allowances {
  /// The unit roundoff of the arithmetic.
  double roundoff = 0;
  /// The smallest normal number of the arithmetic.
  double least = 0;
  std::vector<Allowance> of_element;
  /// If not 0: the rms error that scores 1, as a share of the exact answer's rms.
  double of_rms = 0;
};

/// No float is so narrow that one rounding costs this share of a value.
constexpr double gross_share = 0x1p-5;

/// With no elements yet.
Allowances allowances_in_arithmetic(const Algorithm& algorithm, const Case& problem);
/// An integer accumulator is scaled in f32 before it is stored.
DType arithmetic_of(const Algorithm& algorithm, const Case& problem);
/// 0 if the inputs are not rounded.
double input_roundoff(const Algorithm& algorithm);

/// `tile_phase` is where in a Winograd tile the first output lies. Without it, each is taken to lie in the worst place.
Allowances conv_allowances(const Judge& judge, const Algorithm& algorithm, const Dims& tile_phase = {});
Allowances fft_allowances(const Judge& judge, const Algorithm& algorithm);

inline double squared_size(Scalar value) { return value.real() * value.real() + value.imag() * value.imag(); }

inline double modulus(Scalar value) {
  if (value.imag() == 0) return std::abs(value.real());
  const double square = squared_size(value);
  return std::isnormal(square) ? std::sqrt(square) : std::abs(value);
}

inline bool is_finite(Scalar value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

}  // namespace kerncheck
