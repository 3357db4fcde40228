#include "properties/judge/random_values.hpp"

#include <span>

#include "backends/worker/passes/value_draw.hpp"
#include "core/dispatched.hpp"
#include "core/element_rows.hpp"
#include "core/rounding.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

/// A loop of vectors takes every branch, so the choices that most change the work are made outside it.
template <bool IsComplex, bool IsIntegral, bool IsPlain>
void draw_each(passes::ValueDraw draw, std::span<const uint64_t> counters, double* __restrict parts) {
  draw.is_complex = IsComplex;
  draw.is_integral = IsIntegral;
  if (IsPlain) std::tie(draw.has_zeros, draw.lean) = std::pair(false, 0);
  const Rounding round(draw.part);
#pragma omp simd
  for (size_t i = 0; i < counters.size(); ++i) {
    const auto [real, imag] = draw.at(counters[i], round);
    parts[2 * i] = real;
    parts[2 * i + 1] = imag;
  }
}

template <bool... Made>
void draw_with_choices(const passes::ValueDraw& draw, std::span<const uint64_t> counters, double* parts) {
  const std::array choices{draw.is_complex, draw.is_integral, !draw.has_zeros && draw.lean == 0};
  if constexpr (sizeof...(Made) == choices.size()) {
    draw_each<Made...>(draw, counters, parts);
  } else {
    choices[sizeof...(Made)] ? draw_with_choices<Made..., true>(draw, counters, parts)
                             : draw_with_choices<Made..., false>(draw, counters, parts);
  }
}

[[gnu::flatten]] KERNCHECK_DISPATCHED void draw_values(const passes::ValueDraw& draw,
                                                       std::span<const uint64_t> counters, double* parts) {
  draw_with_choices(draw, counters, parts);
}

}  // namespace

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

Values random_values(const TensorView& tensor, const Distribution& distribution, uint64_t key) {
  std::vector<uint64_t> counters(element_count(tensor.shape));
  for_each_row(tensor.shape, counter_steps(tensor.strides), [out = counters.data()](const ElementRow<uint64_t> row) {
    for (int64_t i = 0; i < row.length; ++i) out[row.index + i * row.index_step] = row.offset + row.step * i;
  });
  Values values(counters.size());
  draw_values(value_draw(tensor.dtype, distribution, key), counters, reinterpret_cast<double*>(values.data()));
  return values;
}

}  // namespace kerncheck
