// Which of the rules in sum_rules.hpp apply, and to what magnitudes.

#include "properties/judge/sum_of_products.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/judge/chain_rules.hpp"
#include "properties/judge/product_magnitudes.hpp"
#include "properties/judge/quantized.hpp"
#include "properties/judge/sum_rules.hpp"
#include "properties/judge/winograd.hpp"

namespace kerncheck {
namespace {

/// For a transform that is not named. Winograd F(4x4, 3x3) scores 50 on the rule for direct sums.
constexpr double transform_factor = 16;

/// The additions of a transform's own stages, which a sparse sum is no longer long enough to stand for.
constexpr double stage_additions = 16;

/// A Winograd kernel sums over the channels, and through a tile on the way in and on the way out.
double winograd_additions(double terms, double nonzero_terms, const Winograd& winograd) {
  double additions = std::min(nonzero_terms, terms / static_cast<double>(element_count(winograd.taps)));
  for (size_t a = 0; a < winograd.taps.size(); ++a)
    additions += 2 * static_cast<double>(winograd.outputs[a] + winograd.taps[a] - 1);
  return additions;
}

/// Vendors differ on relu(NaN), and on functions that clamp their argument.
bool may_swallow_nan(const Step& step) {
  const PointwiseKind kind = row_of(step.fn).kind;
  return kind == PointwiseKind::selection || kind == PointwiseKind::curve;
}

bool may_have_equal_terms(const Judge& judge, const ProductForm& form) {
  return form.has_equal_terms || judge.probe() == Probe::given || judge.surroundings().has_equal_terms ||
         has_broadcast_factors(judge.problem());
}

class ElementAllowances {
 public:
  ElementAllowances(const Judge& judge, const ProductForm& form, const Algorithm& algorithm,
                    const Allowances& allowances, const Dims& tile_phase)
      : judge_(judge),
        algorithm_(algorithm),
        blend_(form.blend),
        epilogue_(judge.problem(), judge.inputs()),
        chain_arithmetic_(judge.problem(), algorithm),
        only_selects_(chain_rules::only_selects(epilogue_.chain())),
        may_swallow_nan_(std::ranges::any_of(epilogue_.chain(), may_swallow_nan)),
        output_(dtype_of(judge.problem(), output_role(judge.problem().op))),
        is_direct_(algorithm.kind == AlgorithmClass::direct),
        squashes_(saturates(judge.problem())),
        // Those of a case with an epilogue are scaled to suit it.
        has_whole_numbers_(has_whole_numbers(judge.probe()) && judge.problem().epilogue().steps.empty()),
        has_narrow_output_(!is_integer(output_) && unit_roundoff(output_) > allowances.roundoff) {
    const Case& problem = judge.problem();
    const std::optional<Winograd>& winograd = algorithm.winograd;
    arithmetic_ = {.roundoff = allowances.roundoff,
                   .storage_roundoff =
                       input_roundoff(algorithm) + (winograd && winograd->dtype ? unit_roundoff(*winograd->dtype) : 0),
                   .floor = allowances.least,
                   .exact_below = std::ldexp(1.0, precision_bits(arithmetic_of(algorithm, problem))),
                   .truncates = algorithm.truncates,
                   .has_equal_terms = may_have_equal_terms(judge, form),
                   .alpha = modulus(blend_.alpha),
                   .grid = scalar_grid(blend_)};
    const Probe probe = judge.probe();
    if (is_range_probe(probe) && can_scale(problem, passage_of(algorithm, problem))) {
      arithmetic_.floor = underflow_of_sum(judge, form, algorithm);
      highest_sum_ = highest_value(passage_of(algorithm, problem).arithmetic);
    }
    if (probe == Probe::subnormal || probe == Probe::given)
      flushed_inputs_ = subnormal_inputs_error(judge, form, algorithm);
    const auto terms = static_cast<double>(form.longest_sum);
    nonzero_terms_ = probe == Probe::sparse
                         ? std::min(terms, static_cast<double>(form.repeats) * most_nonzero_terms(judge, form))
                         : terms;
    if (is_direct_) return;
    tensor_size_ = arithmetic_.alpha * tensor_scale(judge, nonzero_terms_, algorithm);
    transform_additions_ = std::min(terms, nonzero_terms_ + stage_additions);
    if (!winograd) return;
    transform_additions_ = winograd_additions(terms, nonzero_terms_, *winograd);
    amplification_ = winograd_amplification(*winograd, shape_of(problem, output_role(problem.op)), tile_phase);
    // The amplification is a mean over the taps, and a sparse filter may have only the worst of them.
    if (probe == Probe::sparse) tensor_size_ *= std::sqrt(static_cast<double>(element_count(winograd->taps)));
  }

  /// A step may select a bound, which has no error.
  [[nodiscard]] bool has_exact_elements() const { return has_whole_numbers_ || !epilogue_.chain().empty(); }

  [[nodiscard]] Allowance allowance(int64_t i) const {
    const sum_rules::Sum sum = magnitudes(i);
    const bool has_planted_nan = judge_.probe() == Probe::non_finite;
    const bool may_be_spoiled = has_planted_nan && !(is_direct_ && algorithm_.propagates_nan);
    // A NaN that has reached an element rightly, or that may have spread to it, can then have become any number.
    const bool may_hide_nan = may_swallow_nan_ && (may_be_spoiled || std::isnan(judge_.exact()[i].real()));
    const double unit = may_hide_nan ? HUGE_VAL : unit_of(sum);
    const double steps = has_narrow_output_ ? sum_rules::step_roundings(output_, passes_of(i, unit == 0)) : 0;
    const Allowance of_sum{
        .unit = unit,
        .gross = gross_error(i, sum),
        .may_be_spoiled = may_be_spoiled,
        .may_lose_nan = may_hide_nan || (has_planted_nan && !algorithm_.propagates_nan),
        .approximation = flushed_inputs_,
        .step_roundings = steps,
        .may_overflow = is_range_probe(judge_.probe()) && may_overflow(i, sum, score_limit * unit + steps)};
    if (epilogue_.chain().empty() || may_hide_nan) return of_sum;
    return judge_.sums().sums.visit([&](const auto& sums) { return after_chain(i, sums[i], of_sum, sum.additions); });
  }

 private:
  [[nodiscard]] double own_size(int64_t i) const { return arithmetic_.alpha * products_size(judge_.sums()[i]); }

  [[nodiscard]] sum_rules::Sum magnitudes(int64_t i) const {
    const reference::ProductSum product = judge_.sums()[i];
    const auto terms = static_cast<double>(product.terms);
    const bool has_addends = blend_.beta != 0.0 || blend_.has_bias;
    return {
        .additions = is_direct_ ? std::min(terms, nonzero_terms_) : transform_additions_,
        .size = is_direct_ ? own_size(i) : tensor_size_ * (algorithm_.winograd ? amplification_[i] : transform_factor),
        .addends = has_addends ? modulus(epilogue_.scaled_old<double>(i)) + modulus(epilogue_.bias(i)) : 0,
        .value = arithmetic_.alpha * modulus(product.sum),
        .largest_partial = sum_rules::largest_partial_sum(terms, product.norm * product.norm)};
  }

  [[nodiscard]] double unit_of(const sum_rules::Sum& sum) const {
    if (has_whole_numbers_ && is_direct_ && only_selects_ && sum_rules::is_exact(arithmetic_, sum)) return 0;
    const double unit = sum_rules::accumulation_error(arithmetic_, sum) + sum_rules::storage_error(arithmetic_, sum) +
                        arithmetic_.floor;
    // Honest errors can exceed a quarter of a step in 16 bits, and in a transform with narrow or large tiles.
    const bool stays_near_whole_numbers = arithmetic_.roundoff <= unit_roundoff(DType::f32) &&
                                          (is_direct_ || (arithmetic_.storage_roundoff == 0 && !algorithm_.winograd));
    return has_whole_numbers_ && stays_near_whole_numbers
               ? std::min(unit, sum_rules::whole_number_unit(arithmetic_, sum))
               : unit;
  }

  [[nodiscard]] double gross_error(int64_t i, const sum_rules::Sum& sum) const {
    if (squashes_) return gross_share * std::min(1.0, own_size(i) + sum.addends);
    const double gross = gross_share * (std::max(own_size(i), tensor_size_) + sum.addends);
    const double quarter = sum_rules::quarter_step(arithmetic_);
    return has_whole_numbers_ && quarter > 0 ? std::min(gross + quarter / 4, quarter) : gross;
  }

  [[nodiscard]] bool may_overflow(int64_t i, const sum_rules::Sum& sum, double error) const {
    // The data never lets a sum overflow under the declaration that it was drawn for, but it may under a narrower one.
    const reference::ProductSum product = judge_.sums()[i];
    const double partial = std::sqrt(static_cast<double>(product.terms)) * product.norm;
    if (std::max(1.0, arithmetic_.alpha) * partial + sum.addends >= highest_sum_) return true;
    return has_narrow_output_ && algorithm_.output_rounding == OutputRounding::each_step &&
           sum_rules::step_may_overflow(output_, passes_of(i, false), error);
  }

  template <class Real>
  [[nodiscard]] Allowance after_chain(int64_t i, std::complex<Real> product, const Allowance& of_sum,
                                      double additions) const {
    const Real argument = epilogue_.argument(i, product).real();
    if (!std::isfinite(argument)) return of_sum;
    reference::ChainValues<Real> values;
    reference::ChainValues<Real> operands;
    epilogue_.fill_chain_values(i, argument, values);
    for (size_t step = 0; step < epilogue_.chain().size(); ++step)
      operands[step] = epilogue_.operand(i, epilogue_.chain()[step], values);
    return chain_rules::carried_through(epilogue_.chain(), values, operands, of_sum, additions, chain_arithmetic_);
  }

  [[nodiscard]] sum_rules::Passes passes_of(int64_t i, bool is_exact) const {
    sum_rules::Passes passes{.alpha = blend_.alpha,
                             .product = judge_.sums()[i].sum,
                             .is_followed = !only_selects_,
                             .is_exact = is_exact,
                             .keeps_subnormals = algorithm_.keeps_subnormals};
    if (blend_.beta != 0.0) passes.scaled_old = epilogue_.scaled_old<double>(i);
    if (blend_.has_bias) passes.bias = epilogue_.bias(i);
    return passes;
  }

  const Judge& judge_;
  const Algorithm& algorithm_;
  reference::Blend blend_;
  reference::Epilogue epilogue_;
  chain_rules::Arithmetic chain_arithmetic_;
  bool only_selects_;
  bool may_swallow_nan_;
  DType output_;
  bool is_direct_;
  bool squashes_;
  bool has_whole_numbers_;
  bool has_narrow_output_;
  sum_rules::Arithmetic arithmetic_;
  double nonzero_terms_ = 0;
  double highest_sum_ = HUGE_VAL;
  double flushed_inputs_ = 0;
  // For a transform.
  double tensor_size_ = 0;
  double transform_additions_ = 0;
  std::vector<double> amplification_;
};

}  // namespace

std::vector<Answer> SumOfProducts::answers(const Case& problem, reference::OperandSets inputs,
                                           bool /*is_known*/) const {
  std::vector<Answer> answers;
  for (reference::ProductSums& products : sums(problem, inputs)) {
    reference::WideValues exact = reference::Epilogue(problem, *inputs[answers.size()]).apply(products.sums);
    answers.push_back({std::move(exact), std::move(products)});
  }
  return answers;
}

std::optional<Judgement> SumOfProducts::exact_judgement(const Judge& judge, const Values& got,
                                                        const Algorithm& algorithm) const {
  if (!judge.problem().epilogue().quantization) return std::nullopt;
  return judge_quantized(judge, got, algorithm.requantization);
}

Allowances SumOfProducts::allowances(const Judge& judge, const Algorithm& algorithm, const Dims& tile_phase) const {
  Allowances allowances = allowances_in_arithmetic(algorithm, judge.problem());
  ElementAllowances model(judge, form_of(judge.problem()), algorithm, allowances, tile_phase);
  allowances.has_exact_elements = model.has_exact_elements();
  allowances.of_element = [model = std::move(model)](int64_t index) { return model.allowance(index); };
  return allowances;
}

}  // namespace kerncheck
