#pragma once

#include "reference/product_sums.hpp"

// The definition of matmul, one output element at a time.
namespace kerncheck::reference {

/// One for each set.
std::vector<ProductSums> matmul_sums(const Case& problem, OperandSets sets);

}  // namespace kerncheck::reference
