#pragma once

#include <memory>

#include "backends/lowering/program.hpp"
#include "ops/algorithm.hpp"

namespace kerncheck::lowering {

/// A real convolution with no empty tensor, as a library is asked for it.
struct ConvProblem {
  /// conv_forward, conv_backward_data or conv_backward_filter.
  Op op = Op::conv_forward;
  /// x, w and y.
  ByRole<View> tensors;
  /// With no output_padding.
  std::vector<ConvAxis> axes;
  int64_t groups = 1;
  Mode mode = Mode::cross_correlation;
  /// Real alpha and beta.
  Epilogue epilogue;
};

struct LibraryArguments {
  ByRole<std::byte*> data;
  std::byte* workspace = nullptr;
  void* stream = nullptr;
};

/// One algorithm of a library, planned for one problem.
class ConvKernel {
 public:
  virtual ~ConvKernel() = default;
  virtual void run(const LibraryArguments& arguments) const = 0;

  Algorithm algorithm;
  size_t workspace_bytes = 0;
  /// As in plugin::Plan.
  std::string details;
  std::string failure;
};

/// What lowering can do for a library that does not take a case as it is.
enum class ConvDetour {
  /// Bias and activation, with alpha and beta, in a pass of their own.
  epilogue,
  /// The same for alpha and beta alone.
  scaling,
  /// A reversed copy of the taps in place of the convolution mode.
  flip,
  /// A packed, aligned copy of a tensor.
  pack_x,
  pack_w,
  pack_y,
  /// A padded or cropped copy of x, and no padding.
  pad,
  /// Every tensor packed in f32 or f64.
  widen,
};

constexpr ConvDetour pack_detour(Role role) {
  if (role == Role::x) return ConvDetour::pack_x;
  return role == Role::w ? ConvDetour::pack_w : ConvDetour::pack_y;
}

struct ConvRefusal {
  std::string reason;
  /// What would help, if the library knows. Otherwise lowering tries each detour in turn.
  std::optional<ConvDetour> remedy;
};

using ConvKernels = std::vector<std::shared_ptr<const ConvKernel>>;
using ConvOffer = std::variant<ConvKernels, ConvRefusal>;

class ConvLibrary {
 public:
  virtual ~ConvLibrary() = default;
  /// Its algorithms are called `name` or `name/...`.
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// At least one kernel, the preferred one first, and with `every` all that take the problem.
  virtual ConvOffer offer(const ConvProblem& problem, bool every) = 0;
  /// For a large product whose x and y have to be copied anyway: the layout that it is fastest on, if it knows one.
  [[nodiscard]] virtual std::optional<Layout> fastest_layout(const ConvProblem& /*problem*/) const {
    return std::nullopt;
  }
  /// For a library that is slow to plan them all: only the algorithm of that name, or a refusal.
  virtual ConvOffer offer_named(const ConvProblem& problem, std::string_view /*algorithm*/) {
    return offer(problem, true);
  }
};

}  // namespace kerncheck::lowering
