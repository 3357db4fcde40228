
#include <algorithm>

#include "core/limits.hpp"
#include "ops/conv/family.hpp"
#include "ops/product/rows.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

void read_x_shape(const GivenKey& given, Case& problem) {
  Conv& conv = problem.conv();
  conv.x_shape = read_integers(given.value, given.name, 0, largest_extent);
  if (conv.x_shape.size() < 3 || conv.x_shape.size() > 2 + max_spatial_rank) {
    reject_value(given.name, "[N, C] followed by 1 to 3 spatial sizes", given.value);
  }
  conv.axes.resize(conv.x_shape.size() - 2);
}

void read_w_shape(const GivenKey& given, Case& problem) {
  Conv& conv = problem.conv();
  conv.w_shape = read_integers(given.value, given.name, 0, largest_extent);
  require(conv.w_shape.size() == conv.x_shape.size(), "w_shape has {} entries, but x_shape has {}", conv.w_shape.size(),
          conv.x_shape.size());
}

/// The entry for a spatial axis, from a list with one for each, or from one number.
const Json& entry_on_axis(const GivenKey& given, size_t axis, size_t rank) {
  if (!given.value.is_array()) return given.value;
  require(given.value.size() == rank, "{} has {} entries, but x_shape has {} spatial {}", given.name,
          given.value.size(), rank, rank == 1 ? "axis" : "axes");
  return given.value[axis];
}

/// Its default is also its lowest value.
template <int64_t ConvAxis::*Field>
constexpr CaseKey axis_key(std::string_view name, std::string_view spellings = {}) {
  constexpr int64_t usual = ConvAxis{}.*Field;
  const auto read = [](const GivenKey& given, Case& problem) {
    ConvAxes& axes = problem.conv().axes;
    for (size_t i = 0; i < axes.size(); ++i)
      axes[i].*Field = read_integer(entry_on_axis(given, i, axes.size()), given.name, usual, largest_step);
  };
  const auto write = [](const Case& problem) { return Json(along_axes(problem.conv().axes, Field)); };
  return {name, KeyType::integers, spellings, {}, read, write, [](const Case& c) {
            return std::ranges::count(c.conv().axes, int64_t{usual}, Field) == std::ssize(c.conv().axes);
          }};
}

/// A case keeps no trace of the last.
constexpr auto padding_words =
    std::apply([](auto... rules) { return name_list(rules..., "causal"); }, names_in<PaddingRule>);

void read_padding(const GivenKey& given, Case& problem) {
  Conv& conv = problem.conv();
  const size_t word =
      given.value.is_string() ? spelled_index(given.name, given.value.get<std::string>(), padding_words) : 0;
  if (padding_words[word] == "causal") {
    for (size_t i = 0; i < conv.axes.size(); ++i) conv.axes[i].low = conv.axes[i].span(conv.w_shape[2 + i]) - 1;
    return;
  }
  if (given.value.is_string()) conv.padding_rule = static_cast<PaddingRule>(word);
  for (size_t i = 0; i < conv.axes.size() && !given.value.is_string(); ++i) {
    const Json& entry = entry_on_axis(given, i, conv.axes.size());
    if (entry.is_array() && entry.size() != 2) reject_value("each entry of padding", "a number or [low, high]", entry);
    conv.axes[i].low = read_integer(entry.is_array() ? entry[0] : entry, "padding", -largest_extent, largest_extent);
    conv.axes[i].high = read_integer(entry.is_array() ? entry[1] : entry, "padding", -largest_extent, largest_extent);
  }
  resolve_padding(problem);
}

Json write_padding(const Case& problem) {
  Json pairs;
  for (const ConvAxis& axis : problem.conv().axes) pairs.push_back(Json::array({axis.low, axis.high}));
  return pairs;
}

bool is_unpadded(const Case& problem) {
  return std::ranges::all_of(problem.conv().axes, [](const ConvAxis& axis) { return axis.low == 0 && axis.high == 0; });
}

void read_groups(const GivenKey& given, Case& problem) {
  problem.conv().groups = read_integer(given.value, given.name, 1, largest_extent);
}

void read_flipkernel(const GivenKey& given, Case& problem) {
  Mode& mode = problem.conv().mode;
  const Mode meant = read_bool(given.value, given.name) ? Mode::cross_correlation : Mode::convolution;
  require(meant == mode || !given.object.contains("mode"),
          "mode is {}, but flipkernel={} means {}; give only one of them", name_of(mode), given.value.get<bool>(),
          name_of(meant));
  mode = meant;
}

constexpr auto conv_key_rows = std::to_array<CaseKey>({
    {.name = "x_shape",
     .spellings = "inputshape",
     .read = read_x_shape,
     .write = field_json<&Conv::x_shape>,
     .is_required = true},
    {.name = "w_shape",
     .spellings = "weightshape weightsshape filtershape",
     .read = read_w_shape,
     .write = field_json<&Conv::w_shape>,
     .is_required = true},
    axis_key<&ConvAxis::stride>("stride"),
    axis_key<&ConvAxis::dilation>("dilation", "dilations"),
    {"padding", KeyType::integers, "pad", padding_words, read_padding, write_padding, is_unpadded,
     [](const Case& c) { return c.conv().padding_rule ? Json(name_of(*c.conv().padding_rule)) : Json(); }},
    field_key<&Conv::padding_mode>("padding_mode", "padmode", true),
    axis_key<&ConvAxis::output_padding>("output_padding"),
    {"groups", KeyType::integers, "group", {}, read_groups, field_json<&Conv::groups>, has_default<&Conv::groups>},
    field_key<&Conv::mode>("mode"),
    // It only repeats `mode`, so a suite line never needs it.
    {.name = "flipkernel",
     .type = KeyType::truth,
     .read = read_flipkernel,
     .write = [](const Case& c) { return Json(c.conv().mode == Mode::cross_correlation); },
     .is_default = [](const Case& /*problem*/) { return true; }},
});
constexpr auto all_conv_keys = joined_rows(conv_key_rows, epilogue_keys,
                                           std::array{field_key<&Conv::layout>("layout", "dataformat memoryformat")});

}  // namespace

std::span<const CaseKey> conv_keys() { return all_conv_keys; }

}  // namespace kerncheck
