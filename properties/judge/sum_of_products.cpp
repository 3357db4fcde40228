// Which of the rules in sum_rules.hpp apply, and to what magnitudes.

#include "properties/judge/sum_of_products.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/judge/sum_rules.hpp"
#include "properties/judge/winograd.hpp"

namespace kerncheck {
namespace {

/// For a transform that is not named. Winograd F(4x4, 3x3) scores 50 on the rule for direct sums.
constexpr double transform_factor = 16;

double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }

double products_size(const reference::ProductSum& product) {
  return std::sqrt(product.squares) + modulus(Scalar(product.sum));
}

/// A transform spreads its errors over the whole tensor, also from products that no output keeps.
double tensor_scale(const Judge& judge, double terms, const Algorithm& algorithm) {
  double scale = std::sqrt(terms) / 2;
  double drift = terms;
  for (const Role role : factor_roles(judge.problem().op)) {
    double largest = 0;
    Scalar total;
    for (const Scalar value : judge.inputs()[role]) {
      largest = std::max(largest, finite_or_zero(modulus(value)));
      if (is_finite(value)) total += value;
    }
    scale *= largest;
    drift *= modulus(total) / std::max(1.0, static_cast<double>(judge.inputs()[role].size()));
  }
  for (const reference::ProductSum& product : judge.sums())
    scale = std::max(scale, finite_or_zero(algorithm.winograd ? std::sqrt(product.squares) : products_size(product)));
  return algorithm.winograd ? scale + drift : scale;
}

/// A Winograd kernel sums over the channels, and through a tile on the way in and on the way out.
double transform_additions(double additions, const std::optional<Winograd>& winograd) {
  if (!winograd) return additions;
  additions /= static_cast<double>(element_count(winograd->taps));
  for (size_t a = 0; a < winograd->taps.size(); ++a)
    additions += 2 * static_cast<double>(winograd->outputs[a] + winograd->taps[a] - 1);
  return additions;
}

bool may_have_equal_terms(const Judge& judge) {
  const Case& problem = judge.problem();
  return judge.probe() == Probe::given || std::ranges::all_of(factor_roles(problem.op), [&](Role role) {
           return is_broadcast(shape_of(problem, role), strides_of(problem, role));
         });
}

class ElementAllowances {
 public:
  ElementAllowances(const Judge& judge, const ProductForm& form, const Algorithm& algorithm,
                    const Allowances& allowances, const Dims& tile_phase)
      : judge_(judge),
        algorithm_(algorithm),
        blend_(form.blend),
        epilogue_(judge.problem(), blend_, judge.inputs()),
        chain_(pointwise_chain(judge.problem())),
        output_(dtype_of(judge.problem(), output_role(judge.problem().op))),
        is_direct_(algorithm.kind == AlgorithmClass::direct),
        squashes_(saturates(judge.problem())),
        has_whole_numbers_(judge.probe() == Probe::exact || judge.probe() == Probe::non_finite),
        has_narrow_output_(!is_integer(output_) && unit_roundoff(output_) > allowances.roundoff) {
    const Case& problem = judge.problem();
    const std::optional<Winograd>& winograd = algorithm.winograd;
    arithmetic_ = {.roundoff = allowances.roundoff,
                   .storage_roundoff =
                       input_roundoff(algorithm) + (winograd && winograd->dtype ? unit_roundoff(*winograd->dtype) : 0),
                   .floor = allowances.least,
                   .exact_below = std::ldexp(1.0, precision_bits(arithmetic_of(algorithm, problem))),
                   .truncates = algorithm.truncates,
                   .has_equal_terms = may_have_equal_terms(judge),
                   .alpha = modulus(blend_.alpha),
                   .grid = scalar_grid(blend_)};
    for (const Pointwise function : chain_) {
      slope_ *= row_of(function).slope;
      evaluation_error_ += row_of(function).evaluation_error * allowances.roundoff;
    }
    arithmetic_.floor += evaluation_error_;
    if (is_direct_) return;
    const auto terms = static_cast<double>(form.longest_sum);
    tensor_size_ = arithmetic_.alpha * tensor_scale(judge, terms, algorithm);
    transform_additions_ = transform_additions(terms, winograd);
    if (winograd)
      amplification_ = winograd_amplification(*winograd, shape_of(problem, output_role(problem.op)), tile_phase);
  }

  [[nodiscard]] Allowance allowance(int64_t i) const {
    const sum_rules::Sum sum = magnitudes(i);
    const bool has_planted_nan = judge_.probe() == Probe::non_finite;
    const bool may_be_spoiled = has_planted_nan && !(is_direct_ && algorithm_.propagates_nan);
    // Vendors differ on relu(NaN), and on functions that clamp their argument. So after a function, a NaN that has
    // reached an element rightly, or that may have spread to it, can have become any number.
    const bool may_hide_nan = !chain_.empty() && (may_be_spoiled || std::isnan(judge_.exact()[i].real()));
    const double unit = may_hide_nan ? HUGE_VAL : unit_of(sum);
    return {.unit = unit,
            .gross = gross_error(i, sum),
            .may_be_spoiled = may_be_spoiled,
            .may_lose_nan = may_hide_nan || (has_planted_nan && !algorithm_.propagates_nan),
            .approximation = approximation(i),
            .step_roundings = has_narrow_output_ ? step_roundings(i, unit == 0) : 0};
  }

 private:
  [[nodiscard]] double own_size(int64_t i) const { return arithmetic_.alpha * products_size(judge_.sums()[i]); }

  [[nodiscard]] sum_rules::Sum magnitudes(int64_t i) const {
    const reference::ProductSum& product = judge_.sums()[i];
    const auto terms = static_cast<double>(product.terms);
    const bool has_addends = blend_.beta != 0.0 || blend_.bias_axis;
    return {
        .additions = is_direct_ ? terms : transform_additions_,
        .size = is_direct_ ? own_size(i) : tensor_size_ * (algorithm_.winograd ? amplification_[i] : transform_factor),
        .addends = has_addends ? modulus(Scalar(epilogue_.scaled_old(i))) + modulus(Scalar(epilogue_.bias(i))) : 0,
        .value = arithmetic_.alpha * modulus(Scalar(product.sum)),
        .largest_partial = sum_rules::largest_partial_sum(terms, product.squares)};
  }

  [[nodiscard]] double unit_of(const sum_rules::Sum& sum) const {
    if (has_whole_numbers_ && is_direct_ && evaluation_error_ == 0 && sum_rules::is_exact(arithmetic_, sum)) return 0;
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

  [[nodiscard]] double approximation(int64_t i) const {
    if (chain_.empty() || !algorithm_.approximate_functions) return 0;
    const auto [share, amount] = row_of(chain_.back()).approximation_error;
    return finite_or_zero(share * modulus(Scalar(judge_.exact()[i])) + amount);
  }

  [[nodiscard]] double step_roundings(int64_t i, bool is_exact) const {
    sum_rules::Steps steps{.alpha = blend_.alpha,
                           .product = Scalar(judge_.sums()[i].sum),
                           .is_followed = evaluation_error_ > 0,
                           .is_exact = is_exact};
    if (blend_.beta != 0.0) steps.scaled_old = Scalar(epilogue_.scaled_old(i));
    if (blend_.bias_axis) steps.bias = Scalar(epilogue_.bias(i));
    return slope_ * sum_rules::step_roundings(output_, steps);
  }

  const Judge& judge_;
  const Algorithm& algorithm_;
  reference::Blend blend_;
  reference::Epilogue epilogue_;
  std::vector<Pointwise> chain_;
  DType output_;
  bool is_direct_;
  bool squashes_;
  bool has_whole_numbers_;
  bool has_narrow_output_;
  sum_rules::Arithmetic arithmetic_;
  // Of the whole chain.
  double slope_ = 1;
  double evaluation_error_ = 0;
  // For a transform.
  double tensor_size_ = 0;
  double transform_additions_ = 0;
  std::vector<double> amplification_;
};

}  // namespace

Answer SumOfProducts::answer(const Case& problem, const Operands& inputs, bool /*is_known*/) const {
  Answer answer{.sums = sums(problem, inputs)};
  answer.exact = reference::Epilogue(problem, form_of(problem).blend, inputs).apply(answer.sums);
  return answer;
}

Allowances SumOfProducts::allowances(const Judge& judge, const Algorithm& algorithm, const Dims& tile_phase) const {
  Allowances allowances = allowances_in_arithmetic(algorithm, judge.problem());
  const ElementAllowances model(judge, form_of(judge.problem()), algorithm, allowances, tile_phase);
  allowances.of_element.reserve(judge.sums().size());
  for (int64_t i = 0; i < std::ssize(judge.sums()); ++i) allowances.of_element.push_back(model.allowance(i));
  return allowances;
}

}  // namespace kerncheck
