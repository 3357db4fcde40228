#include "ops/suite_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/case_json.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

bool is_all(const Json& value, const Json& plain) {
  if (!value.is_structured()) return value == plain;
  return std::all_of(value.begin(), value.end(), [&](const Json& item) { return is_all(item, plain); });
}

Json without_defaults(const Case& problem) {
  static const Json defaults{{"stride", 1},
                             {"dilation", 1},
                             {"padding", 0},
                             {"output_padding", 0},
                             {"groups", 1},
                             {"mode", "cross_correlation"},
                             {"beta", 0},
                             {"bias", false},
                             {"activation", "none"},
                             {"layout", "channels_first"},
                             {"norm", "none"},
                             {"in_place", false},
                             {"offset", 0}};
  Json object = case_to_json(problem);
  for (const auto& item : defaults.items()) {
    const Json* value = find_key(object, item.key());
    if (value != nullptr && is_all(*value, item.value())) object.erase(item.key());
  }
  if (is_conv(problem.op) && problem.conv().alpha == 1.0) object.erase("alpha");
  for (const Role role : roles_of(problem)) {
    if (problem.storage[role].strides.empty()) object["strides"].erase(std::string(name_of(role)));
  }
  if (object["strides"].empty()) object.erase("strides");
  if (const std::optional<DType> dtype = common_dtype(problem)) object["dtype"] = name_of(*dtype);
  const Json as_written = object["as_written"];
  object.update(as_written);
  object.erase("as_written");
  object.erase("flipkernel");
  return object;
}

}  // namespace

std::string suite_line(const Case& problem) { return to_text(without_defaults(problem)); }

std::string case_identity(const Case& problem) {
  // Not through JSON, which would take most of the time of a large import.
  std::vector<double> numbers{static_cast<double>(problem.op)};
  const auto add = [&](auto... values) { (numbers.push_back(static_cast<double>(values)), ...); };
  const auto add_list = [&](const Dims& list) {
    add(list.size());
    numbers.insert(numbers.end(), list.begin(), list.end());
  };
  if (is_conv(problem.op)) {
    const Conv& conv = problem.conv();
    add_list(conv.x_shape);
    add_list(conv.w_shape);
    for (const ConvAxis& axis : conv.axes) add(axis.stride, axis.dilation, axis.low, axis.high, axis.output_padding);
    add(conv.groups, conv.mode, conv.layout, conv.bias, conv.activation);
    add(conv.alpha.real(), conv.alpha.imag(), conv.beta.real(), conv.beta.imag());
  } else {
    const Fft& fft = problem.fft();
    add_list(fft.shape);
    add_list(fft.axes);
    add(fft.forward, fft.norm, fft.in_place);
  }
  for (const Role role : roles_of(problem)) {
    add(dtype_of(problem, role), problem.storage[role].offset);
    add_list(problem.storage[role].strides);
  }
  return fmt::format("{}", fmt::join(numbers, " "));
}

}  // namespace kerncheck
