#pragma once

#include <algorithm>
#include <limits>

#include "ops/geometry.hpp"

namespace kerncheck::reference {

static_assert(std::numeric_limits<long double>::digits >= 64, "judging f64 takes a long double that is wider than it");

/// Whether double is too narrow to judge the case.
inline bool needs_long_double(const Case& problem) {
  return std::ranges::any_of(roles_of(problem),
                             [&](Role role) { return precision_bits(dtype_of(problem, role)) > 24; });
}

/// A real factor scales each part alone, so that an infinite real part does not make the other one NaN.
inline WideScalar scaled(WideScalar factor, WideScalar value) {
  return factor.imag() == 0 ? factor.real() * value : factor * value;
}

}  // namespace kerncheck::reference
