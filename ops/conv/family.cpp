#include "ops/conv/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/geometry.hpp"
#include "ops/product/family.hpp"

namespace kerncheck {
namespace {

Dims conv_y_shape(const Case& problem) {
  const Conv& conv = problem.conv();
  Dims shape{conv.x_shape[0], filter_count(problem)};
  for (size_t axis = 0; axis < conv.axes.size(); ++axis) shape.push_back(y_extent(problem, axis));
  return shape;
}

/// Whether some position of y has no tap that falls inside x.
bool has_window_of_padding_alone(const Case& problem) {
  if (problem.op == Op::conv_transpose) return false;
  const Conv& conv = problem.conv();
  for (size_t i = 0; i < conv.axes.size(); ++i) {
    const ConvAxis& axis = conv.axes[i];
    for (int64_t o = y_extent(problem, i); o-- > 0;) {
      const int64_t start = o * axis.stride - axis.low;
      const int64_t first_inside = (std::max<int64_t>(0, -start) + axis.dilation - 1) / axis.dilation;
      if (first_inside >= conv.w_shape[2 + i] || start + first_inside * axis.dilation >= conv.x_shape[2 + i])
        return true;
    }
  }
  return false;
}

constexpr Trait conv_traits[] = {{"a window of padding alone", has_window_of_padding_alone, Attribute::padding}};

class ConvFamily final : public ProductFamily {
  std::span<const CaseKey> keys() const override { return conv_keys(); }
  std::span<const AttributeRow> attributes() const override { return conv_attributes(); }
  std::span<const Trait> traits() const override { return conv_traits; }
  Case blank(Op op) const override { return {.op = op, .parameters = Conv{}}; }
  size_t channel_axis(const Case& /*problem*/) const override { return 1; }
  void validate(const Case& problem) const override { validate_conv(problem); }

  std::vector<std::string> summary(const Case& problem) const override {
    const Conv& conv = problem.conv();
    std::vector<std::string> words;
    for (const CaseKey& key : keys()) {
      const bool is_named = key.as_written != nullptr && conv.padding_rule;
      if (key.type != KeyType::integers || key.is_required || (key.is_default(problem) && !is_named)) continue;
      words.push_back(fmt::format("{}={}", key.name, to_text(key.write(problem))));
      if (is_named) words.back() += fmt::format(" ({})", name_of(*conv.padding_rule));
    }
    if (conv.padding_mode != PaddingMode::zeros)
      words.push_back(fmt::format("padding_mode={}", name_of(conv.padding_mode)));
    add_epilogue_words(words, problem);
    if (conv.layout != Layout::channels_first) words.emplace_back(name_of(conv.layout));
    words.push_back(fmt::format("flipkernel={} ({})", conv.mode == Mode::cross_correlation, name_of(conv.mode)));
    return words;
  }

  int64_t channel_of_weight(const Case& problem, int64_t element) const override {
    const Dims& extents = problem.conv().w_shape;
    int64_t filter = element;
    for (size_t axis = 2; axis < extents.size(); ++axis) filter /= extents[axis];
    const int64_t outer = filter / extents[1];
    return problem.op != Op::conv_transpose
               ? outer
               : outer / (extents[0] / problem.conv().groups) * extents[1] + filter % extents[1];
  }

  Dims shape(const Case& problem, Role role) const override {
    if (role == Role::x) return problem.conv().x_shape;
    if (role == Role::w) return problem.conv().w_shape;
    return role == Role::y ? conv_y_shape(problem) : Dims{filter_count(problem)};
  }

  Dims default_strides(const Case& problem, Role role) const override {
    const Dims extents = shape(problem, role);
    return role == Role::bias ? Dims{1} : packed_strides(extents, layout_order(problem.conv().layout, extents.size()));
  }

  double operation_count(const Case& problem) const override {
    const int64_t usual_sum =
        longest_sum(problem) / (problem.op == Op::conv_backward_data ? most_padded_copies(problem) : 1);
    return elements_in(problem, output_role(problem.op)) * static_cast<double>(usual_sum);
  }

  /// 2 for each tap, padding included: each element of one side meets one slice of w along its first axis.
  double nominal_flops(const Case& problem) const override {
    if (problem.op == Op::conv_backward_bias)
      return elements_in(problem, Role::y) * (is_complex(dtype_of(problem, Role::y)) ? 2 : 1);
    const Dims& w_shape = problem.conv().w_shape;
    return flops_per_term(problem) * elements_in(problem, problem.op == Op::conv_transpose ? Role::x : Role::y) *
           static_cast<double>(element_count({w_shape.begin() + 1, w_shape.end()}));
  }

  bool drop_axis(Case& problem, size_t axis) const override {
    Conv& conv = problem.conv();
    for (Dims* extents : {&conv.x_shape, &conv.w_shape}) extents->erase(extents->begin() + 2 + axis);
    conv.axes.erase(conv.axes.begin() + axis);
    return true;
  }

  bool add_leading_axis(Case& problem) const override {
    Conv& conv = problem.conv();
    if (conv.axes.size() == max_spatial_rank) return false;
    for (Dims* extents : {&conv.x_shape, &conv.w_shape}) extents->insert(extents->begin() + 2, 1);
    conv.axes.insert(conv.axes.begin(), ConvAxis{});
    return true;
  }

  bool restore_outputs(Case& problem, const Case& original) const override {
    Conv& conv = problem.conv();
    if (problem.op == Op::conv_transpose || conv.axes.size() != original.conv().axes.size()) return false;
    for (size_t i = 0; i < conv.axes.size(); ++i)
      conv.x_shape[2 + i] += std::max<int64_t>(0, y_extent(original, i) - y_extent(problem, i)) * conv.axes[i].stride;
    return true;
  }

  bool mend(Case& problem) const override {
    Conv& conv = problem.conv();
    resolve_padding(problem);
    for (size_t i = 0; i < conv.axes.size(); ++i) {
      const ConvAxis& axis = conv.axes[i];
      const int64_t extent = y_extent(problem, i);
      if (extent >= 1) continue;
      int64_t& size = conv.x_shape[2 + i];
      size = problem.op == Op::conv_transpose ? size + (axis.stride - extent) / axis.stride
                                              : axis.span(conv.w_shape[2 + i]) - axis.low - axis.high;
    }
    resolve_padding(problem);
    return std::ranges::min(conv.x_shape) >= 0 && std::ranges::min(conv.w_shape) >= 0 && mend_epilogue(problem);
  }
};

}  // namespace

const Family& conv_family() {
  static constexpr ConvFamily family;
  return family;
}

Dims layout_order(Layout layout, size_t rank) {
  Dims order = all_axes(rank);
  if (layout == Layout::channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims along_axes(const ConvAxes& axes, int64_t ConvAxis::*field) {
  Dims values(axes.size());
  std::ranges::transform(axes, values.begin(), field);
  return values;
}

int64_t filter_count(const Case& problem) {
  const Conv& conv = problem.conv();
  return problem.op == Op::conv_transpose ? conv.w_shape[1] * conv.groups : conv.w_shape[0];
}

int64_t y_extent(const Case& problem, size_t axis) {
  const Conv& conv = problem.conv();
  const ConvAxis& a = conv.axes[axis];
  const int64_t n = conv.x_shape[2 + axis];
  const int64_t span = a.span(conv.w_shape[2 + axis]);
  if (problem.op == Op::conv_transpose) return (n - 1) * a.stride + span - a.low - a.high + a.output_padding;
  const int64_t room = n + a.low + a.high - span;
  return room < 0 ? 0 : room / a.stride + 1;
}

void resolve_padding(Case& problem) {
  Conv& conv = problem.conv();
  if (!conv.padding_rule) return;
  for (size_t axis = 0; axis < conv.axes.size(); ++axis) {
    ConvAxis& a = conv.axes[axis];
    const int64_t n = conv.x_shape[2 + axis];
    const int64_t span = a.span(conv.w_shape[2 + axis]);
    int64_t total = 0;
    if (conv.padding_rule == PaddingRule::same) {
      const int64_t outputs = (n + a.stride - 1) / a.stride;
      total = problem.op == Op::conv_transpose ? span - a.stride
                                               : std::max<int64_t>(0, (outputs - 1) * a.stride + span - n);
    }
    a.low = std::max<int64_t>(total, 0) / 2;
    a.high = total - a.low;
  }
}

void drop_output_padding(ConvAxes& axes) {
  for (ConvAxis& axis : axes) {
    // A convolution rounds down, so it ignores less than a stride by itself; more than that has to be cropped.
    if (axis.output_padding >= axis.stride) axis.high -= axis.output_padding;
    axis.output_padding = 0;
  }
}

int64_t most_padded_copies(const Case& problem) {
  const Conv& conv = problem.conv();
  double copies = 1;
  for (const ConvAxis& axis : conv.axes) {
    const auto filled_from = [&](int64_t side) {
      return conv.padding_mode == PaddingMode::replicate ? side : std::min<int64_t>(side, 1);
    };
    if (conv.padding_mode != PaddingMode::zeros)
      copies *= static_cast<double>(1 + filled_from(axis.low) + filled_from(axis.high));
  }
  // No tap meets more of them than y has positions.
  return copies <= 1
             ? 1
             : static_cast<int64_t>(std::min(copies, static_cast<double>(spatial_elements(conv_y_shape(problem)))));
}

int64_t longest_sum(const Case& problem) {
  const Conv& conv = problem.conv();
  if (sums_over_batch(problem.op)) return conv.x_shape[0] * spatial_elements(conv_y_shape(problem));
  const int64_t channels = problem.op == Op::conv_forward ? conv.w_shape[1] : conv.w_shape[0] / conv.groups;
  return channels * spatial_elements(conv.w_shape) *
         (problem.op == Op::conv_backward_data ? most_padded_copies(problem) : 1);
}

}  // namespace kerncheck
