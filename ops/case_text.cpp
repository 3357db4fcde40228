#include "ops/case_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

using Words = std::vector<std::string>;

void add_axis_field(Words& words, const Conv& conv, std::string_view key, int64_t ConvAxis::*field) {
  Dims values;
  for (const ConvAxis& axis : conv.axes) values.push_back(axis.*field);
  if (values != Dims(values.size(), ConvAxis{}.*field)) {
    words.push_back(fmt::format("{}=[{}]", key, fmt::join(values, ",")));
  }
}

void add_conv_words(Words& words, const Conv& conv) {
  add_axis_field(words, conv, "stride", &ConvAxis::stride);
  add_axis_field(words, conv, "dilation", &ConvAxis::dilation);
  Words pairs;
  for (const ConvAxis& axis : conv.axes) pairs.push_back(fmt::format("[{},{}]", axis.low, axis.high));
  if (conv.padding_rule || pairs != Words(pairs.size(), "[0,0]")) {
    words.push_back(fmt::format("padding=[{}]", fmt::join(pairs, ",")));
    if (conv.padding_rule) words.back() += fmt::format(" ({})", name_of(*conv.padding_rule));
  }
  add_axis_field(words, conv, "output_padding", &ConvAxis::output_padding);
  if (conv.groups != 1) words.push_back(fmt::format("groups={}", conv.groups));
  if (conv.alpha != 1.0) words.push_back("alpha=" + scalar_text(conv.alpha));
  if (conv.beta != 0.0) words.push_back("beta=" + scalar_text(conv.beta));
  if (conv.bias) words.emplace_back("bias");
  if (conv.activation != Activation::none) words.emplace_back(name_of(conv.activation));
  if (conv.layout != Layout::channels_first) words.emplace_back(name_of(conv.layout));
  words.push_back(fmt::format("flipkernel={} ({})", conv.mode == Mode::cross_correlation, name_of(conv.mode)));
}

void add_fft_words(Words& words, const Fft& fft) {
  Dims written = fft.axes;
  for (int64_t& axis : written) axis -= fft.counted_from_end[axis] ? std::ssize(fft.shape) : 0;
  words.push_back(fmt::format("axes=[{}]", fmt::join(written, ",")));
  words.emplace_back(fft.forward ? "forward" : "inverse");
  if (fft.norm != Norm::none) words.push_back(fmt::format("norm={}", name_of(fft.norm)));
  if (fft.in_place) words.emplace_back("in_place");
}

std::string part_text(double value, DType dtype) {
  if (value == 0) return "0";
  if (std::isnan(value)) return "nan";
  return precision_bits(dtype) > 24 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

}  // namespace

std::string case_summary(const Case& problem) {
  Words words;
  for (const Role role : roles_of(problem)) {
    if (role == Role::bias) continue;
    words.push_back(fmt::format("{} {}[{}]", name_of(role), name_of(dtype_of(problem, role)),
                                fmt::join(shape_of(problem, role), ",")));
  }
  if (is_conv(problem.op)) {
    add_conv_words(words, problem.conv());
  } else {
    add_fft_words(words, problem.fft());
  }
  for (const Role role : roles_of(problem)) {
    const Storage& storage = problem.storage[role];
    if (!storage.strides.empty()) {
      words.push_back(fmt::format("strides.{}=[{}]", name_of(role), fmt::join(storage.strides, ",")));
    }
    if (storage.offset != 0) words.push_back(fmt::format("offset.{}={}", name_of(role), storage.offset));
  }
  return fmt::format("{}", fmt::join(words, "  "));
}

std::string dtype_summary(const Case& problem) {
  if (const std::optional<DType> common = common_dtype(problem)) return std::string(name_of(*common));
  Words words;
  for (const Role role : roles_of(problem)) {
    if (role != Role::bias) words.push_back(fmt::format("{}={}", name_of(role), name_of(dtype_of(problem, role))));
  }
  return fmt::format("{}", fmt::join(words, ","));
}

std::string scalar_text(Scalar value, DType dtype) {
  if (value.imag() == 0) return part_text(value.real(), dtype);
  return fmt::format("{}{}{}i", part_text(value.real(), dtype), value.imag() < 0 ? "-" : "+",
                     part_text(std::abs(value.imag()), dtype));
}

}  // namespace kerncheck
