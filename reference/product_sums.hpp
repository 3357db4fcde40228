#pragma once

#include <span>

#include "ops/case.hpp"
#include "reference/wide_values.hpp"

namespace kerncheck::reference {

/// The products p behind one output element.
struct ProductSum {
  /// Rounded to double.
  Scalar sum;
  /// The root of the sum of |p|^2, and how many there are: the judge's measures of the rounding error to expect.
  double norm = 0;
  int64_t terms = 0;
};

/// For each output element in row-major order, before alpha, beta, bias and the pointwise chain.
struct ProductSums {
  WideValues sums;
  std::vector<double> norms;
  std::vector<int64_t> terms;

  [[nodiscard]] size_t size() const { return terms.size(); }
  [[nodiscard]] bool empty() const { return terms.empty(); }
  ProductSum operator[](int64_t index) const { return {sums.rounded(index), norms[index], terms[index]}; }
};

/// Several sets of operands for one case, such as those of its probes.
using OperandSets = std::span<const Operands* const>;

}  // namespace kerncheck::reference
