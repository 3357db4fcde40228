#include "properties/judge/allowance.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/judge/probe_data.hpp"
#include "reference/precision.hpp"

namespace kerncheck {
namespace {

/// No float is so narrow that one rounding costs this share of a value.
constexpr double gross_share = 0x1p-5;
/// Winograd F(4x4, 3x3) scores 50 on the rule for direct sums.
constexpr double transform_factor = 16;

/// An integer accumulator is scaled in f32 before it is stored.
DType arithmetic_of(const Algorithm& algorithm, const Case& problem) {
  const DType accumulator = accumulator_of(algorithm, problem);
  return is_integer(accumulator) ? DType::f32 : accumulator;
}

Allowances allowances_in(DType arithmetic, const Case& problem) {
  // A reference in double cannot hold a kernel to double's own last bits.
  const double finest = reference::needs_long_double(problem) ? 0 : 0x1p-50;
  return {.roundoff = std::max(unit_roundoff(arithmetic), finest), .least = smallest_normal(arithmetic)};
}

double input_roundoff(const Algorithm& algorithm) {
  if (algorithm.input_rounding == InputRounding::none) return 0;
  return unit_roundoff(algorithm.input_rounding == InputRounding::bf16 ? DType::bf16 : DType::f16);
}

double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }

double largest_modulus(const Values& values) {
  double largest = 0;
  for (const Scalar value : values) largest = std::max(largest, finite_or_zero(modulus(value)));
  return largest;
}

double products_size(const reference::ProductSum& product) {
  return std::sqrt(product.squares) + modulus(Scalar(product.sum));
}

/// A transform spreads its errors over the whole tensor, also from products that no output keeps.
double tensor_scale(const Judge& judge) {
  const auto [first, second] = factor_roles(judge.problem().op);
  double scale = std::sqrt(static_cast<double>(longest_sum(judge.problem()))) / 2 *
                 largest_modulus(judge.inputs()[first]) * largest_modulus(judge.inputs()[second]);
  for (const reference::ProductSum& product : judge.sums())
    scale = std::max(scale, finite_or_zero(products_size(product)));
  return scale;
}

bool may_have_equal_terms(const Judge& judge) {
  const Case& problem = judge.problem();
  if (judge.probe() == Probe::given) return true;
  if (!is_conv(problem.op)) {
    const Dims strides = strides_of(problem, Role::x);
    return std::ranges::any_of(problem.fft().axes,
                               [&](int64_t axis) { return strides[axis] == 0 && problem.fft().shape[axis] > 1; });
  }
  return std::ranges::all_of(factor_roles(problem.op), [&](Role role) {
    return is_broadcast(shape_of(problem, role), strides_of(problem, role));
  });
}

}  // namespace

Allowances conv_allowances(const Judge& judge, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  const Conv& conv = problem.conv();
  const DType arithmetic = arithmetic_of(algorithm, problem);
  Allowances allowances = allowances_in(arithmetic, problem);
  const double u = allowances.roundoff;
  const double u_in = input_roundoff(algorithm);
  const double alpha = modulus(conv.alpha);
  const bool is_direct = algorithm.kind == AlgorithmClass::direct;
  const bool squashes = conv.activation == Activation::sigmoid || conv.activation == Activation::tanh;
  const bool has_equal_terms = may_have_equal_terms(judge);
  const bool has_integers = judge.probe() == Probe::exact || judge.probe() == Probe::non_finite;
  const double transform_size = is_direct ? 0 : transform_factor * tensor_scale(judge);
  const auto longest = static_cast<double>(longest_sum(problem));
  const double exact_below = std::ldexp(1.0, precision_bits(arithmetic));
  const double grid = scalar_grid(conv);
  // With alpha 0, the answers on whole numbers are spaced by beta's grid alone.
  const double quarter_step = (alpha > 0 ? alpha : grid) / 4;
  const bool has_addends = conv.beta != 0.0 || conv.bias;
  const reference::Epilogue epilogue(problem, judge.inputs());

  allowances.of_element.reserve(judge.sums().size());
  for (const reference::ProductSum& product : judge.sums()) {
    const int64_t i = std::ssize(allowances.of_element);
    const double addends =
        has_addends ? modulus(Scalar(epilogue.scaled_old(i))) + modulus(Scalar(epilogue.bias(i))) : 0;
    const double own_size = alpha * products_size(product);
    const double size = is_direct ? own_size : alpha * transform_size;
    const double count = (is_direct ? static_cast<double>(product.terms) : longest) + 2;
    const double alike = has_equal_terms ? std::sqrt(count) : 1;
    const double growth = std::sqrt(count) * alike + (algorithm.truncates ? count / 4 : 0);
    const double floor = (squashes ? u : 0) + allowances.least;
    Allowance allowance{.unit = u * growth * (size + addends) + u_in * alike * size + floor,
                        .gross = gross_share * (squashes ? std::min(1.0, own_size + addends)
                                                         : std::max(own_size, size / transform_factor) + addends),
                        .may_be_spoiled = !is_direct && judge.probe() == Probe::non_finite};
    // No partial sum, in any order and by Gauss's trick too, exceeds four times the sum of the products' magnitudes.
    const double largest_partial =
        4 * std::min(product.squares, std::sqrt(static_cast<double>(product.terms) * product.squares));
    if (has_integers && !squashes && quarter_step > 0)
      allowance.gross = std::min(allowance.gross + quarter_step / 4, quarter_step);
    if (has_integers && largest_partial < exact_below) {
      if (is_direct && !squashes && 2 * (alpha * largest_partial + addends) < exact_below * grid) {
        allowance.unit = 0;
      } else if (alpha > 0 && precision_bits(arithmetic) >= precision_bits(DType::f32) && (is_direct || u_in == 0)) {
        const double last_step = u * (alpha * modulus(Scalar(product.sum)) + addends) + floor;
        allowance.unit = std::min(allowance.unit, std::max(quarter_step / score_limit, last_step));
      }
    }
    allowances.of_element.push_back(allowance);
  }
  return allowances;
}

Allowances fft_allowances(const Judge& judge, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  Allowances allowances = allowances_in(arithmetic_of(algorithm, problem), problem);
  const auto n = static_cast<double>(transform_size(problem.fft()));
  const double stages = std::max(1.0, std::log2(n));
  const double u = std::max(allowances.roundoff, input_roundoff(algorithm));
  allowances.of_rms =
      u * (algorithm.truncates ? stages : std::sqrt(stages)) * (may_have_equal_terms(judge) ? std::sqrt(n) : 1);

  const Dims shape = shape_of(problem, Role::y);
  Dims batch_shape = shape;
  for (const int64_t axis : problem.fft().axes) batch_shape[axis] = 1;
  Dims to_transform = packed_strides(batch_shape);
  for (const int64_t axis : problem.fft().axes) to_transform[axis] = 0;
  // By transform; infinite if it has a NaN or infinity.
  std::vector<double> largest(element_count(batch_shape));
  for_each_offset(shape, to_transform, [&](int64_t i, int64_t transform) {
    const double size = modulus(Scalar(judge.exact()[i]));
    largest[transform] = std::max(largest[transform], std::isnan(size) ? HUGE_VAL : size);
  });
  allowances.of_element.resize(judge.exact().size());
  for_each_offset(shape, to_transform, [&](int64_t i, int64_t transform) {
    const double size = largest[transform];
    allowances.of_element[i] = {allowances.of_rms * size + allowances.least, gross_share * size, std::isinf(size)};
  });
  return allowances;
}

}  // namespace kerncheck
