#pragma once

#include "ops/case.hpp"
#include "reference/wide_values.hpp"

namespace kerncheck::reference {

/// A family's piece of this folder.
struct Definition {
  WideValues (*evaluate)(const Case& problem, const Operands& operands);
};

/// The output of any op in row-major order, before it is rounded to its dtype.
std::vector<WideScalar> evaluate(const Case& problem, const Operands& operands);

/// The same, as the output's dtype holds it.
Values evaluate_rounded(const Case& problem, const Operands& operands);

}  // namespace kerncheck::reference
