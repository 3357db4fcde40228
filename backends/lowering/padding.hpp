#pragma once

#include "backends/lowering/program.hpp"

// The passes that stand in for a library's own padding.
namespace kerncheck::lowering {

struct Padding {
  ConvAxes axes;
  PaddingMode mode = PaddingMode::zeros;

  /// The shape of x with the padding applied (sign 1) or taken off (sign -1).
  [[nodiscard]] Dims applied_to(Dims shape, int64_t sign = 1) const;
};

/// A new temporary that holds x + `shift`, padded or cropped. In the mode `zeros`, the padding holds `filler`.
View padded_copy(Program& program, const Term& x, const Padding& padding, DType dtype, const Dims& order, double shift,
                 double filler);

/// The gradient of x, from that of the padded x. That is a temporary, in which the padding is added to the elements
/// that it was filled from.
View folded_gradient(Program& program, const View& padded, const Padding& padding, const Dims& order);

}  // namespace kerncheck::lowering
