#pragma once

#include "backends/lowering/library_kernel.hpp"

namespace kerncheck::lowering {

/// A real convolution with no empty tensor, as a library is asked for it.
struct ConvProblem {
  /// conv_forward, conv_backward_data or conv_backward_filter.
  Op op = Op::conv_forward;
  /// x, w and y.
  ByRole<View> tensors;
  /// With no output_padding.
  ConvAxes axes;
  int64_t groups = 1;
  Mode mode = Mode::cross_correlation;
  /// Real alpha and beta.
  Epilogue epilogue;
  /// The bias gradient is asked for as the gradient of filters with one tap, on one channel of ones. So w is the bias.
  bool is_bias_gradient = false;
};

class ConvLibrary {
 public:
  virtual ~ConvLibrary() = default;
  /// Its algorithms are called `name` or `name/...`.
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// At least one kernel, the preferred one first, and with `every` all that take the problem.
  virtual LibraryOffer offer(const ConvProblem& problem, bool every) = 0;
  /// For a large product whose x and y have to be copied anyway: the layout that it is fastest on, if it knows one.
  [[nodiscard]] virtual std::optional<Layout> fastest_layout(const ConvProblem& /*problem*/) const {
    return std::nullopt;
  }
  /// Whether it answers `is_bias_gradient` with a routine for just that.
  [[nodiscard]] virtual bool has_bias_gradient() const { return false; }
  /// For a library that is slow to plan them all: only the algorithm of that name, or a refusal.
  virtual LibraryOffer offer_named(const ConvProblem& problem, std::string_view /*algorithm*/) {
    return offer(problem, true);
  }
};

}  // namespace kerncheck::lowering
