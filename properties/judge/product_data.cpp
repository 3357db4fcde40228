// The data of each probe, for a sum of products.

#include <algorithm>
#include <utility>

#include "ops/family.hpp"
#include "ops/geometry.hpp"
#include "properties/judge/quantized.hpp"
#include "properties/judge/sum_of_products.hpp"

namespace kerncheck {
namespace {

/// Without hypot, whose last bit differs between libraries and could tip a choice of data.
double rough_size(Scalar value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// Zeroes all but about the plan's density of a factor. `keeps_edges` spares the first, last and tile-edge terms.
void thin(const Case& problem, const ProductForm& form, Operands& operands, const DataPlan& plan, uint64_t key,
          bool keeps_edges) {
  const Role role = plan.thinned;
  const Dims shape = shape_of(problem, role);
  const CounterSteps steps = counter_steps(strides_of(problem, role));
  for_each_element(shape, [&](int64_t index, const Dims& at) {
    constexpr int64_t tile = 32;
    uint64_t counter = key;
    bool is_corner = keeps_edges;
    bool is_tile_edge = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      counter += steps[axis] * at[axis];
      if (!form.is_summed(axis) || steps[axis] == 0) continue;
      is_corner = is_corner && (at[axis] == 0 || at[axis] == shape[axis] - 1);
      is_tile_edge = is_tile_edge || (keeps_edges && shape[axis] > tile && (at[axis] + 1) % tile <= 1);
    }
    const double chance = unit_interval(mix_bits(counter));
    if (!is_corner && chance >= (is_tile_edge ? 8 : 1) * plan.density) operands[role][index] = 0;
  });
}

DataPlan plan_with(const Case& problem, const std::array<Distribution, 2>& factors, const Distribution& addends) {
  DataPlan plan{.distributions = {{addends, addends, addends, addends}}};
  for (size_t i = 0; i < factors.size(); ++i) plan.distributions[factor_roles(problem.op)[i]] = factors[i];
  return plan;
}

DataPlan exact_plan(const Case& problem, const ProductForm& form, DType accumulator, bool for_projection) {
  const DType output = dtype_of(problem, output_role(problem.op));
  const double terms = static_cast<double>(form.longest_sum) * (is_complex(output) ? 2 : 1);
  const double grid = scalar_grid(form.blend);
  const double gain = std::max(1.0, rough_size(form.blend.alpha) / (grid > 0 && !is_integer(output) ? grid : 1));
  // A projection needs outputs that are neither clipped nor rounded, in millions of elements.
  const bool is_signed = !for_projection || output != DType::u8;
  const double deviations = for_projection ? 7 : 4;
  // The number of terms of magnitude `size` whose sum nearly always stays exact in so many bits.
  const auto terms_within = [&](int bits, double size) {
    const double room = std::ldexp(1.0, bits) / (gain * size);
    return sums_grow_linearly(problem) || !is_signed ? room * 2 / deviations : room * room / (deviations * deviations);
  };
  // Gauss's trick can make a partial sum four times the sum of the magnitudes.
  const auto terms_always_exact = [&](double most) {
    return std::ldexp(1.0, precision_bits(accumulator)) / (8 * gain * most * most);
  };

  // Where it costs no terms, the sums fit the narrowest float, so that only a gross error can show here.
  const int preferred_bits = std::min(precision_bits(DType::bf16), precision_bits(output));
  double most = saturates(problem) ? 1 : 3;
  const auto mean_square = [&] { return (most + 1) * (2 * most + 1) / 6; };
  while (most > 1 && terms > std::min(terms_within(preferred_bits, mean_square()), terms_always_exact(most))) --most;

  const Distribution factor{true, most, is_signed};
  DataPlan plan = plan_with(problem, {factor, factor}, {true, saturates(problem) ? 2.0 : 9.0, is_signed});
  plan.density =
      std::min(1.0, std::min(terms_within(precision_bits(output), 1), terms_always_exact(1)) / std::max(1.0, terms));
  return plan;
}

/// The range for a typical output, where the output's type or activation has a say in it.
std::pair<double, double> wanted_output_range(const Case& problem, DType accumulator) {
  const DType output = real_type(dtype_of(problem, output_role(problem.op)));
  if (saturates(problem)) return {0, 1};
  if (is_fp8(output)) return {4, 32};
  if (size_of(output) == 1) return {32, 96};
  if (output == DType::f16 || accumulator == DType::f16) return {0, 256};
  return output == DType::i32 ? std::pair(0x1p10, 0x1p27) : std::pair(0.0, HUGE_VAL);
}

DataPlan rounding_plan(const Case& problem, const ProductForm& form, DType accumulator, bool is_signed) {
  const std::array<Role, 2> roles = factor_roles(problem.op);
  std::array<Distribution, 2> factors;
  for (size_t i = 0; i < roles.size(); ++i) {
    const DType dtype = dtype_of(problem, roles[i]);
    // Below 1, fp8 has few normal values.
    const double of_float = is_fp8(dtype) ? 4 : 1;
    factors[i] = {is_integer(dtype), is_integer(dtype) ? std::min(1000.0, highest_value(dtype)) : of_float, is_signed};
  }
  if (!has_two_factors(problem)) factors[1] = {.is_integral = true};
  const double terms = std::max(1.0, static_cast<double>(form.longest_sum));
  const double growth = !is_signed || sums_grow_linearly(problem) ? terms / 4 : std::sqrt(terms) / 3;
  const double alpha = form.blend.alpha == 0.0 ? 1 : std::clamp(rough_size(form.blend.alpha), 0x1p-6, 0x1p20);
  const auto typical = [&] { return alpha * growth * factors[0].most * factors[1].most; };
  const auto [lowest, highest] = wanted_output_range(problem, accumulator);
  const auto dtype_with = [&](const Distribution& factor) {
    return dtype_of(problem, roles[&factor - factors.data()]);
  };
  const auto room_to_halve = [&](const Distribution& factor) {
    return factor.most / (factor.is_integral ? 1 : std::max(0x1p-8, 16 * smallest_normal(dtype_with(factor))));
  };
  while (typical() > highest) {
    Distribution& factor = *std::ranges::max_element(factors, {}, room_to_halve);
    if (room_to_halve(factor) < 2) break;
    factor.most = factor.is_integral ? std::floor(factor.most / 2) : factor.most / 2;
  }
  const auto room_to_double = [&](const Distribution& factor) {
    return factor.is_integral ? 0 : std::min(0x1p10, highest_value(dtype_with(factor))) / factor.most;
  };
  while (typical() < lowest) {
    Distribution& factor = *std::ranges::max_element(factors, {}, room_to_double);
    if (room_to_double(factor) < 2) break;
    factor.most *= 2;
  }

  // As large as the products' sum, so that neither hides an error in the other.
  const double addend = std::ldexp(1.0, std::ilogb(std::clamp(typical(), 1.0, std::max(1.0, highest))));
  return plan_with(problem, factors, {is_integer(dtype_of(problem, output_role(problem.op))), addend, is_signed});
}

/// Up to here, an allowance that grows with the length of a sum is still far below the error of rounded inputs.
int64_t longest_telling_sum(const Case& problem, const Algorithm& algorithm) {
  const bool is_tight = algorithm.kind == AlgorithmClass::direct && !algorithm.truncates &&
                        size_of(accumulator_of(algorithm, problem)) > 2;
  return is_tight ? 4096 : 32;
}

/// A broadcast factor would keep all of a sum's terms or none.
bool can_be_sparse(const Case& problem, const ProductForm& form) {
  return has_only_floats(problem) && static_cast<double>(form.longest_sum) > sparse_terms &&
         !is_broadcast(shape_of(problem, form.thinned), strides_of(problem, form.thinned));
}

DataPlan sparse_plan(const Case& problem, ProductForm form, DType accumulator) {
  const auto terms = static_cast<double>(std::exchange(form.longest_sum, static_cast<int64_t>(sparse_terms)));
  DataPlan plan = rounding_plan(problem, form, accumulator, true);
  plan.density = sparse_terms / terms;
  return plan;
}

/// Products that are so alike may round alike. Up to 16 of them stay within the limit even if all do.
bool can_cancel(const Case& problem, const ProductForm& form) {
  // fp8 has too few values for a band.
  return has_only_floats(problem) && has_two_factors(problem) && !has_fp8(problem) &&
         problem.epilogue().steps.empty() && form.longest_sum >= 2 && form.longest_sum <= 16 && form.blend.alpha != 0.0;
}

/// Products of nearly one size and either sign, so that many sums are far smaller than their terms.
DataPlan cancelling_plan(const Case& problem, const ProductForm& form) {
  // The narrowest band in which bf16 has several values. It lies around 1.4, where their products need rounding.
  constexpr int band_bits = 5;
  constexpr double middle = 1.4;
  // What is left of a sum is then about 1 where that keeps an activation steep.
  const int alpha = std::clamp(std::ilogb(rough_size(form.blend.alpha)), -8, 20);
  const int product = (saturates(problem) ? band_bits : 0) - alpha;
  const auto band = [](int exponent) {
    const double most = std::ldexp(middle, exponent);
    return Distribution{.most = most, .least = most - std::ldexp(most, -band_bits)};
  };
  DataPlan plan = plan_with(problem, {band(product / 2), band(product - product / 2)},
                            {.most = std::ldexp(1.0, product + alpha - band_bits)});
  // An odd number of terms cannot cancel.
  plan.distributions[form.unpadded].has_zeros = form.longest_sum % 2 != 0;
  return plan;
}

/// A trial may name a probe that its case does not take, and then gets the rounding probe's kind of data.
DataPlan probe_plan(const Case& problem, const ProductForm& form, const ProbeOrder& order, bool for_projection) {
  if (problem.epilogue().quantization) return quantized_plan(problem, form, order.probe);
  if (has_whole_numbers(order.probe)) return exact_plan(problem, form, order.accumulator, for_projection);
  if (order.probe == Probe::sparse && can_be_sparse(problem, form))
    return sparse_plan(problem, form, order.accumulator);
  if (order.probe == Probe::cancelling && can_cancel(problem, form)) return cancelling_plan(problem, form);
  if (is_range_probe(order.probe) && can_scale(problem, order.passage))
    return range_plan(problem, form, order, for_projection);
  return rounding_plan(problem, form, order.accumulator, order.probe != Probe::same_sign);
}

bool takes_nan(const Case& problem, const ProductForm& form) {
  return can_hold_nan(problem, form.unpadded) && form.blend.alpha != 0.0;
}

}  // namespace

double scalar_grid(const reference::Blend& blend) {
  constexpr int most_fraction_bits = 6;
  for (int bits = 0; bits <= most_fraction_bits; ++bits) {
    const auto is_on_grid = [&](double part) { return std::ldexp(part, bits) == std::floor(std::ldexp(part, bits)); };
    if (std::ranges::all_of(std::array{blend.alpha.real(), blend.alpha.imag(), blend.beta.real(), blend.beta.imag()},
                            is_on_grid)) {
      return std::ldexp(1.0, -bits);
    }
  }
  return 0;
}

bool sums_grow_linearly(const Case& problem) {
  return std::ranges::all_of(row_of(problem.op).inputs, [&](Role role) {
    return dtype_of(problem, role) == DType::u8 || is_broadcast(shape_of(problem, role), strides_of(problem, role));
  });
}

bool saturates(const Case& problem) {
  const Steps chain = problem.epilogue().steps.empty() ? pointwise_chain(problem) : Steps{};
  return !chain.empty() && row_of(chain[0].fn).saturates;
}

bool SumOfProducts::takes_probe(const Case& problem, Probe probe, const Algorithm& algorithm) const {
  const ProductForm form = form_of(problem);
  const DType accumulator = accumulator_of(algorithm, problem);
  const bool has_steps = !problem.epilogue().steps.empty();
  switch (probe) {
    case Probe::exact:
    case Probe::rounding:
    case Probe::given: break;
    // Beyond this, an honest sum of same-sign terms stops growing.
    case Probe::same_sign: return static_cast<double>(form.longest_sum) * unit_roundoff(accumulator) <= 1.0 / 16;
    case Probe::non_finite: return takes_nan(problem, form);
    case Probe::sparse:
      return form.longest_sum > longest_telling_sum(problem, algorithm) && can_be_sparse(problem, form) &&
             form.blend.alpha != 0.0;
    // Only a narrow output is granted roundings behind which those of the products can hide. They are made
    // large where alpha is small, for which a step in f16 has no room.
    case Probe::cancelling:
      return can_cancel(problem, form) && passage_of(algorithm, problem).arithmetic != DType::f16 &&
             precision_bits(dtype_of(problem, output_role(problem.op))) < precision_bits(accumulator);
    case Probe::saturated:
      return (saturates(problem) || has_steps) && can_scale(problem, passage_of(algorithm, problem));
    case Probe::large:
    case Probe::tiny: return !saturates(problem) && !has_steps && can_scale(problem, passage_of(algorithm, problem));
    case Probe::subnormal: return !has_steps && can_scale(problem, passage_of(algorithm, problem));
  }
  return true;
}

DataPlan SumOfProducts::data_plan(const Case& problem, const ProbeOrder& order, bool for_projection) const {
  const ProductForm form = form_of(problem);
  DataPlan plan = probe_plan(problem, form, order, for_projection);
  plan.thinned = form.thinned;
  if (problem.epilogue().quantization) return plan;
  if (!problem.epilogue().steps.empty()) fit_to_chain(problem, form, order.probe, plan);
  if (!order.takes_any_scale) return plan;
  if (has_two_factors(problem)) scale_apart(problem, order.seed, factor_roles(problem.op), plan);
  for (const Role role : {Role::x, Role::w, Role::y, Role::bias})
    plan.distributions[role].has_zeros = order.seed % 3 == 0;
  return plan;
}

void SumOfProducts::finish_data(const Case& problem, const ProbeOrder& order, const DataPlan& plan,
                                Operands& inputs) const {
  const ProductForm form = form_of(problem);
  if (plan.density < 1) thin(problem, form, inputs, plan, ~data_key(order), order.probe != Probe::sparse);
  const bool has_free_bias =
      problem.epilogue().bias && !is_broadcast(shape_of(problem, Role::bias), strides_of(problem, Role::bias));
  if (problem.epilogue().quantization && has_free_bias && order.probe == Probe::rounding)
    aim_at_ties(problem, sums(problem, std::array{&std::as_const(inputs)})[0], data_key(order), inputs);
  if (order.probe != Probe::non_finite || !takes_nan(problem, form)) return;
  Values& values = inputs[form.unpadded];
  const uint64_t bits = mix_bits(data_key(order));
  // Correct kernels disagree on what an infinity becomes under an activation or in complex arithmetic.
  const bool takes_infinity =
      pointwise_chain(problem).empty() && !is_complex(dtype_of(problem, output_role(problem.op))) && !has_fp8(problem);
  values[(bits >> 1U) % values.size()].real(takes_infinity && bits % 2 == 0 ? HUGE_VAL : NAN);
}

bool SumOfProducts::proves_little(const Judge& judge) const {
  if (form_of(judge.problem()).blend.alpha == 0.0 || judge.problem().epilogue().quantization) return false;
  const bool is_unsigned = dtype_of(judge.problem(), output_role(judge.problem().op)) == DType::u8;
  int64_t summed = 0;
  int64_t nonzero = 0;
  for (int64_t i = 0; i < std::ssize(judge.sums()); ++i) {
    if (judge.sums()[i].terms == 0) continue;
    ++summed;
    const Scalar exact = judge.exact().rounded(i);
    nonzero += (is_unsigned ? exact.real() > 0.5 : exact != 0.0) ? 1 : 0;
  }
  return 5 * nonzero < summed;
}

}  // namespace kerncheck
