#pragma once

#include "reference/product_sums.hpp"

// The definition of the convolution ops, one output element at a time.
namespace kerncheck::reference {

/// One for each set.
std::vector<ProductSums> convolution_sums(const Case& problem, OperandSets sets);

}  // namespace kerncheck::reference
