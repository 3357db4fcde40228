#include "properties/judge/chain_rules.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"
#include "properties/judge/sum_rules.hpp"

namespace kerncheck::chain_rules {
namespace {

/// An exact value, and the parts of an Allowance by which a kernel's own may differ from it.
template <class Real>
struct Uncertain {
  Real value = 0;
  double unit = 0;
  double approximation = 0;
  double step_roundings = 0;
  double gross = 0;

  [[nodiscard]] double size() const { return static_cast<double>(std::abs(value)); }
  [[nodiscard]] double radius() const { return score_limit * unit + approximation + step_roundings; }

  void add_errors(const Uncertain& argument, double slope) {
    unit += slope * argument.unit;
    approximation += slope * argument.approximation;
    step_roundings += slope * argument.step_roundings;
  }
};

/// A kernel holds an operand in its arithmetic, which may be narrower than a tensor's type. With a pass for each step
/// it may hold a constant in the output's type, which a tensor already has.
template <class Real>
Uncertain<Real> held(double value, const Arithmetic& arithmetic) {
  const auto error_in = [&](const Rounding& round) {
    return std::isfinite(value) ? std::abs(round(value) - value) : 0;
  };
  return {.value = value,
          .unit = error_in(arithmetic.in_type),
          .step_roundings = arithmetic.has_narrow_output ? error_in(arithmetic.in_output) : 0};
}

/// The result has the errors of each side that the kernel may have picked.
template <class Real>
Uncertain<Real> selected(const Uncertain<Real>& left, const Uncertain<Real>& right, bool picks_greater) {
  const Real lead = picks_greater ? left.value - right.value : right.value - left.value;
  Uncertain<Real> result = lead >= 0 ? left : right;
  if (std::abs(lead) <= left.radius() + right.radius()) {
    result.unit = std::max(left.unit, right.unit);
    result.approximation = std::max(left.approximation, right.approximation);
    result.step_roundings = std::max(left.step_roundings, right.step_roundings);
  }
  result.gross = std::max(left.gross, right.gross);
  return result;
}

template <class Real>
Uncertain<Real> through_selection(const Step& step, const Uncertain<Real>& left, const Uncertain<Real>& right,
                                  const Arithmetic& arithmetic) {
  const Uncertain<Real> first = selected(left, right, step.fn != Pointwise::min);
  return step.fn == Pointwise::clamp ? selected(first, held<Real>(step.upper_bound, arithmetic), false) : first;
}

/// The most by which a curve magnifies an error within the argument's radius. It is monotone on either side of its
/// turning point.
template <class Real>
double slope_near(const PointwiseRow& row, const Uncertain<Real>& argument, Real parameter, Real result) {
  const double radius = argument.radius();
  if (radius == 0) return 0;
  const auto change_at = [&](Real at) { return std::abs(row.definition.at<Real>(at, parameter, 0) - result); };
  Real change = std::max(change_at(argument.value - radius), change_at(argument.value + radius));
  if (row.turning_point && std::abs(*row.turning_point - argument.value) < radius)
    change = std::max(change, change_at(*row.turning_point));
  return static_cast<double>(change / radius);
}

/// How much of an error on its left and on its right a step passes on. Infinite if a divisor may be 0.
template <class Real>
std::array<double, 2> slopes_of(const PointwiseRow& row, const Uncertain<Real>& left, const Uncertain<Real>& right,
                                Real result) {
  switch (row.kind) {
    case PointwiseKind::selection:
    case PointwiseKind::sum: break;
    case PointwiseKind::product: return {right.size() + right.radius(), left.size()};
    case PointwiseKind::quotient: {
      const double divisor = right.size() - right.radius();
      if (divisor <= 0) return {HUGE_VAL, HUGE_VAL};
      return {1 / divisor, static_cast<double>(std::abs(result)) / divisor};
    }
    case PointwiseKind::curve: return {slope_near(row, left, right.value, result), left.value < 0 ? left.size() : 0};
  }
  return {1, 1};
}

template <class Real>
Uncertain<Real> through_arithmetic(const PointwiseRow& row, const Uncertain<Real>& left, const Uncertain<Real>& right,
                                   Real value, const Arithmetic& arithmetic) {
  Uncertain<Real> result{.value = value};
  const auto [of_left, of_right] = slopes_of(row, left, right, value);
  result.add_errors(left, of_left);
  result.add_errors(right, of_right);
  result.unit += arithmetic.roundoff * row.evaluation_error.at(left.size(), result.size()) + arithmetic.underflow;
  if (arithmetic.approximates) result.approximation += row.approximation_error.at(left.size(), result.size());
  // A flat stretch is no reason to call a small error gross.
  result.gross =
      (row.kind == PointwiseKind::curve ? std::max(1.0, of_left) : of_left) * left.gross + of_right * right.gross;
  if (row.saturates) result.gross = std::min(result.gross, gross_share);
  if (row.kind == PointwiseKind::sum) result.gross += gross_share * right.size();
  return result;
}

}  // namespace

Arithmetic::Arithmetic(const Case& problem, const Algorithm& algorithm)
    : type(arithmetic_of(algorithm, problem)),
      roundoff(allowances_in_arithmetic(algorithm, problem).roundoff),
      underflow(underflow_error(type, algorithm.keeps_subnormals)),
      output(dtype_of(problem, output_role(problem.op))),
      in_type(type),
      in_output(output),
      has_narrow_output(!is_integer(output) && unit_roundoff(output) > roundoff),
      rounds_each_step(has_narrow_output && algorithm.output_rounding == OutputRounding::each_step),
      approximates(algorithm.approximate_functions),
      keeps_subnormals(algorithm.keeps_subnormals) {}

bool only_selects(std::span<const Step> chain) {
  return std::ranges::all_of(chain, [](const Step& step) { return row_of(step.fn).kind == PointwiseKind::selection; });
}

template <class Real>
Allowance carried_through(const Steps& chain, const reference::ChainValues<Real>& values,
                          const reference::ChainValues<Real>& operands, Allowance entering, double additions,
                          const Arithmetic& arithmetic) {
  ShortVector<Uncertain<Real>, 4> way(chain.size() + 1);
  way[0] = {values[0], entering.unit, entering.approximation, entering.step_roundings, entering.gross};
  const bool stores_may_overflow = arithmetic.rounds_each_step && !saturates(arithmetic.output);
  const double highest =
      std::min(highest_value(arithmetic.type), stores_may_overflow ? highest_value(arithmetic.output) : HUGE_VAL);
  bool is_linear = true;
  for (size_t i = 0; i < chain.size(); ++i) {
    const Step& step = chain[i];
    const PointwiseRow& row = row_of(step.fn);
    const bool is_selection = row.kind == PointwiseKind::selection;
    // After an overflow, one function gives its limit and another a NaN.
    entering.may_overflow |= !is_selection && (i > 0 || step.operand != StepOperand::none || !row.saturates) &&
                             way[i].size() + way[i].radius() >= highest;
    const Uncertain<Real> right =
        step.operand == StepOperand::step ? way[step.source] : held<Real>(static_cast<double>(operands[i]), arithmetic);
    Uncertain<Real>& result = way[i + 1] = is_selection
                                               ? through_selection(step, way[i], right, arithmetic)
                                               : through_arithmetic(row, way[i], right, values[i + 1], arithmetic);
    is_linear = is_linear && !is_selection && row.kind != PointwiseKind::curve;
    // While the chain is linear, a kernel may start its sum from an addend, which every addition then rounds.
    if (is_linear && row.kind == PointwiseKind::sum)
      result.unit += arithmetic.roundoff * std::sqrt(additions + 2) * right.size();
    if (arithmetic.has_narrow_output && !is_selection && !only_selects(std::span(chain).subspan(i + 1))) {
      result.step_roundings += std::max(unit_roundoff(arithmetic.output) * (result.size() + result.radius()),
                                        underflow_error(arithmetic.output, arithmetic.keeps_subnormals));
    }
    if (arithmetic.has_narrow_output && i + 1 < chain.size())
      result.step_roundings += sum_rules::saturation_loss(arithmetic.output, result.size());
    entering.may_overflow |= !std::isfinite(result.radius()) || result.size() >= highest_value(arithmetic.type);
  }
  const Uncertain<Real>& leaving = way[chain.size()];
  entering.unit = leaving.unit;
  entering.approximation = leaving.approximation;
  entering.step_roundings = leaving.step_roundings;
  entering.gross = leaving.gross;
  return entering;
}

template Allowance carried_through(const Steps&, const reference::ChainValues<double>&,
                                   const reference::ChainValues<double>&, Allowance, double, const Arithmetic&);
template Allowance carried_through(const Steps&, const reference::ChainValues<long double>&,
                                   const reference::ChainValues<long double>&, Allowance, double, const Arithmetic&);

}  // namespace kerncheck::chain_rules
