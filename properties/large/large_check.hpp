#pragma once

#include "properties/judge/judge.hpp"
#include "properties/large/contraction.hpp"
#include "properties/large/conv_window.hpp"

// Judges cases for which the naive reference is too slow, by giving it smaller problems. See docs/large-cases.md.
namespace kerncheck {

struct LargeJudgement {
  /// With a failure, its message.
  std::optional<FindingKind> kind;
  std::string message;
  ErrorMeasures errors;
  /// False if it could not vouch for every element.
  bool covers_all = true;
  std::optional<OutputRounding> output_rounding;
  /// The element that the message names, if it names one.
  Dims wrong;
};

/// Whether a case is judged by these checks, and not in full.
bool is_large(const Case& problem);

/// Whether they can judge it, and would take less time than the reference does.
bool is_quicker_to_project(const Case& problem);

/// The nearest case whose output is linear and exact on small integers: no activation, and plain alpha and beta.
Case projectable(Case problem);

/// On the exact probe: every element, by comparing random projections, and halving to find one that is wrong.
LargeJudgement judge_by_projection(const ConvWindow& whole, const Algorithm& algorithm, uint64_t key);

/// On the rounding probe: elements at the borders, at tile edges and at random, each by the naive loop.
LargeJudgement judge_by_sampling(const ConvWindow& whole, const Algorithm& algorithm, uint64_t key);

/// The first element that is not finite, judged by the naive loop.
LargeJudgement judge_non_finite(const ConvWindow& whole, const Algorithm& algorithm);

/// An FFT is linear too: a random signed sum of its outputs must be the transform of such a sum of its inputs.
class FftProjection {
 public:
  /// Before the run, which may destroy x.
  FftProjection(const Case& problem, const TensorView& x, uint64_t key);

  [[nodiscard]] LargeJudgement judge(const TensorView& y, Algorithm algorithm) const;

 private:
  /// A stretch of the summed axis, and the sum of the transforms over it.
  struct Stretch {
    int64_t first = 0;
    AxisWeights signs;
    Values expected;
  };

  Case problem_;
  /// The case that a stretch is summed into.
  Case reduced_;
  size_t axis_ = 0;
  std::vector<Stretch> stretches_;
};

}  // namespace kerncheck
