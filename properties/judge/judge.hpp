#pragma once

#include "reference/epilogue.hpp"
#include "reports/records/report.hpp"

// Whether an output is right. docs/judge.md derives the limits.
namespace kerncheck {

/// Honest kernels score below about 3.5, and inputs silently rounded to TF32 above 48.
constexpr double score_limit = 8;

struct Judgement {
  /// The elements over their limits. Empty with a score over the limit if only an FFT's rms error is too large.
  std::vector<int64_t> wrong;
  int64_t worst = 0;
  /// Whether some error is too large to be one of rounding.
  bool is_gross = false;
  ErrorMeasures errors;
  /// What the output shows, if rounding after each step could have made a difference.
  std::optional<OutputRounding> output_rounding;
  /// For a quantized case: the rules that give this very output.
  std::optional<RequantizationSet> requantizations;
  /// If they do not all give the definition's value at `worst`: that of the rule which it was held to.
  std::optional<Scalar> wanted;

  [[nodiscard]] bool passed() const { return errors.score <= score_limit; }
};

void keep_worst(ErrorMeasures& worst, const ErrorMeasures& errors);

/// The distance between neighbouring values of the dtype at this size.
double last_place(DType dtype, double size);

/// What one element may be off by.
struct Allowance {
  /// The error that scores 1. With 0, the element must be the correctly rounded answer.
  double unit = 0;
  /// An error above this is gross.
  double gross = 0;
  /// Whether a NaN or infinity elsewhere in the input may reach it.
  bool may_be_spoiled = false;
  /// Whether it may be finite where the answer is not.
  bool may_lose_nan = false;
  /// Bounds that are taken off an error before it is scored: that of an approximate function and of flushed inputs, and
  /// that of the roundings to the output's type before the last, which only `each_step` is granted.
  double approximation = 0;
  double step_roundings = 0;
  /// Whether a step on its way may overflow, after which it can be anything.
  bool may_overflow = false;

  [[nodiscard]] double granted(OutputRounding rounding) const {
    return approximation + (rounding == OutputRounding::each_step ? step_roundings : 0);
  }
};

struct Answer {
  reference::WideValues exact;
  /// For an op that sums products.
  reference::ProductSums sums;
};

struct DataPlan;

/// What is known of a larger case, of which the judged one is a part.
struct Surroundings {
  ByRole<double> largest_values{};
  /// Of its largest tensor.
  double elements = 0;
  /// Whether both factors are broadcast, which the strides of a part no longer show.
  bool has_equal_terms = false;
};

/// The right answer for one case and one set of inputs.
class Judge {
 public:
  /// `expected` stands in for the reference's answer.
  Judge(Case problem, Operands inputs, Probe probe, const std::optional<Values>& expected = std::nullopt);
  /// One for each of several sets of inputs, at less cost than one by one.
  static std::vector<Judge> for_each_of(const Case& problem, std::vector<std::pair<Operands, Probe>> data);

  /// For elements that are judged apart from their case. A transform brings them the errors of all of its data.
  void set_surroundings(const Case& whole, const DataPlan& plan);

  /// A score below `least_score` may be given as less than it is, which saves time. The verdict is the same.
  [[nodiscard]] Judgement judge(const Values& got, const Algorithm& algorithm, double least_score = 0) const;

  [[nodiscard]] const Case& problem() const { return problem_; }
  [[nodiscard]] const Operands& inputs() const { return inputs_; }
  [[nodiscard]] Probe probe() const { return probe_; }
  [[nodiscard]] const Surroundings& surroundings() const { return surroundings_; }
  [[nodiscard]] const reference::WideValues& exact() const { return answer_.exact; }
  [[nodiscard]] const reference::ProductSums& sums() const { return answer_.sums; }
  /// The answer as the output's dtype holds it.
  [[nodiscard]] Values want() const;
  /// Whether most outputs that have products to sum are 0, as they would be from a kernel that did nothing.
  [[nodiscard]] bool proves_little() const;

 private:
  Judge(Case problem, Operands inputs, Probe probe, Answer answer)
      : problem_(std::move(problem)), inputs_(std::move(inputs)), probe_(probe), answer_(std::move(answer)) {}

  [[nodiscard]] Judgement compare(const Values& got, const Algorithm& algorithm, double least_score,
                                  const Dims& tile_phase = {}) const;
  [[nodiscard]] Judgement compare_at_best_phase(const Values& got, const Algorithm& algorithm) const;

  Case problem_;
  Operands inputs_;
  Probe probe_;
  Answer answer_;
  Surroundings surroundings_;
};

}  // namespace kerncheck
