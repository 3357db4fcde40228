#include "properties/coverage.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/edit/condition.hpp"

namespace kerncheck {
namespace {

using OpFilter = bool (*)(Op);

struct Feature {
  std::string text;
  OpFilter suits;
  /// No case has two features of one family. Empty for none.
  std::string_view family;
  std::function<bool(const Case&)> holds;
};

/// The other pairs that no case can have.
bool is_impossible(std::string_view a, std::string_view b) {
  const bool is_real = a == "activation!=none" || (a.starts_with("dtype=") && a != "dtype=mixed");
  constexpr std::array<std::array<std::string_view, 2>, 5> pairs{{{"groups > 1", "channels = 1"},
                                                                  {"named_padding=same", "padding wider than kernel"},
                                                                  {"in_place=true", "dtype=mixed"},
                                                                  {"in_place=true", "broadcast=true"},
                                                                  {"rank = 1", "last_axes=false"}}};
  return (is_real && b.starts_with("complex")) || std::ranges::count(pairs, std::array{a, b}) != 0;
}

bool is_kernel_wider_than_input(const Case& problem) {
  const Conv& conv = problem.conv();
  return std::ranges::any_of(all_axes(conv.axes.size()),
                             [&](int64_t i) { return conv.axes[i].span(conv.w_shape[2 + i]) > conv.x_shape[2 + i]; });
}

bool is_padding_wider_than_kernel(const Case& problem) {
  const Conv& conv = problem.conv();
  return std::ranges::any_of(all_axes(conv.axes.size()), [&](int64_t i) {
    return std::max(conv.axes[i].low, conv.axes[i].high) >= conv.axes[i].span(conv.w_shape[2 + i]);
  });
}

std::vector<Feature> list_features() {
  const OpFilter any_op = [](Op /*op*/) { return true; };
  const OpFilter fft_op = [](Op op) { return !is_conv(op); };
  const OpFilter has_epilogue = [](Op op) { return is_conv(op) && output_role(op) == Role::y; };
  std::vector<Feature> features;
  const auto add = [&](OpFilter suits, std::string_view family, const std::vector<std::string>& conditions) {
    for (const std::string& text : conditions) {
      features.push_back({text, suits, family,
                          [condition = Condition(text)](const Case& problem) { return condition.holds(problem); }});
    }
  };
  for (const Op op : all_of_enum<Op>()) add(any_op, "op", {"op=" + std::string(name_of(op))});
  add(any_op, "dtype", {"dtype=f32", "dtype=f64", "dtype=f16", "dtype=mixed"});
  add(is_conv, "dtype", {"dtype=bf16", "dtype=i8"});
  add(is_conv, "", {"complex dtype"});
  add(any_op, "rank", {"rank = 1", "rank = 2", "rank = 3"});
  add(fft_op, "rank", {"axis_count > 3"});
  add(any_op, "", {"empty=true", "batch > 1", "broadcast=true", "offset != 0"});
  add(any_op, "", {"odd strides on x", "odd strides on y"});
  add(is_conv, "", {"odd strides on w"});
  add(is_conv, "",
      {"layout=channels_last", "mode=convolution", "alpha != 1", "beta != 0", "complex alpha or beta", "stride > 1",
       "dilation > 1", "groups > 1", "size > 31", "filters > 31", "padding < 0", "symmetric_padding=false",
       "named_padding=same"});
  add(has_epilogue, "", {"bias=true", "activation!=none"});
  add([](Op op) { return op == Op::conv_transpose; }, "", {"output_padding > 0"});
  add(is_conv, "channels", {"channels = 1", "channels > 31"});
  add(is_conv, "taps", {"taps = 1", "taps > 5"});
  features.push_back({"kernel wider than input", is_conv, "", is_kernel_wider_than_input});
  features.push_back({"padding wider than kernel", is_conv, "", is_padding_wider_than_kernel});
  features.push_back(
      {"sum of over 256 terms", is_conv, "", [](const Case& problem) { return longest_sum(problem) > 256; }});
  add(fft_op, "norm", {"norm=by_sqrt_n", "norm=by_n"});
  add(fft_op, "",
      {"forward=false", "in_place=true", "last_axes=false", "negative_axes=true", "prime_factor > 13", "length > 255",
       "length % 2 != 0"});
  return features;
}

const std::vector<Feature>& all_features() {
  static const std::vector<Feature> features = list_features();
  return features;
}

bool can_meet(const Feature& a, const Feature& b) {
  const auto suits = [](const Feature& feature, Op op) {
    return feature.family == "op" ? feature.text.ends_with(name_of(op)) : feature.suits(op);
  };
  return std::ranges::any_of(all_of_enum<Op>(), [&](Op op) { return suits(a, op) && suits(b, op); }) &&
         (a.family.empty() || a.family != b.family) && !is_impossible(a.text, b.text) && !is_impossible(b.text, a.text);
}

}  // namespace

void CoverageTally::add(const Case& problem) {
  const std::vector<Feature>& features = all_features();
  std::bitset<most_features> present;
  for (size_t i = 0; i < features.size(); ++i) {
    present.set(i, features[i].suits(problem.op) && features[i].holds(problem));
  }
  for (size_t i = 0; i < features.size(); ++i) {
    if (present[i]) seen_with_[i] |= present;
  }
}

void CoverageTally::add(const Coverage& other) {
  const std::vector<Feature>& features = all_features();
  const auto is_covered = [&](size_t i) { return std::ranges::count(other.not_covered, features[i].text) == 0; };
  for (size_t i = 0; i < features.size(); ++i) {
    if (!is_covered(i)) continue;
    seen_with_[i].set(i);
    for (size_t j = 0; j < i; ++j) {
      const std::array pair{features[j].text, features[i].text};
      const bool was_seen = can_meet(features[i], features[j]) ? std::ranges::count(other.holes, pair) == 0
                                                               : std::ranges::count(other.unexpected, pair) != 0;
      if (is_covered(j) && was_seen) seen_with_[i].set(j);
    }
  }
}

Coverage CoverageTally::result() const {
  const std::vector<Feature>& features = all_features();
  Coverage coverage{.features = std::ssize(features)};
  for (size_t i = 0; i < features.size(); ++i) {
    if (!seen_with_[i][i]) {
      coverage.not_covered.push_back(features[i].text);
      continue;
    }
    for (size_t j = 0; j < i; ++j) {
      if (!seen_with_[j][j] || !(seen_with_[i][j] || can_meet(features[i], features[j]))) continue;
      ++coverage.pairs;
      if (!seen_with_[i][j]) coverage.holes.push_back({features[j].text, features[i].text});
      if (!can_meet(features[i], features[j])) coverage.unexpected.push_back({features[j].text, features[i].text});
    }
  }
  return coverage;
}

}  // namespace kerncheck
