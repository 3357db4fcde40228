#include "properties/judge/value_range.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"

namespace kerncheck {

Passage passage_of(const Algorithm& algorithm, const Case& problem) {
  Passage passage{.arithmetic = arithmetic_of(algorithm, problem),
                  .is_direct = algorithm.kind == AlgorithmClass::direct,
                  .is_winograd = algorithm.winograd.has_value()};
  // TF32 has the exponents of bf16.
  if (algorithm.input_rounding != InputRounding::none)
    passage.factors = algorithm.input_rounding == InputRounding::f16 ? DType::f16 : DType::bf16;
  // A transform may round its factors after it has transformed them.
  if (!passage.is_direct) passage.arithmetic = shorter_ranged(passage.arithmetic, passage.factors);
  if (algorithm.winograd && algorithm.winograd->dtype)
    passage.arithmetic = shorter_ranged(passage.arithmetic, *algorithm.winograd->dtype);
  return passage;
}

DType shorter_ranged(DType a, DType b) { return real_type(highest_value(b) < highest_value(a) ? b : a); }

bool has_only_floats(const Case& problem) {
  return std::ranges::none_of(roles_of(problem), [&](Role role) { return is_integer(dtype_of(problem, role)); });
}

bool has_two_factors(const Case& problem) { return row_of(problem.op).inputs.size() == 2; }

bool has_broadcast_factors(const Case& problem) {
  return std::ranges::all_of(row_of(problem.op).inputs, [&](Role role) {
    return is_broadcast(shape_of(problem, role), strides_of(problem, role));
  });
}

int top_exponent(DType dtype) { return std::ilogb(highest_value(dtype)) + 1; }

int bottom_exponent(DType dtype) { return std::ilogb(smallest_normal(dtype)); }

int bits_for(double value) {
  const int below = std::ilogb(value);
  return value == std::ldexp(1.0, below) ? below : below + 1;
}

Distribution scaled_to(DType dtype, int exponent) {
  return {.most = std::min(std::ldexp(1.0, exponent), highest_value(dtype)),
          .least = std::ldexp(1.0, exponent - scaled_binades)};
}

Distribution down_to_zero(int exponent) { return {.most = std::ldexp(1.0, exponent), .has_subnormals = true}; }

int exponent_towards(int end, uint64_t seed) {
  return scaling_way(seed) == 3 ? static_cast<int>(end * (0.25 + 0.75 * unit_interval(mix_bits(seed)))) : end;
}

double underflow_error(DType dtype, bool keeps_subnormals) {
  const double half_subnormal =
      std::max(smallest_normal(dtype) * unit_roundoff(dtype), std::numeric_limits<double>::denorm_min());
  const double of_part = keeps_subnormals ? half_subnormal : smallest_normal(dtype);
  return is_complex(dtype) ? std::numbers::sqrt2 * of_part : of_part;
}

double subnormal_input_error(const Values& values, DType dtype, DType rounded_to, bool keeps_subnormals) {
  if (is_integer(dtype)) return 0;
  const double normal = std::max(smallest_normal(dtype), smallest_normal(rounded_to));
  double largest = 0;
  for (const Scalar value : values) {
    for (const double part : {std::abs(value.real()), std::abs(value.imag())}) {
      if (part < normal) largest = std::max(largest, part);
    }
  }
  const double of_part = keeps_subnormals ? std::min(largest, underflow_error(rounded_to, true)) : largest;
  return is_complex(dtype) ? 2 * of_part : of_part;
}

}  // namespace kerncheck
