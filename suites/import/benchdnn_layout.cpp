#include "suites/import/benchdnn_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr std::array tensors_in_flag_order{Role::x, Role::w, Role::y};

/// The letters of a tag's axes, in logical order.
std::string letters_of_tag(std::string_view tag) {
  const auto has = [&](char letter) { return tag.find(letter) != std::string_view::npos; };
  if (!has('n') && !has('o')) return "abcdef";
  std::string letters = has('n') ? "ncdhw" : "goidhw";
  std::erase_if(letters, [&](char letter) { return !has(letter); });
  return letters;
}

/// Of a tag such as `acdb`, `axb` or `hwigo`. Empty for a blocked one, or one of another rank.
Dims order_of_tag(std::string_view tag, size_t rank) {
  const std::string letters = letters_of_tag(tag);
  Dims order;
  for (const char letter : tag) {
    if (letter == 'x') continue;
    if (letters.find(letter) == std::string::npos) return {};
    order.push_back(static_cast<int64_t>(letters.find(letter)));
  }
  const Dims all = all_axes(rank);
  // It stands for the axes after the last that is named, and the tag then loses those that the tensor lacks.
  if (const size_t x = tag.find('x'); x != std::string_view::npos && !order.empty()) {
    const int64_t first = std::clamp<int64_t>(std::ranges::max(order) + 1, 2, std::ssize(all));
    order.insert(order.begin() + static_cast<int64_t>(x), all.begin() + first, all.end());
    erase_if(order, [&](int64_t axis) { return axis >= std::ssize(all); });
  }
  return std::is_permutation(order.begin(), order.end(), all.begin(), all.end()) ? order : Dims{};
}

/// In oneDNN: the groups if they have an axis, then a group's output and input channels, for either op.
Dims onednn_filter_shape(const Case& layer, bool has_group_axis) {
  Dims shape = layer.conv().w_shape;
  shape[0] /= layer.conv().groups;
  if (layer.op == Op::conv_transpose) std::swap(shape[0], shape[1]);
  if (has_group_axis) shape.insert(shape.begin(), layer.conv().groups);
  return shape;
}

/// From oneDNN's strides. False if no one stride steps through both the groups and the channels of w's first axis.
bool set_filter_strides(Dims strides, bool has_group_axis, Case& layer) {
  const Conv& conv = layer.conv();
  if (strides.size() != conv.w_shape.size() + (has_group_axis ? 1 : 0)) return false;
  const int64_t group_stride = strides[0];
  if (has_group_axis) strides.erase(strides.begin());
  if (layer.op == Op::conv_transpose) std::swap(strides[0], strides[1]);
  if (const int64_t channels = conv.w_shape[0] / conv.groups; conv.groups > 1) {
    if (channels == 1) strides[0] = group_stride;
    if (group_stride % channels != 0 || group_stride / channels != strides[0]) return false;
  }
  if (!address_alike(conv.w_shape, strides, default_strides(layer, Role::w))) layer.storage[Role::w].strides = strides;
  return true;
}

void apply_tags(const BenchdnnLayout& layout, Case& layer, Simplifications& simplifications) {
  constexpr auto names = name_list("stag", "wtag", "dtag");
  const auto do_without = [&](size_t i) {
    simplifications.push_back(fmt::format("without --{}={}", names[i], excerpt(layout.tags[i])));
  };
  const Dims filter_shape = onednn_filter_shape(layer, layout.has_group_axis);
  ByRole<Dims> orders;
  for (size_t i = 0; i < names.size(); ++i) {
    if (layout.tags[i].empty() || layout.tags[i] == "any") continue;
    const Role role = tensors_in_flag_order[i];
    orders[role] = order_of_tag(layout.tags[i], (role == Role::w ? filter_shape : layer.conv().x_shape).size());
    if (orders[role].empty()) do_without(i);
  }
  const Dims filter_order = std::exchange(orders[Role::w], {});
  lay_out(layer, orders);
  if (filter_order.empty()) return;
  if (!set_filter_strides(packed_strides(filter_shape, filter_order), layout.has_group_axis, layer)) do_without(1);
}

void apply_strides(const BenchdnnLayout& layout, Case& layer, Simplifications& simplifications) {
  const std::vector<std::string_view> lists = split_trimmed(layout.strides, ':');
  if (lists.size() != 3) throw InputError("--strides must have three parts, with colons between them");
  for (size_t i = 0; i < 3; ++i) {
    if (lists[i].empty()) continue;
    Dims strides;
    for (const std::string_view stride : split_trimmed(lists[i], 'x')) {
      strides.push_back(parse_integer("each of --strides", stride, 0, most_tensor_elements));
    }
    if (const Role role = tensors_in_flag_order[i]; role != Role::w) {
      layer.storage[role].strides = strides;
    } else if (!set_filter_strides(strides, layout.has_group_axis, layer)) {
      simplifications.emplace_back("without the strides of the filter");
    }
  }
}

}  // namespace

void apply_layout(const BenchdnnLayout& layout, Case& layer, Simplifications& simplifications) {
  apply_tags(layout, layer, simplifications);
  if (!layout.strides.empty()) apply_strides(layout, layer, simplifications);
}

}  // namespace kerncheck
