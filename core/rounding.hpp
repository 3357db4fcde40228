#pragma once

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/dtype.hpp"

namespace kerncheck {

/// The greatest power of two that is no more than a positive normal number.
inline double binade_of(double size) {
  constexpr uint64_t exponent_bits = 0x7FF0000000000000U;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(size) & exponent_bits);
}

/// round_to for many doubles and the parts of one type. It has no branch on the value, which would often go wrong.
class Rounding {
 public:
  explicit Rounding(DType dtype) {
    const DTypeRow::Format& format = row_of(dtype).part;
    // Adding so many last places to a value pushes its bits below one of them off the end.
    constexpr double places = 0x1.8p52;
    if (is_integer(dtype)) {
      least_shift_ = places;
    } else if (format.type != DType::f64) {
      shift_of_one_ = places * 2 * unit_roundoff(dtype);
      least_shift_ = shift_of_one_ * format.smallest_normal;
    }
    if (saturates(dtype)) std::tie(floor_, ceiling_) = std::tie(format.lowest, format.highest);
    largest_ = std::max(format.highest, -format.lowest);
    has_nan_ = !is_integer(dtype);
  }

  double operator()(double value) const {
    value = std::min(std::max(value, floor_), ceiling_);
    const double shift = std::max(least_shift_, shift_of_one_ * binade_of(std::min(largest_, std::abs(value))));
    const double size = (std::abs(value) + shift) - shift;
    const double rounded = std::copysign(size > largest_ ? HUGE_VAL : size, value);
    return !has_nan_ && std::isnan(value) ? 0 : rounded;
  }
  /// For a complex type, or a value with no imaginary part.
  Scalar operator()(Scalar value) const { return {(*this)(value.real()), (*this)(value.imag())}; }

 private:
  double floor_ = -HUGE_VAL;
  double ceiling_ = HUGE_VAL;
  double largest_ = 0;
  double shift_of_one_ = 0;
  double least_shift_ = 0;
  bool has_nan_ = true;
};

}  // namespace kerncheck
