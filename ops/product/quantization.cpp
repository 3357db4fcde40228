#include "ops/product/quantization.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

int64_t read_zero_point(const Json& value, std::string_view key) {
  return read_integer(value, key, INT32_MIN, INT32_MAX);
}

double read_scale(const Json& value, std::string_view key) {
  const double scale = value.is_number() ? value.get<double>() : 0;
  if (!(scale > 0) || !std::isfinite(scale)) reject_value(key, "a positive and finite number", value);
  return scale;
}

void read_by_channel(const Json& object, std::string_view key, int64_t channels, auto& values, auto read) {
  const Json* given = find_key(object, key);
  if (given == nullptr) return;
  require(!given->is_array() || std::ssize(*given) == channels,
          "{} has {} entries, but there are {} output channels; give one for each, or one number for all", key,
          given->size(), channels);
  values.clear();
  for (const Json& item : given->is_array() ? *given : Json::array({*given})) values.push_back(read(item, key));
}

Json by_channel_json(const auto& values) { return values.size() == 1 ? Json(values[0]) : Json(values); }

std::string by_channel_text(const auto& values) {
  constexpr size_t most_shown = 4;
  if (values.size() == 1) return fmt::format("{}", values[0]);
  return fmt::format("[{}{}]", fmt::join(std::span(values).first(std::min(most_shown, values.size())), ","),
                     values.size() > most_shown ? ",..." : "");
}

bool is_whole_bound(const Step& step) {
  const bool has_constants = step.fn == Pointwise::clamp || step.operand == StepOperand::value;
  return row_of(step.fn).kind == PointwiseKind::selection && has_constants && step.value == std::floor(step.value) &&
         step.upper_bound == std::floor(step.upper_bound);
}

}  // namespace

Quantization quantization_from_json(const Json& object, int64_t channels) {
  check_keys(object, "quantization", name_list("x_zero_point", "w_zero_point", "y_zero_point", "scale"));
  Quantization quantization;
  read_optional(object, "x_zero_point", quantization.x_zero_point, read_zero_point);
  read_optional(object, "y_zero_point", quantization.y_zero_point, read_zero_point);
  read_by_channel(object, "w_zero_point", channels, quantization.w_zero_point, read_zero_point);
  read_by_channel(object, "scale", channels, quantization.scale, read_scale);
  return quantization;
}

Json quantization_to_json(const Quantization& quantization) {
  return {{"x_zero_point", quantization.x_zero_point},
          {"w_zero_point", by_channel_json(quantization.w_zero_point)},
          {"y_zero_point", quantization.y_zero_point},
          {"scale", by_channel_json(quantization.scale)}};
}

std::vector<std::string> quantization_words(const Quantization& quantization) {
  std::vector<std::string> words{"scale=" + by_channel_text(quantization.scale)};
  if (quantization.x_zero_point != 0) words.push_back(fmt::format("x_zero_point={}", quantization.x_zero_point));
  if (quantization.w_zero_point != Dims{0})
    words.push_back("w_zero_point=" + by_channel_text(quantization.w_zero_point));
  if (quantization.y_zero_point != 0) words.push_back(fmt::format("y_zero_point={}", quantization.y_zero_point));
  return words;
}

void validate_quantization(const Case& problem) {
  const ProductEpilogue& epilogue = problem.epilogue();
  const Quantization& quantization = epilogue.quantization.value();
  const ByRole<Dims> zero_points{
      {Dims{quantization.x_zero_point}, quantization.w_zero_point, Dims{quantization.y_zero_point}}};
  for (const Role role : {Role::x, Role::w, Role::y}) {
    const DType dtype = dtype_of(problem, role);
    require(is_integer(dtype) && (role == Role::y || size_of(dtype) == 1),
            "quantization needs {} in {}, but its dtype is {}", name_of(role),
            role == Role::y ? "i8, u8 or i32" : "i8 or u8", name_of(dtype));
    const auto lowest = static_cast<int64_t>(lowest_value(dtype));
    const auto highest = static_cast<int64_t>(highest_value(dtype));
    for (const int64_t zero : zero_points[role]) {
      require(zero >= lowest && zero <= highest, "{0}_zero_point is {1}, which {0}'s dtype {2} cannot hold",
              name_of(role), zero, name_of(dtype));
    }
  }
  require(epilogue.alpha == 1.0 && epilogue.beta == 0.0,
          "quantization takes no alpha or beta; its scale is the factor");
  require(epilogue.activation == Activation::none && std::ranges::all_of(epilogue.steps, is_whole_bound),
          "after quantization, y can only be bounded, by steps clamp, min or max with whole numbers; write relu as the "
          "step {{\"fn\": \"clamp\", \"min\": {}}}, which is y_zero_point",
          quantization.y_zero_point);
}

}  // namespace kerncheck
