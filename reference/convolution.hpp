#pragma once

#include "ops/case.hpp"

// The definition of the four convolution ops, one output element at a time.
namespace kerncheck::reference {

/// The products p behind one output element.
struct ProductSum {
  WideScalar sum;
  /// Sum of |p|^2, and how many there are: the judge's measures of the rounding error to expect.
  double squares = 0;
  int64_t terms = 0;
};

/// For each output element in row-major order, before alpha, beta, bias and the pointwise chain.
std::vector<ProductSum> product_sums(const Case& problem, const Operands& operands);

/// out = chain(alpha * product + beta * out + bias), for the elements of one case's output.
class Epilogue {
 public:
  Epilogue(const Case& problem, const Operands& operands);

  [[nodiscard]] WideScalar apply(int64_t index, WideScalar product) const;
  /// beta * out. The old output is not read if beta is 0.
  [[nodiscard]] WideScalar scaled_old(int64_t index) const;
  [[nodiscard]] WideScalar bias(int64_t index) const;

 private:
  const Conv& conv_;
  const Values& old_;
  const Values& bias_;
  int64_t elements_per_channel_;
  std::vector<Pointwise> chain_;
};

std::vector<WideScalar> convolution(const Case& problem, const Operands& operands);

}  // namespace kerncheck::reference
