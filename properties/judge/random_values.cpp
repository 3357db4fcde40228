#include "properties/judge/random_values.hpp"

#include <functional>

#include "backends/worker/passes/value_draw.hpp"
#include "core/rounding.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {

passes::ValueDraw value_draw(DType dtype, const Distribution& distribution, uint64_t key) {
  const DType part = real_type(dtype);
  return {.part = part,
          .is_complex = is_complex(dtype),
          .key = mix_bits(key),
          .is_integral = distribution.is_integral,
          .has_zeros = distribution.has_zeros,
          // Where a whole byte's range is drawn, overflow lurks at its ends.
          .favours_ends = is_integer(part) && size_of(part) == 1 && distribution.most == highest_value(part) &&
                          !distribution.centre,
          .may_not_fit = distribution.centre || distribution.unit != 1 || is_fp8(part),
          .sign_bit = distribution.is_signed && (part != DType::u8 || distribution.centre) ? 1U : 0U,
          .lean = distribution.lean,
          .least = distribution.least,
          .most = distribution.most,
          .lowest = lowest_value(part),
          .unit = distribution.unit,
          .centre = distribution.centre.value_or(0),
          .smallest = distribution.has_subnormals ? 0 : smallest_normal(part)};
}

CounterSteps counter_steps(const Dims& strides) {
  CounterSteps steps;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    steps.push_back(strides[axis] == 0 ? 0 : mix_bits(axis + 1) | 1U);
  return steps;
}

Values random_values(const Case& problem, Role role, const Distribution& distribution, uint64_t key) {
  return random_values(view_of(problem, role, nullptr), distribution, key + static_cast<uint64_t>(role));
}

[[gnu::flatten]] Values random_values(const TensorView& tensor, const Distribution& distribution, uint64_t key) {
  const passes::ValueDraw draw = value_draw(tensor.dtype, distribution, key);
  Values values(element_count(tensor.shape));
  for_each_offset(tensor.shape, counter_steps(tensor.strides),
                  [out = values.data(), draw, round = Rounding(draw.part)](int64_t index, uint64_t counter) {
                    const auto [real, imag] = draw.at(counter, std::cref(round));
                    out[index] = {real, imag};
                  });
  return values;
}

}  // namespace kerncheck
