#pragma once

#include "backends/lowering/element_kernel.hpp"

namespace kerncheck::lowering {

/// One real convolution among those that make up a complex one.
struct RealProduct {
  /// The real number to take from each element of each factor. None for a real factor.
  std::optional<Weight> first;
  std::optional<Weight> second;
  /// What the result adds to the complex product.
  Weight contribution;
};

/// One product for two real factors, two for a real and a complex one, three (Gauss's trick) for two complex ones.
std::vector<RealProduct> real_products(bool first_is_complex, bool second_is_complex, bool conjugate_second);

}  // namespace kerncheck::lowering
