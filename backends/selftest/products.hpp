#pragma once

#include "ops/case.hpp"

namespace kerncheck::selftest {

/// Positions in row-major order.
struct Product {
  int32_t output;
  int32_t first;
  int32_t second;
};

/// Every product of a convolution, for factors in the order of factor_roles. Unlike the reference, which gathers for
/// one output at a time, this scatters from one loop nest for all four ops.
std::vector<Product> products_of(const Case& problem);

}  // namespace kerncheck::selftest
