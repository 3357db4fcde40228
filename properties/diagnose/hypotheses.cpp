#include "properties/diagnose/hypotheses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/diagnose/integer_mistakes.hpp"
#include "properties/judge/allowance.hpp"
#include "properties/strategy.hpp"
#include "reference/evaluate.hpp"

namespace kerncheck {
namespace {

/// A supposed answer need not be a whole number.
Probe rule_for_supposed(const Judge& right) { return is_value_probe(right.probe()) ? right.probe() : Probe::rounding; }

bool could_be_from(const FailingTrial& sample, const Mutant& mutant) {
  // What a chain lets through of an error depends on where its argument lies, and a quantized one on the very sums.
  const bool has_own_limits =
      !pointwise_chain(sample.problem()).empty() || values_of(Attribute::quantization, sample.problem()) > Numbers{0};
  if (has_own_limits) {
    const Judge mistaken(mutant.problem, mutant.inputs, rule_for_supposed(*sample.failure().judge));
    return mistaken.judge(sample.failure().got, sample.outcome.algorithm).passed();
  }
  const std::vector<WideScalar> supposed = reference::evaluate(mutant.problem, mutant.inputs);
  return could_be(sample, {supposed.begin(), supposed.end()});
}

/// Whether the mistake changes every sample, into its wrong output. It must also leave some sample a term to sum, as
/// any mistake that leaves out them all fits an output with no products in it.
bool reproduces(const Hypothesis& hypothesis, std::span<const FailingTrial> samples) {
  bool leaves_terms = false;
  for (const FailingTrial& sample : samples) {
    const Operands& inputs = sample.failure().judge->inputs();
    Mutant mutant{sample.problem(), inputs};
    hypothesis.mutate(mutant);
    if (mutant.problem == sample.problem() && mutant.inputs == inputs) return false;
    if (!could_be_from(sample, mutant)) return false;
    if (values_of(Attribute::quantization, mutant.problem) > Numbers{0})
      mutant.inputs = reference::centred_factors(mutant.problem, mutant.inputs);
    leaves_terms |= std::ranges::all_of(factor_roles(mutant.problem.op), [&](Role role) {
      return inputs[role].empty() || std::ranges::count(mutant.inputs[role], 0.0) < std::ssize(mutant.inputs[role]);
    });
  }
  return leaves_terms;
}

/// The factor is fitted to the first sample by least squares, and must then fit them all.
std::string matching_scale(std::span<const FailingTrial> samples) {
  Scalar overlap;
  double energy = 0;
  const Failure& first = samples.front().failure();
  for (size_t i = 0; i < first.got.size(); ++i) {
    const Scalar exact(first.judge->exact()[i]);
    overlap += first.got[i] * std::conj(exact);
    energy += squared_size(exact);
  }
  const Scalar factor = overlap / energy;
  const auto fits = [&](const FailingTrial& sample) {
    Values supposed = sample.failure().judge->exact().as<double>();
    for (Scalar& value : supposed) value *= factor;
    return could_be(sample, supposed);
  };
  if (!is_finite(factor) || !std::ranges::all_of(samples, fits)) return "";
  if (factor == 0.0) return "the output is all zeros";
  const bool is_real = std::abs(factor.imag()) < 1e-3 * std::abs(factor.real());
  return fmt::format(
      "the scale is off by a constant, {}",
      is_real ? fmt::format("{:.4g}", factor.real()) : fmt::format("{:.4g}{:+.4g}i", factor.real(), factor.imag()));
}

}  // namespace

bool could_be(const FailingTrial& failing, const Values& supposed) {
  const Judge& right = *failing.failure().judge;
  const Judge mistaken(failing.problem(), right.inputs(), rule_for_supposed(right), supposed);
  return mistaken.judge(failing.failure().got, failing.outcome.algorithm).passed();
}

std::string matching_mistake(std::span<const FailingTrial> samples) {
  // A flushed or saturated value is also what many mistakes would give, but those would show on ordinary data.
  if (is_range_probe(samples.front().failure().judge->probe())) return "";
  const Case& problem = samples.front().problem();
  for (const Hypothesis& hypothesis : strategy_of(problem.op).explaining.hypotheses(problem)) {
    if (reproduces(hypothesis, samples)) return hypothesis.text;
  }
  const std::string of_integers = matching_integer_mistake(samples);
  return of_integers.empty() ? matching_scale(samples) : of_integers;
}

}  // namespace kerncheck
