#pragma once

#include <algorithm>
#include <limits>

#include "ops/attribute.hpp"
#include "ops/geometry.hpp"

namespace kerncheck::reference {

static_assert(std::numeric_limits<long double>::digits >= 64, "judging f64 takes a long double that is wider than it");

/// Whether double is too narrow to judge the case.
inline bool needs_long_double(const Case& problem) {
  const auto is_wide = [&](Role role) { return precision_bits(dtype_of(problem, role)) > 24; };
  // A quantized case has sums of products of bytes, which double holds exactly.
  const auto is_quantized = [&] { return values_of(Attribute::quantization, problem) > Numbers{0}; };
  return std::ranges::any_of(roles_of(problem), is_wide) && !is_quantized();
}

/// A real factor scales each part alone, so that an infinite real part does not make the other one NaN.
template <class Real>
std::complex<Real> scaled(Scalar factor, std::complex<Real> value) {
  return factor.imag() == 0 ? static_cast<Real>(factor.real()) * value : std::complex<Real>(factor) * value;
}

}  // namespace kerncheck::reference
