#include <map>

#include "backends/worker/passes/value_draw.hpp"
#include "core/element_rows.hpp"
#include "core/rounding.hpp"
#include "tests/unit/random_cases.hpp"

// The quick ways over many elements, each beside the plain way with one.
namespace kerncheck {
namespace {

/// Around every power of two that any type has, and at the ties between their neighbours.
std::vector<double> values_hard_to_round() {
  std::vector<double> values{0, HUGE_VAL, NAN, 447, 464, 465, 61439, 61440, 65519, 65520, 127.5, 255.5, 0x1p31 - 0.5};
  for (int exponent = -160; exponent <= 130; ++exponent) {
    for (const int bits : {1, 2, 3, 4, 5, 8, 9, 11, 12, 24, 25, 52}) {
      for (const double places : {-3, -1, 1, 3}) values.push_back(std::ldexp(1 + std::ldexp(places, -bits), exponent));
    }
  }
  for (const double value : std::vector(values)) {
    for (const double near : {std::nextafter(value, 0), value, std::nextafter(value, HUGE_VAL)})
      values.insert(values.end(), {near, -near});
  }
  return values;
}

TEST(Elements, ADoubleIsRoundedAsALongDoubleIs) {
  const std::vector<double> values = values_hard_to_round();
  for (const DType dtype : all_of_enum<DType>()) {
    const Rounding round(dtype);
    for (const double value : values) {
      const double wanted = round_to(dtype, value).real();
      ASSERT_TRUE(round(value) == wanted || (std::isnan(round(value)) && std::isnan(wanted)))
          << name_of(dtype) << " of " << std::hexfloat << value << " is " << wanted << ", not " << round(value);
    }
  }
}

TEST(Elements, RowsHaveEachElementOnceAtItsOffset) {
  EXPECT_TRUE(rc::check([] {
    const Case problem = *any_case();
    for (const Role role : roles_of(problem)) {
      const TensorView tensor = view_of(problem, role, nullptr);
      std::multimap<int64_t, int64_t> wanted;
      for_each_element(tensor.shape,
                       [&](int64_t index, const Dims& at) { wanted.emplace(index, offset_of(at, tensor.strides)); });
      std::multimap<int64_t, int64_t> visited;
      for_each_row(tensor.shape, tensor.strides, [&](const ElementRow<int64_t>& row) {
        for (int64_t i = 0; i < row.length; ++i)
          visited.emplace(row.index + i * row.index_step, row.offset + i * row.step);
      });
      RC_ASSERT(visited == wanted);
    }
  }));
}

TEST(Elements, ATensorIsDrawnAsItsElementsAreOneByOne) {
  const TensorView shaped{nullptr, DType::f32, {3, 37}, {37, 1}};
  const CounterSteps steps = counter_steps(shaped.strides);
  for (const DType dtype : all_of_enum<DType>()) {
    for (const Distribution& distribution :
         std::vector<Distribution>{{},
                                   {.has_zeros = true},
                                   {.most = 0x1p-12, .has_subnormals = true},
                                   {.lean = 0.5},
                                   {.is_integral = true, .most = 127},
                                   {.is_integral = true, .most = 9, .lean = -0.5},
                                   {.is_integral = true, .most = 99, .centre = 90}}) {
      const passes::ValueDraw draw = value_draw(dtype, distribution, 7);
      const auto round = [&](double value) { return round_to(dtype, value).real(); };
      Values wanted;
      for_each_element(shaped.shape, [&](int64_t /*index*/, const Dims& at) {
        const auto [real, imag] = draw.at(steps[0] * at[0] + steps[1] * at[1], round);
        wanted.emplace_back(real, imag);
      });
      EXPECT_EQ(random_values({nullptr, dtype, shaped.shape, shaped.strides}, distribution, 7), wanted)
          << name_of(dtype);
    }
  }
}

}  // namespace
}  // namespace kerncheck
