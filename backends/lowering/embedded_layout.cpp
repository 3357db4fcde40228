#include "backends/lowering/embedded_layout.hpp"

namespace kerncheck::lowering {
namespace {

std::optional<EmbeddedSide> embedded_side(const FftProblem& problem, int64_t FftAxis::*stride, bool is_halved) {
  const std::vector<FftAxis>& axes = problem.axes;
  EmbeddedSide side{.stride = axes.back().*stride};
  for (const FftAxis& axis : axes) {
    if (axis.*stride == 0) return std::nullopt;
    side.embed.push_back(axis.length);
  }
  if (is_halved) side.embed.back() = side.embed.back() / 2 + 1;
  for (size_t i = 1; i < axes.size(); ++i) {
    const int64_t outer = axes[i - 1].*stride;
    const int64_t inner = axes[i].*stride;
    if (outer % inner != 0 || outer / inner < side.embed[i]) return std::nullopt;
    side.embed[i] = outer / inner;
  }
  // The distance must not be 0, even for a single transform.
  side.distance = problem.batch.empty() ? side.embed[0] * axes[0].*stride : problem.batch[0].*stride;
  if (side.distance == 0) return std::nullopt;
  return side;
}

}  // namespace

std::optional<EmbeddedLayout> embedded_layout(const FftProblem& problem) {
  if (problem.batch.size() > 1) return std::nullopt;
  const auto in = embedded_side(problem, &FftAxis::in_stride, problem.op == Op::fft_c2r);
  const auto out = embedded_side(problem, &FftAxis::out_stride, problem.op == Op::fft_r2c);
  if (!in || !out) return std::nullopt;
  EmbeddedLayout layout{.batch = problem.batch.empty() ? 1 : problem.batch[0].length, .in = *in, .out = *out};
  for (const FftAxis& axis : problem.axes) layout.lengths.push_back(axis.length);
  if (problem.in_place && problem.op != Op::fft_c2c && problem.batch.empty()) {
    // In place, the real side is padded to the size of the complex one.
    const bool real_in = problem.op == Op::fft_r2c;
    (real_in ? layout.in : layout.out).distance = 2 * (real_in ? layout.out : layout.in).distance;
  }
  return layout;
}

}  // namespace kerncheck::lowering
