#include "properties/judge/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/rounding.hpp"

namespace kerncheck {
namespace {

/// Compares elements with the exact answer, as an output of one dtype can hold it.
template <class Real>
class OutputRule {
  using Exact = std::complex<Real>;

 public:
  OutputRule(DType dtype, double roundoff, bool keeps_subnormals = false)
      : dtype_(dtype),
        stored_(dtype),
        is_complex_(is_complex(dtype)),
        is_integer_(is_integer(dtype)),
        saturates_(saturates(dtype)),
        roundoff_(is_integer_ ? 0 : unit_roundoff(dtype)),
        is_narrow_(is_integer_ || roundoff_ > roundoff),
        least_(is_integer_ ? 0.5 : underflow_error(dtype, keeps_subnormals)),
        normal_(smallest_normal(dtype)),
        lowest_(lowest_value(dtype)),
        highest_(highest_value(dtype)) {}

  [[nodiscard]] Exact in_range(Exact exact) const {
    return saturates_ ? Exact(std::clamp<Real>(exact.real(), lowest_, highest_)) : exact;
  }

  /// An infinite part stands for any value that overflows to it. This takes the one nearest to the answer.
  [[nodiscard]] Exact before_overflow(Scalar got, Exact exact) const {
    const auto of_part = [&](double part, Real wanted) -> Real {
      if (!std::isinf(part)) return part;
      return part > 0 ? std::max<Real>(wanted, highest_) : std::min<Real>(wanted, lowest_);
    };
    return {of_part(got.real(), exact.real()), of_part(got.imag(), exact.imag())};
  }

  /// What is left of an error once a narrow output has been granted its one rounding.
  [[nodiscard]] double excess(double error, double size) const {
    return is_narrow_ ? std::max(0.0, error - roundoff_ * size - least_) : error;
  }
  /// The output's own part of the unit, if it is not granted apart.
  [[nodiscard]] double own_unit(double size) const { return is_narrow_ ? 0 : roundoff_ * size + least_; }
  /// The distance between neighbouring values at this size.
  [[nodiscard]] double last_place(double size) const {
    return is_integer_ ? 1 : 2 * roundoff_ * binade_of(std::max(size, normal_));
  }

  /// Whether the error scores no more than `score`, if the element has any unit at all.
  [[nodiscard]] bool scores_at_most(double score, double error, double size) const {
    return excess(error, size) <= score * own_unit(size);
  }

  /// `granted` is taken off the error first.
  [[nodiscard]] double score(Scalar got, Exact exact, double error, double size, double unit, double granted) const {
    const double left = excess(std::max(0.0, error - granted), size);
    if (unit > 0) return left / (unit + own_unit(size));
    return (granted > 0 ? left == 0 : is_correctly_rounded(got, exact)) ? 0 : HUGE_VAL;
  }

  /// Two roundings of a narrow output are a matter of precision, however large its last place.
  [[nodiscard]] double twice_rounded(Exact exact, double size, double unit) const {
    const bool needs_no_rounding = unit == 0 && is_correctly_rounded(Scalar(exact), exact);
    return needs_no_rounding || is_integer_ ? 0 : 2 * last_place(size);
  }

  [[nodiscard]] bool is_correctly_rounded(Scalar got, Exact exact) const {
    if constexpr (std::is_same_v<Real, double>) {
      return got.real() == stored_(exact.real()) && got.imag() == (is_complex_ ? stored_(exact.imag()) : 0);
    } else {
      return got == round_to(dtype_, exact);
    }
  }

 private:
  DType dtype_;
  Rounding stored_;
  bool is_complex_;
  bool is_integer_;
  bool saturates_;
  double roundoff_;
  bool is_narrow_;
  double least_;
  double normal_;
  double lowest_;
  double highest_;
};

/// The errors of one output, element by element.
template <class Real>
class Comparison {
  using Exact = std::complex<Real>;

 public:
  Comparison(DType dtype, const std::vector<Exact>& answer, const Allowances& allowances, const Algorithm& algorithm,
             double least_score)
      : rule_(dtype, allowances.roundoff, algorithm.keeps_subnormals),
        allowances_(allowances),
        output_rounding_(algorithm.output_rounding),
        least_score_(least_score),
        count_(std::max(1.0, static_cast<double>(answer.size()))) {
    Real squares = 0;
    for (const Exact& exact : answer) {
      const Scalar value(rule_.in_range(exact));
      if (is_finite(value)) squares += square_of(value.real()) + square_of(value.imag());
    }
    exact_squares_ = squares;
    exact_rms_ = static_cast<double>(std::sqrt(squares / count_));
  }

  /// Whether Real has the range for the squares of the errors.
  [[nodiscard]] bool has_range() const { return exact_squares_ < std::numeric_limits<Real>::max() / 4; }

  void add(int64_t index, Scalar got, const Exact& answer) {
    const Exact exact = rule_.in_range(answer);
    const Element element{index, got, exact, modulus(Scalar(exact)), modulus(Scalar(Exact(got) - exact))};
    if (element.error == 0) return;
    if (needs_no_allowance(element)) return measure(element);
    const Allowance allowance = allowances_.of_element(index);
    if (allowance.may_overflow) return;
    if (!std::isfinite(element.error)) {
      if (!is_rightly_non_finite(element, allowance)) record(element, allowance, HUGE_VAL);
      return;
    }
    ++allowances_seen_;
    measure(element);
    note_output_rounding(element, allowance);
    record(element, allowance, score_of(element, allowance, output_rounding_));
  }

  Judgement finish() {
    ErrorMeasures& errors = judgement_.errors;
    errors.relative_l2 =
        static_cast<double>(std::sqrt(exact_squares_ > 0 ? error_squares_ / exact_squares_ : error_squares_));
    if (allowances_.of_rms > 0) {
      const auto rms = static_cast<double>(std::sqrt(excess_squares_ / count_));
      errors.score = std::max(errors.score, rms / (allowances_.of_rms * exact_rms_ + allowances_.least));
    }
    return std::move(judgement_);
  }

 private:
  struct Element {
    int64_t index;
    Scalar got;
    Exact exact;
    double size;
    double error;
  };

  static Real square_of(double value) { return static_cast<Real>(value) * value; }

  /// Whether it would pass under any allowance, and could not raise the score.
  [[nodiscard]] bool needs_no_allowance(const Element& element) const {
    // These few show whether the output could have been rounded after each step.
    constexpr int64_t always_seen = 8;
    const double negligible = std::min(score_limit, std::max(least_score_, judgement_.errors.score));
    return allowances_seen_ >= always_seen && std::isfinite(element.error) &&
           rule_.scores_at_most(negligible, element.error, element.size) &&
           (!allowances_.has_exact_elements || rule_.is_correctly_rounded(element.got, element.exact));
  }

  void measure(const Element& element) {
    error_squares_ += square_of(element.error);
    if (allowances_.of_rms > 0) excess_squares_ += square_of(rule_.excess(element.error, element.size));
    // An element that happens to be near 0 has no more accuracy than the others.
    const double place = rule_.last_place(std::max(element.size, exact_rms_));
    if (double& ulps = judgement_.errors.ulps; element.error > ulps * place) ulps = element.error / place;
  }

  [[nodiscard]] double score_of(const Element& element, const Allowance& allowance, OutputRounding rounding) const {
    return rule_.score(element.got, element.exact, element.error, element.size, allowance.unit,
                       allowance.granted(rounding));
  }

  /// For an element that is not finite, or whose answer is not.
  [[nodiscard]] bool is_rightly_non_finite(const Element& element, const Allowance& allowance) const {
    if (is_finite(element.got)) return allowance.may_lose_nan;
    if (allowance.may_be_spoiled || !std::isfinite(element.size) ||
        rule_.is_correctly_rounded(element.got, element.exact))
      return true;
    Element nearest = element;
    nearest.error = modulus(Scalar(rule_.before_overflow(element.got, element.exact) - element.exact));
    return std::isfinite(nearest.error) && score_of(nearest, allowance, output_rounding_) <= score_limit;
  }

  void note_output_rounding(const Element& element, const Allowance& allowance) {
    using enum OutputRounding;
    if (allowance.step_roundings > 0 && score_of(element, allowance, each_step) <= score_limit) {
      const bool needs_steps = score_of(element, allowance, once) > score_limit;
      judgement_.output_rounding = std::max(judgement_.output_rounding, {needs_steps ? each_step : once});
    }
  }

  void record(const Element& element, const Allowance& allowance, double score) {
    if (score > score_limit) {
      judgement_.wrong.push_back(element.index);
      const double of_precision =
          std::max(allowance.gross, rule_.twice_rounded(element.exact, element.size, allowance.unit)) +
          allowance.granted(OutputRounding::each_step);
      judgement_.is_gross |= !std::isfinite(element.error) || element.error > of_precision;
    }
    if (score > judgement_.errors.score) {
      judgement_.errors.score = score;
      judgement_.worst = element.index;
    }
  }

  OutputRule<Real> rule_;
  const Allowances& allowances_;
  OutputRounding output_rounding_;
  double least_score_;
  double count_;
  double exact_rms_ = 0;
  Real exact_squares_ = 0;
  Real error_squares_ = 0;
  Real excess_squares_ = 0;
  int64_t allowances_seen_ = 0;
  Judgement judgement_;
};

// Flattened, so that the values stay in registers.
template <class Real>
[[gnu::flatten]] std::optional<Judgement> compare_in(DType dtype, const Values& got,
                                                     const std::vector<std::complex<Real>>& exact,
                                                     const Allowances& allowances, const Algorithm& algorithm,
                                                     double least_score) {
  Comparison<Real> comparison(dtype, exact, allowances, algorithm, least_score);
  if (!comparison.has_range()) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(exact); ++i) comparison.add(i, got[i], exact[i]);
  return comparison.finish();
}

}  // namespace

double last_place(DType dtype, double size) { return OutputRule<double>(dtype, 0).last_place(size); }

Judgement compare_output(DType dtype, const Values& got, const reference::WideValues& exact,
                         const Allowances& allowances, const Algorithm& algorithm, double least_score) {
  const auto compare = [&](const auto& answer) {
    return compare_in(dtype, got, answer, allowances, algorithm, least_score);
  };
  std::optional<Judgement> in_own_type = exact.visit(compare);
  Judgement judgement = in_own_type ? std::move(*in_own_type) : compare(exact.as<long double>()).value();
  if (!allowances.must_keep_nan || !judgement.passed() || !std::ranges::all_of(got, is_finite)) return judgement;
  // Which outputs of a transform a NaN reaches depends on the algorithm, but it cannot vanish.
  for (int64_t i = 0; i < std::ssize(exact); ++i) {
    if (!is_finite(exact.rounded(i)))
      return {.wrong = {i}, .worst = i, .is_gross = true, .errors = {.score = HUGE_VAL}};
  }
  return judgement;
}

}  // namespace kerncheck
