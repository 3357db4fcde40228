#include "properties/product/draw_extensions.hpp"

#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "ops/geometry.hpp"
#include "ops/product/family.hpp"
#include "properties/judge/quantized.hpp"

namespace kerncheck {
namespace {

using enum Pointwise;
using Wish = std::pair<Pointwise, StepOperand>;

bool is_kept(const Chooser& choose, Attribute attribute) { return choose.kept_value(attribute).has_value(); }

/// As in real networks: a residual, a folded batch norm, relu6, a gate, a scaled sum.
std::vector<Wish> usual_chain(Rng& rng) {
  using enum StepOperand;
  const Wish curve{rng.one_of({relu, relu, relu, gelu, silu, hardswish, leaky_relu, clamp}), StepOperand::none};
  return rng.one_of<std::vector<Wish>>({{{add, element}, curve},
                                        {curve, {add, element}},
                                        {{mul, channel}, {add, channel}, curve},
                                        {{mul, channel}, {add, channel}, {add, element}, curve},
                                        {curve, {mul, element}},
                                        {{mul, value}, {add, channel}},
                                        {curve}});
}

Wish any_step(Rng& rng) {
  using enum StepOperand;
  if (rng.percent(55)) return {static_cast<Pointwise>(rng.between(1, static_cast<int>(clamp))), StepOperand::none};
  const Pointwise function = rng.one_of({add, add, add, sub, sub, mul, mul, mul, Pointwise::div, min, max});
  const StepOperand operand =
      rng.one_of({value, value, value, element, element, channel, channel, channel, tensor, step});
  // A running value comes near 0 somewhere, where a quotient could be anything.
  return {function, function == Pointwise::div && operand == step ? channel : operand};
}

/// Some are exact in every float, and some in none.
void draw_constants(Rng& rng, Step& step) {
  if (step.fn == leaky_relu) step.value = rng.one_of({0.01, 0.1, 0.2, 0.25, 0.5, 2.0, -0.5});
  if (step.fn == clamp) {
    std::tie(step.value, step.upper_bound) = rng.one_of<std::pair<double, double>>(
        {{0, 6}, {0, 6}, {-1, 1}, {0, 1}, {-0.5, 2.5}, {0.1, 0.9}, {-3, 0}, {-20, 30}, {1, HUGE_VAL}, {-HUGE_VAL, 2}});
  }
  if (step.operand != StepOperand::value) return;
  if (step.fn == add || step.fn == sub) step.value = rng.one_of({1.0, 0.5, 3.0, -2.0, 0.1, -0.7});
  if (step.fn == mul || step.fn == Pointwise::div) step.value = rng.one_of({2.0, 0.5, -1.0, 1.5, 6.0, 0.1, 0.7, -1.3});
  if (step.fn == min) step.value = rng.one_of({6.0, 1.0, 0.0, 2.5, 0.7});
  if (step.fn == max) step.value = rng.one_of({0.0, -1.0, 0.1, -3.0, 0.5});
}

void name_tensor(Rng& rng, const Steps& earlier, Step& step) {
  std::set<std::string> names;
  for (const Step& other : earlier) {
    if (other.has_tensor()) names.insert(other.tensor);
  }
  const auto alike = std::ranges::find(earlier, step.operand, &Step::operand);
  const bool is_divisor = step.fn == Pointwise::div;
  if (alike != earlier.end() && (names.size() == most_epilogue_tensors || (!is_divisor && rng.percent(15)))) {
    step.tensor = alike->tensor;
    return;
  }
  const bool is_factor = step.fn == mul || is_divisor;
  const std::string_view of_element = is_factor ? "gate" : "residual";
  const std::string_view of_channel = is_factor ? "gamma" : "shift";
  step.tensor = step.operand == StepOperand::tensor    ? "scalar"
                : step.operand == StepOperand::element ? of_element
                                                       : of_channel;
  if (names.contains(step.tensor)) step.tensor += std::to_string(earlier.size());
}

/// The wish, or another value that the region permits for this step.
template <class Enum>
Enum permitted(Chooser& choose, Attribute attribute, Enum wish, std::initializer_list<Enum> among = {}) {
  const auto fits = [&](Enum value) {
    return value != Enum::none && (among.size() == 0 || std::ranges::count(among, value) != 0) &&
           choose.request.region->permits(attribute, static_cast<double>(value), choose.request.op);
  };
  if (fits(wish)) return wish;
  std::vector<Enum> others;
  std::ranges::copy_if(all_of_enum<Enum>(), std::back_inserter(others), fits);
  return others.empty() ? wish : choose.one_of(others);
}

Steps draw_chain(Chooser& choose) {
  std::vector<Wish> wishes = choose.percent(30) ? usual_chain(choose) : std::vector<Wish>{};
  const int64_t wished =
      wishes.empty() ? choose.one_of({1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7}) : std::ssize(wishes);
  const int64_t count = std::clamp<int64_t>(choose.integer(Attribute::steps, wished, 1), 1, most_epilogue_steps);
  while (std::ssize(wishes) < count) wishes.push_back(any_step(choose));
  Steps steps;
  for (const auto& [function, operand] : std::span(wishes).first(count)) {
    Step step{.fn = permitted(choose, Attribute::epilogue, function)};
    if (row_of(step.fn).parameters == PointwiseParameters::operand)
      step.operand = permitted(choose, Attribute::operand, operand);
    draw_constants(choose, step);
    if (step.has_tensor()) name_tensor(choose, steps, step);
    if (step.operand == StepOperand::step)
      step.source = choose.between(0, std::max<int64_t>(0, std::ssize(steps) - (choose.percent(80) ? 1 : 0)));
    steps.push_back(std::move(step));
  }
  return steps;
}

/// As after a clamp to [0, 1] and a max with 3, when no data could show the sum.
bool hides_its_argument(const Steps& steps) {
  using Probes = std::array<double, 8>;
  std::vector<Probes> values{{-4.1, -1.3, -0.4, 0.2, 0.6, 1.4, 2.7, 5.3}};
  for (const Step& step : steps) {
    Probes right;
    right.fill(!step.has_tensor() ? step.value : step.fn == min ? HUGE_VAL : step.fn == max ? -HUGE_VAL : 1);
    if (step.operand == StepOperand::step) right = values[step.source];
    values.push_back(values.back());
    row_of(step.fn).definition.values(values.back().data(), right.data(), step.upper_bound, right.size());
  }
  const auto [lowest, highest] = std::ranges::minmax(values.back());
  return !(highest - lowest > std::max(std::abs(lowest), std::abs(highest)) / 8);
}

/// A quantized output is only ever bounded: by a fused relu at its zero point, or anywhere.
Step draw_bound(Chooser& choose, const Case& problem) {
  const int64_t zero = problem.epilogue().quantization.value().y_zero_point;
  const DType dtype = dtype_of(problem, Role::y);
  const auto in_range = [&](int64_t value) { return round_to(dtype, static_cast<long double>(value)).real(); };
  const double low = in_range(zero - (choose.percent(50) ? 0 : choose.between(5, 100)));
  const double high = in_range(zero + choose.between(20, 120));
  const Pointwise function = permitted(choose, Attribute::epilogue, clamp, {clamp, min, max});
  if (function == clamp) return {.fn = clamp, .value = low, .upper_bound = high};
  return {.fn = function, .operand = StepOperand::value, .value = function == min ? high : low};
}

int64_t draw_zero_point(Chooser& choose, Attribute attribute, DType dtype, int64_t percent_symmetric) {
  const auto lowest = static_cast<int64_t>(std::max(-128.0, lowest_value(dtype)));
  const int64_t middle = lowest + 128;
  const int64_t wish =
      choose.percent(percent_symmetric)
          ? middle
          : choose.one_of({lowest, lowest + 255, middle + 1, choose.between(middle - 30, middle + 30),
                           choose.between(middle - 30, middle + 30), choose.between(lowest, lowest + 255)});
  return choose.integer(attribute, wish, lowest);
}

/// Either one at which inputs of the whole range fill the output's, or one so coarse that many sums land on ties.
double draw_scale(Chooser& choose, const Case& problem) {
  if (most_elements_but_for_empty_axes(problem) > most_drawn_elements) return 1;
  const auto terms = static_cast<int64_t>(operation_count(problem) / std::max(1.0, elements_in(problem, Role::y)));
  if (choose.percent(40)) {
    double scale = choose.one_of({0.5, 0.5, 0.25, 0.125, 0.0625, 0.75, 0.375, 1.0, 1.5, 2.0, 0.1, 0.3});
    while (scale * typical_quantized_sum(problem, terms, 1) > 40) scale /= 2;
    return scale;
  }
  const double fitted = 110 / std::max(1.0, typical_quantized_sum(problem, terms, whole_byte_reach));
  return choose.percent(30) ? std::ldexp(1.0, std::ilogb(fitted))
                            : fitted * static_cast<double>(choose.between(500, 1000)) / 1000;
}

}  // namespace

DTypes dtypes_for_extension(Chooser& choose, DTypes plain) {
  using enum DType;
  const Extension extension = choose.request.extension;
  if (extension == Extension::quantization) {
    const DType x = choose.one_of({u8, u8, i8});
    return {x, choose.percent(70) ? i8 : u8, choose.percent(15) ? i32 : choose.percent(85) ? x : x == u8 ? i8 : u8};
  }
  if (extension != Extension::none && choose.wishes(Extension::fp8)) {
    const DType first = choose.one_of({f8e4m3, f8e4m3, f8e5m2});
    const DType second = choose.percent(70) ? f8e4m3 : choose.one_of({f8e5m2, f8e5m2, f16});
    return choose.percent(25) ? DTypes{first, first, first}
                              : DTypes{first, second, choose.one_of({f32, f32, f16, bf16, bf16, f8e4m3, f8e5m2})};
  }
  if (extension != Extension::epilogue) return plain;
  for (DType& dtype : plain) dtype = real_type(dtype);
  // An integer keeps little of a curve.
  if (is_integer(plain[2]) && choose.percent(80)) plain[2] = f32;
  return plain;
}

void draw_quantization(Chooser& choose, Case& problem) {
  std::optional<Quantization>& drawn = problem.epilogue().quantization;
  Quantization& quantization = drawn.emplace();
  const DType w_dtype = dtype_of(problem, Role::w);
  quantization.x_zero_point = draw_zero_point(choose, Attribute::x_zero_point, dtype_of(problem, Role::x), 15);
  quantization.w_zero_point = {draw_zero_point(choose, Attribute::w_zero_point, w_dtype, 50)};
  // As in ONNX's ConvInteger and MatMulInteger.
  const bool keeps_sums = dtype_of(problem, Role::y) == DType::i32 && choose.percent(70);
  quantization.y_zero_point = keeps_sums
                                  ? choose.integer(Attribute::y_zero_point, 0, INT8_MIN)
                                  : draw_zero_point(choose, Attribute::y_zero_point, dtype_of(problem, Role::y), 25);
  // Libraries keep their scales in f32.
  const auto in_f32 = [](double scale) -> double { return static_cast<float>(scale); };
  const double scale = keeps_sums ? 1 : in_f32(draw_scale(choose, problem));
  quantization.scale = {scale};

  const int64_t channels = output_channels(problem);
  const int granularity = choose.named(Attribute::quantization, choose.percent(45) ? 2 : 1);
  if (granularity != 2 || channels < 2 || channels > static_cast<int64_t>(longest_field_list)) return;
  const int64_t zero = quantization.w_zero_point[0];
  const bool varies_zero_points =
      (keeps_sums || choose.percent(30)) && choose.permits(Attribute::w_zero_point, static_cast<double>(zero + 1));
  const bool varies_scales = !varies_zero_points || (!keeps_sums && choose.percent(70));
  const auto lowest = static_cast<int64_t>(lowest_value(w_dtype));
  // The plan draws thousands of wide layers, for which one draw a channel would be slow.
  const uint64_t key = choose.seed();
  for (int64_t channel = 1; channel < channels; ++channel) {
    const auto bits = static_cast<int64_t>(mix_bits(key + channel) >> 1U);
    if (varies_scales) quantization.scale.push_back(in_f32(scale * static_cast<double>(3 + bits % 6) / 8));
    if (varies_zero_points) quantization.w_zero_point.push_back(std::clamp(zero + bits % 7 - 3, lowest, lowest + 255));
  }
}

void draw_steps(Chooser& choose, Case& problem) {
  Steps& steps = problem.epilogue().steps;
  if (choose.request.epilogue != nullptr) {
    steps = *choose.request.epilogue;
  } else if (is_kept(choose, Attribute::epilogue)) {
    steps = choose.request.leader->epilogue().steps;
  } else if (problem.epilogue().quantization) {
    const bool may_be_bounded = std::ranges::any_of(std::array{clamp, min, max}, [&](Pointwise bound) {
      return choose.permits(Attribute::epilogue, static_cast<double>(bound));
    });
    if (may_be_bounded && (choose.percent(30) || !choose.permits(Attribute::epilogue, 0)))
      steps = {draw_bound(choose, problem)};
  } else {
    constexpr int most_draws = 5;
    for (int draw = 0; draw < most_draws && (steps.empty() || hides_its_argument(steps)); ++draw) {
      steps = draw_chain(choose);
      if (!assign_roles(steps)) steps.clear();
    }
  }
}

}  // namespace kerncheck
