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
inline std::vector<RealProduct> real_products(bool first_is_complex, bool second_is_complex, bool conjugate_second) {
  const double sign = conjugate_second ? -1 : 1;
  const Weight real = parts_times(1, 0);
  const Weight first_imag = parts_times(0, 1);
  const Weight second_imag = parts_times(0, sign);
  if (first_is_complex && second_is_complex) {
    // With A = ar * br, B = ai * bi and S = (ar + ai) * (br + bi), the product is (A - B) + i (S - A - B).
    return {{real, real, real_times(1, -1)},
            {first_imag, second_imag, real_times(-1, -1)},
            {parts_times(1, 1), parts_times(1, sign), real_times(0, 1)}};
  }
  if (first_is_complex) return {{real, std::nullopt, real_times(1, 0)}, {first_imag, std::nullopt, real_times(0, 1)}};
  if (second_is_complex) return {{std::nullopt, real, real_times(1, 0)}, {std::nullopt, second_imag, real_times(0, 1)}};
  return {{std::nullopt, std::nullopt, real_times(1, 0)}};
}

}  // namespace kerncheck::lowering
