#include "properties/judge/judge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"
#include "properties/judge/comparison.hpp"

namespace kerncheck {
namespace {

/// Whether the element is the answer itself, which passes under any allowance and has no error to measure.
constexpr auto is_the_answer = [](Scalar got, const auto& exact) {
  return (got.real() == exact.real() && got.imag() == exact.imag()) ||
         (std::isnan(got.real()) && std::isnan(exact.real()));
};

}  // namespace

void keep_worst(ErrorMeasures& worst, const ErrorMeasures& errors) {
  worst = {std::max(worst.score, errors.score), std::max(worst.ulps, errors.ulps),
           std::max(worst.relative_l2, errors.relative_l2)};
}

Judge::Judge(Case problem, Operands inputs, Probe probe, const std::optional<Values>& expected)
    : problem_(std::move(problem)),
      inputs_(std::move(inputs)),
      probe_(probe),
      answer_(std::move(error_model_of(problem_.op)
                            .answers(problem_, std::array{&std::as_const(inputs_)}, expected.has_value())[0])) {
  if (!expected) return;
  answer_.exact = reference::WideValues(*expected);
  if (reference::needs_long_double(problem_)) answer_.exact = reference::WideValues(answer_.exact.as<long double>());
}

std::vector<Judge> Judge::for_each_of(const Case& problem, std::vector<std::pair<Operands, Probe>> data) {
  std::vector<const Operands*> sets(data.size());
  std::ranges::transform(data, sets.begin(), [](const auto& one) { return &one.first; });
  std::vector<Answer> answers = error_model_of(problem.op).answers(problem, sets, false);
  std::vector<Judge> judges;
  judges.reserve(data.size());
  for (auto& [inputs, probe] : data)
    judges.push_back(Judge(problem, std::move(inputs), probe, std::move(answers[judges.size()])));
  return judges;
}

void Judge::set_surroundings(const Case& whole, const DataPlan& plan) {
  for (const Role role : roles_of(whole)) surroundings_.largest_values[role] = plan.distributions[role].most;
  surroundings_.elements = most_elements(whole);
  surroundings_.has_equal_terms = has_broadcast_factors(whole);
}

Judgement Judge::judge(const Values& got, const Algorithm& algorithm, double least_score) const {
  if (auto exact = error_model_of(problem_.op).exact_judgement(*this, got, algorithm)) return std::move(*exact);
  if (answer_.exact.visit([&](const auto& exact) { return std::ranges::equal(got, exact, is_the_answer); })) return {};
  Judgement judgement =
      algorithm.winograd ? compare_at_best_phase(got, algorithm) : compare(got, algorithm, least_score);
  if (!judgement.is_gross || sums().empty() || has_whole_numbers(probe_) || probe_ == Probe::given) return judgement;
  // A sum that is kept in its 16-bit input type drifts far, or overflows, though no term is wrong.
  Algorithm narrow = algorithm;
  // A transform in 16 bits would excuse any value, and on this data no exact probe has shown the fault first.
  if (is_value_probe(probe_)) narrow = {.keeps_subnormals = algorithm.keeps_subnormals};
  narrow.accumulator = dtype_of(problem_, factor_roles(problem_.op)[0]);
  if (narrow.accumulator == DType::f16 || narrow.accumulator == DType::bf16)
    judgement.is_gross = !compare(got, narrow, score_limit).passed();
  return judgement;
}

/// Where a kernel's tiles start is its own affair, but they repeat from there.
Judgement Judge::compare_at_best_phase(const Values& got, const Algorithm& algorithm) const {
  const Dims& tile = algorithm.winograd->outputs;
  Dims phase(tile.size());
  Judgement best = compare(got, algorithm, 0, phase);
  if (best.passed()) return best;
  if (Judgement at_worst_place = compare(got, algorithm, 0); !at_worst_place.passed()) return at_worst_place;
  for (int64_t tried = 1; tried < element_count(tile) && !best.passed(); ++tried) {
    advance(phase, tile);
    Judgement next = compare(got, algorithm, 0, phase);
    if (next.errors.score < best.errors.score) best = std::move(next);
  }
  return best;
}

Judgement Judge::compare(const Values& got, const Algorithm& algorithm, double least_score,
                         const Dims& tile_phase) const {
  const Allowances allowances = error_model_of(problem_.op).allowances(*this, algorithm, tile_phase);
  return compare_output(dtype_of(problem_, output_role(problem_.op)), got, answer_.exact, allowances, algorithm,
                        least_score);
}

Values Judge::want() const {
  const DType dtype = dtype_of(problem_, output_role(problem_.op));
  Values values;
  for (const WideScalar& exact : answer_.exact.as<long double>()) values.push_back(round_to(dtype, exact));
  return values;
}

bool Judge::proves_little() const { return error_model_of(problem_.op).proves_little(*this); }

}  // namespace kerncheck
