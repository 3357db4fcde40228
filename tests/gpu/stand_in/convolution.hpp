#pragma once

#include "ops/case.hpp"
#include "tests/gpu/stand_in/machine.hpp"

namespace kerncheck::stand_in {

/// The ways in which real kernels are less exact than a sum that is rounded once.
struct Roughness {
  /// As tensor cores do to f32.
  bool rounds_to_tf32 = false;
  /// The product is rounded to this type before alpha, beta and all that follows.
  std::optional<DType> staged_in;
  /// Each sum is added to the output in this many parts, and so is rounded to the output's type on the way.
  int64_t splits = 1;
  /// If not 0: the width of a Winograd tile. Those of 16-bit tensors are stored in their type, unless they are 13 wide.
  int64_t winograd_tile = 0;
};

/// A real convolution, as a library was told it.
struct Convolution {
  Op op = Op::conv_forward;
  /// x, w and y, already reached through the machine. The output's data is not used by `products`.
  ByRole<TensorView> tensors;
  ConvAxes axes;
  int64_t groups = 1;
  Mode mode = Mode::cross_correlation;
  /// Products are rounded to this type once they are summed.
  DType compute_type = DType::f32;
  Roughness roughness;
};

/// The sum of products for each output element, in row-major order.
Values products(const Convolution& convolution);

/// Rounds each value to the tensor's type.
void store_rounded(const TensorView& tensor, Values values);

/// out = alpha * products + beta * out.
void convolve(const Convolution& convolution, double alpha, double beta);

}  // namespace kerncheck::stand_in
