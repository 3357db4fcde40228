#include "properties/judge/judge.hpp"

#include <algorithm>
#include <cmath>

#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"

namespace kerncheck {
namespace {

/// Compares elements with the exact answer, as an output of one dtype can hold it.
class OutputRule {
 public:
  OutputRule(DType dtype, double roundoff)
      : dtype_(dtype),
        is_integer_(is_integer(dtype)),
        roundoff_(is_integer_ ? 0 : unit_roundoff(dtype)),
        is_narrow_(is_integer_ || roundoff_ > roundoff),
        least_(is_integer_ ? 0.5 : smallest_normal(dtype)),
        lowest_(lowest_value(dtype)),
        highest_(highest_value(dtype)) {}

  [[nodiscard]] WideScalar in_range(WideScalar exact) const {
    return is_integer_ ? WideScalar(std::clamp<long double>(exact.real(), lowest_, highest_)) : exact;
  }

  /// What is left of an error once a narrow output has been granted its one rounding.
  [[nodiscard]] double excess(double error, double size) const {
    return is_narrow_ ? std::max(0.0, error - roundoff_ * size - least_) : error;
  }
  /// The output's own part of the unit, if it is not granted apart.
  [[nodiscard]] double own_unit(double size) const { return is_narrow_ ? 0 : roundoff_ * size + least_; }
  /// The distance between neighbouring values at this size.
  [[nodiscard]] double last_place(double size) const {
    return is_integer_
               ? 1
               : 2 * roundoff_ *
                     std::bit_cast<double>(std::bit_cast<uint64_t>(std::max(size, least_)) & 0x7FF0000000000000U);
  }

  /// `granted` is taken off the error first.
  [[nodiscard]] double score(Scalar got, WideScalar exact, double error, double size, double unit,
                             double granted) const {
    const double left = excess(std::max(0.0, error - granted), size);
    if (unit > 0) return left / (unit + own_unit(size));
    return (granted > 0 ? left == 0 : is_correctly_rounded(got, exact)) ? 0 : HUGE_VAL;
  }

  [[nodiscard]] bool is_correctly_rounded(Scalar got, WideScalar exact) const { return got == round_to(dtype_, exact); }

 private:
  DType dtype_;
  bool is_integer_;
  double roundoff_;
  bool is_narrow_;
  double least_;
  double lowest_;
  double highest_;
};

}  // namespace

void keep_worst(ErrorMeasures& worst, const ErrorMeasures& errors) {
  worst = {std::max(worst.score, errors.score), std::max(worst.ulps, errors.ulps),
           std::max(worst.relative_l2, errors.relative_l2)};
}

double last_place(DType dtype, double size) { return OutputRule(dtype, 0).last_place(size); }

Judge::Judge(Case problem, Operands inputs, Probe probe, const std::optional<Values>& expected)
    : problem_(std::move(problem)),
      inputs_(std::move(inputs)),
      probe_(probe),
      answer_(error_model_of(problem_.op).answer(problem_, inputs_, expected.has_value())) {
  if (expected) answer_.exact.assign(expected->begin(), expected->end());
}

Judgement Judge::judge(const Values& got, const Algorithm& algorithm) const {
  Judgement judgement = algorithm.winograd ? compare_at_best_phase(got, algorithm) : compare(got, algorithm);
  if (!judgement.is_gross || sums().empty() || (probe_ != Probe::rounding && probe_ != Probe::same_sign))
    return judgement;
  // A long sum that is kept in its 16-bit input type drifts far, though no term is wrong.
  Algorithm narrow = algorithm;
  narrow.accumulator = dtype_of(problem_, factor_roles(problem_.op)[0]);
  if (narrow.accumulator == DType::f16 || narrow.accumulator == DType::bf16)
    judgement.is_gross = !compare(got, narrow).passed();
  return judgement;
}

/// Where a kernel's tiles start is its own affair, but they repeat from there.
Judgement Judge::compare_at_best_phase(const Values& got, const Algorithm& algorithm) const {
  const Dims& tile = algorithm.winograd->outputs;
  Dims phase(tile.size());
  Judgement best = compare(got, algorithm, phase);
  if (best.passed()) return best;
  if (Judgement at_worst_place = compare(got, algorithm); !at_worst_place.passed()) return at_worst_place;
  for (int64_t tried = 1; tried < element_count(tile) && !best.passed(); ++tried) {
    advance(phase, tile);
    Judgement next = compare(got, algorithm, phase);
    if (next.errors.score < best.errors.score) best = std::move(next);
  }
  return best;
}

Judgement Judge::compare(const Values& got, const Algorithm& algorithm, const Dims& tile_phase) const {
  const Allowances allowances = error_model_of(problem_.op).allowances(*this, algorithm, tile_phase);
  const OutputRule rule(dtype_of(problem_, output_role(problem_.op)), allowances.roundoff);
  double exact_squares = 0;
  for (const WideScalar& exact : answer_.exact) {
    const Scalar value(rule.in_range(exact));
    if (is_finite(value)) exact_squares += squared_size(value);
  }
  const double count = std::max(1.0, static_cast<double>(answer_.exact.size()));
  const double exact_rms = std::sqrt(exact_squares / count);

  Judgement judgement;
  double error_squares = 0;
  double excess_squares = 0;
  for (int64_t i = 0; i < std::ssize(answer_.exact); ++i) {
    const Allowance& allowance = allowances.of_element[i];
    const WideScalar exact = rule.in_range(answer_.exact[i]);
    const double size = modulus(Scalar(exact));
    double error = modulus(Scalar(WideScalar(got[i]) - exact));
    double score = 0;
    if (!std::isfinite(error)) {
      const bool is_right = is_finite(got[i]) ? allowance.may_lose_nan
                                              : allowance.may_be_spoiled || !std::isfinite(size) ||
                                                    rule.is_correctly_rounded(got[i], exact);
      error = score = is_right ? 0 : HUGE_VAL;
    } else if (error > 0) {
      error_squares += error * error;
      // An element that happens to be near 0 has no more accuracy than the others.
      judgement.errors.ulps = std::max(judgement.errors.ulps, error / rule.last_place(std::max(size, exact_rms)));
      const double excess = rule.excess(error, size);
      excess_squares += excess * excess;
      const auto score_under = [&](OutputRounding rounding) {
        return rule.score(got[i], exact, error, size, allowance.unit, allowance.granted(rounding));
      };
      score = score_under(algorithm.output_rounding);
      if (allowance.step_roundings > 0 && score_under(OutputRounding::each_step) <= score_limit) {
        const bool needs_steps = score_under(OutputRounding::once) > score_limit;
        judgement.output_rounding =
            std::max(judgement.output_rounding, {needs_steps ? OutputRounding::each_step : OutputRounding::once});
      }
    }
    if (score > score_limit) {
      judgement.wrong.push_back(i);
      // Two roundings of a narrow output are a matter of precision, however large its last place.
      const bool needs_no_rounding = allowance.unit == 0 && rule.is_correctly_rounded(Scalar(exact), exact);
      const double twice_rounded =
          needs_no_rounding || is_integer(dtype_of(problem_, output_role(problem_.op))) ? 0 : 2 * rule.last_place(size);
      judgement.is_gross |= !std::isfinite(error) || error > std::max(allowance.gross, twice_rounded) +
                                                                 allowance.granted(OutputRounding::each_step);
    }
    if (score > judgement.errors.score) {
      judgement.errors.score = score;
      judgement.worst = i;
    }
  }
  judgement.errors.relative_l2 =
      exact_squares > 0 ? std::sqrt(error_squares / exact_squares) : std::sqrt(error_squares);
  if (allowances.of_rms > 0) {
    const double rms_score = std::sqrt(excess_squares / count) / (allowances.of_rms * exact_rms + allowances.least);
    judgement.errors.score = std::max(judgement.errors.score, rms_score);
  }
  // Which outputs of a transform a NaN reaches depends on the algorithm, but it cannot vanish.
  const auto spoiled =
      std::ranges::find_if(answer_.exact, [](const WideScalar& exact) { return !is_finite(Scalar(exact)); });
  if (allowances.must_keep_nan && judgement.passed() && spoiled != answer_.exact.end() &&
      std::ranges::all_of(got, is_finite)) {
    const int64_t first = spoiled - answer_.exact.begin();
    return {.wrong = {first}, .worst = first, .is_gross = true, .errors = {.score = HUGE_VAL}};
  }
  return judgement;
}

Values Judge::want() const {
  const DType dtype = dtype_of(problem_, output_role(problem_.op));
  Values values;
  for (const WideScalar& exact : answer_.exact) values.push_back(round_to(dtype, exact));
  return values;
}

bool Judge::proves_little() const { return error_model_of(problem_.op).proves_little(*this); }

}  // namespace kerncheck
