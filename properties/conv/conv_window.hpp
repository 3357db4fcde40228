#pragma once

#include "ops/case.hpp"

namespace kerncheck {

/// A box of a convolution's output as a case of its own, with views of just the operands that it depends on.
struct ConvWindow {
  Case problem;
  ByRole<TensorView> tensors;
  /// The output as it was before the run, if beta is not 0.
  TensorView old;
  /// Where the box starts in the whole output.
  Dims origin;

  [[nodiscard]] const TensorView& output() const;
  /// The output's axis that runs through the groups.
  [[nodiscard]] size_t grouped_axis() const { return problem.op == Op::conv_backward_filter ? 0 : 1; }

  /// Indices [first, first + count) of an axis of the output. While there are several groups, the grouped axis is taken
  /// in whole groups, and the filter's channels not at all.
  [[nodiscard]] ConvWindow take(size_t axis, int64_t first, int64_t count) const;
  [[nodiscard]] ConvWindow element(const Dims& at) const;
  /// Along the groups if there are several, else the longest spatial axis, else another. Nothing for one element.
  [[nodiscard]] std::optional<std::array<ConvWindow, 2>> halves() const;

  [[nodiscard]] Operands read_operands() const;
};

}  // namespace kerncheck
