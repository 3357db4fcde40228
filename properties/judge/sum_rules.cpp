#include "properties/judge/sum_rules.hpp"

#include <algorithm>

#include "core/rounding.hpp"
#include "properties/judge/allowance.hpp"

namespace kerncheck::sum_rules {
namespace {

/// With those of alpha and the addends.
double rounding_count(const Sum& sum) { return sum.additions + 2; }

double correlation(const Arithmetic& arithmetic, const Sum& sum) {
  return arithmetic.has_equal_terms ? std::sqrt(rounding_count(sum)) : 1;
}

bool is_power_of_two(Scalar value) {
  int exponent = 0;
  return value.imag() == 0 && std::abs(std::frexp(value.real(), &exponent)) == 0.5;
}

}  // namespace

double accumulation_error(const Arithmetic& arithmetic, const Sum& sum) {
  const double count = rounding_count(sum);
  const double growth = std::sqrt(count) * correlation(arithmetic, sum) + (arithmetic.truncates ? count / 4 : 0);
  return arithmetic.roundoff * growth * (sum.size + sum.addends);
}

double storage_error(const Arithmetic& arithmetic, const Sum& sum) {
  return arithmetic.storage_roundoff * correlation(arithmetic, sum) * sum.size;
}

double largest_partial_sum(double terms, double sum_of_squares) {
  return 4 * std::min(sum_of_squares, std::sqrt(terms * sum_of_squares));
}

bool is_exact(const Arithmetic& arithmetic, const Sum& sum) {
  return sum.largest_partial < arithmetic.exact_below &&
         2 * (arithmetic.alpha * sum.largest_partial + sum.addends) < arithmetic.exact_below * arithmetic.grid;
}

double quarter_step(const Arithmetic& arithmetic) {
  // With alpha 0, the answers are spaced by beta's grid alone.
  return (arithmetic.alpha > 0 ? arithmetic.alpha : arithmetic.grid) / 4;
}

double whole_number_unit(const Arithmetic& arithmetic, const Sum& sum) {
  if (arithmetic.alpha == 0 || sum.largest_partial >= arithmetic.exact_below) return HUGE_VAL;
  const double last_rounding = arithmetic.roundoff * (sum.value + sum.addends) + arithmetic.floor;
  return std::max(quarter_step(arithmetic) / score_limit, last_rounding);
}

double saturation_loss(DType output, double value) {
  return saturates(output) ? std::max(0.0, std::abs(value) - highest_value(output)) : 0;
}

double step_roundings(DType output, const Passes& passes) {
  const double roundoff = unit_roundoff(output);
  const double underflow = underflow_error(real_type(output), passes.keeps_subnormals);
  const auto may_underflow = [least = smallest_normal(output)](double part) { return std::abs(part) < 2 * least; };
  const Rounding stored(output);
  double total = 0;
  const auto rounding = [&](Scalar value, bool is_known) {
    if (is_known && stored(value) == value && (is_complex(output) || value.imag() == 0)) return 0.0;
    const auto of_part = [&](double part) {
      return std::max(may_underflow(part) ? underflow : 0, roundoff * std::abs(part));
    };
    return modulus({of_part(value.real()), is_complex(output) ? of_part(value.imag()) : 0}) +
           saturation_loss(output, value.real());
  };
  const auto in_turn = [&](Scalar value) { return rounding(value, passes.is_exact && total == 0); };
  const Scalar scaled = passes.alpha * passes.product;
  const Scalar old = passes.scaled_old.value_or(0);
  const Scalar bias = passes.bias.value_or(0);
  const bool adds = passes.scaled_old || passes.bias;
  // Scaling by a power of two changes no rounding, unless the product has left the range.
  const bool has_underflowed =
      modulus(passes.alpha) != 1 &&
      (may_underflow(passes.product.real()) || (is_complex(output) && may_underflow(passes.product.imag())));
  const bool has_saturated = modulus(passes.alpha) < 1 && saturation_loss(output, passes.product.real()) > 0;
  if (!is_power_of_two(passes.alpha) || has_underflowed || has_saturated)
    total += modulus(passes.alpha) * in_turn(passes.product);
  if (passes.alpha != 0.0 && (adds || passes.is_followed)) total += in_turn(scaled);
  total += rounding(old, true);
  // Either addend may come first.
  if (passes.scaled_old && passes.bias) total += std::max(in_turn(scaled + old), in_turn(scaled + bias));
  if (adds && passes.is_followed) total += in_turn(scaled + old + bias);
  // Each of the later roundings, four at most, also rounds these errors.
  return std::isfinite(total) ? total * (1 + 4 * roundoff) : 0;
}

bool step_may_overflow(DType output, const Passes& passes, double error) {
  if (saturates(output)) return false;
  // Even a complex 1 makes a NaN of the part beside an infinite one.
  if (passes.alpha == 1.0 && !passes.scaled_old && !passes.bias && !is_complex(output)) return false;
  const double product = modulus(passes.product);
  const double sum =
      modulus(passes.alpha) * product + modulus(passes.scaled_old.value_or(0)) + modulus(passes.bias.value_or(0));
  // The error has been through alpha.
  const double product_error = passes.alpha == 0.0 ? 0 : error / modulus(passes.alpha);
  return std::max(product + product_error, sum + error) >= highest_value(output);
}

}  // namespace kerncheck::sum_rules
