#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

constexpr auto conv_keys = name_list("op", "name", "x_shape", "w_shape", "stride", "dilation", "padding",
                                     "output_padding", "groups", "mode", "flipkernel", "alpha", "beta", "bias",
                                     "activation", "layout", "dtype", "strides", "offset", "as_written");
constexpr auto fft_keys =
    name_list("op", "name", "shape", "axes", "forward", "norm", "in_place", "dtype", "strides", "offset", "as_written");

/// A list with an entry for each spatial axis, from such a list or from one number.
Json per_axis(const Json& value, std::string_view key, size_t rank) {
  if (!value.is_array()) return Json(rank, value);
  if (value.size() != rank) {
    throw InputError(fmt::format("{} has {} entries, but x_shape has {} spatial {}", key, value.size(), rank,
                                 rank == 1 ? "axis" : "axes"));
  }
  return value;
}

void read_axis_field(const Json& object, std::string_view key, int64_t lowest, int64_t ConvAxis::*field, Conv& conv) {
  const Json* value = find_key(object, key);
  if (value == nullptr) return;
  const Json list = per_axis(*value, key, conv.axes.size());
  for (size_t i = 0; i < conv.axes.size(); ++i) conv.axes[i].*field = read_integer(list[i], key, lowest, largest_step);
}

void read_padding(const Json& value, Conv& conv) {
  if (value.is_string()) {
    conv.padding_rule = read_name<PaddingRule>(value, "padding");
    return;
  }
  const Json list = per_axis(value, "padding", conv.axes.size());
  for (size_t i = 0; i < conv.axes.size(); ++i) {
    const Json& entry = list[i];
    if (entry.is_array() && entry.size() != 2) reject_value("each entry of padding", "a number or [low, high]", entry);
    conv.axes[i].low = read_integer(entry.is_array() ? entry[0] : entry, "padding", -largest_extent, largest_extent);
    conv.axes[i].high = read_integer(entry.is_array() ? entry[1] : entry, "padding", -largest_extent, largest_extent);
  }
}

Mode read_mode(const Json& object) {
  const Json* named = find_key(object, "mode");
  const Mode mode = named != nullptr ? read_name<Mode>(*named, "mode") : Mode::cross_correlation;
  const Json* flipkernel = find_key(object, "flipkernel");
  if (flipkernel == nullptr) return mode;
  const Mode meant = read_bool(*flipkernel, "flipkernel") ? Mode::cross_correlation : Mode::convolution;
  if (named != nullptr && meant != mode) {
    throw InputError(fmt::format("mode is {}, but flipkernel={} means {}; give only one of them", name_of(mode),
                                 to_text(*flipkernel), name_of(meant)));
  }
  return meant;
}

Scalar read_factor(const Json& value, std::string_view key) {
  const Scalar factor = read_scalar(value, key);
  if (!std::isfinite(std::abs(factor))) reject_value(key, "finite", value);
  return factor;
}

Conv read_conv(const Json& object) {
  Conv conv;
  conv.x_shape = read_integers(required_key(object, "x_shape"), "x_shape", 0, largest_extent);
  conv.w_shape = read_integers(required_key(object, "w_shape"), "w_shape", 0, largest_extent);
  if (conv.x_shape.size() < 3 || conv.x_shape.size() > 2 + max_spatial_rank) {
    reject_value("x_shape", "[N, C] followed by 1 to 3 spatial sizes", object["x_shape"]);
  }
  if (conv.w_shape.size() != conv.x_shape.size()) {
    throw InputError(
        fmt::format("w_shape has {} entries, but x_shape has {}", conv.w_shape.size(), conv.x_shape.size()));
  }
  conv.axes.resize(conv.x_shape.size() - 2);
  read_axis_field(object, "stride", 1, &ConvAxis::stride, conv);
  read_axis_field(object, "dilation", 1, &ConvAxis::dilation, conv);
  read_axis_field(object, "output_padding", 0, &ConvAxis::output_padding, conv);
  conv.mode = read_mode(object);
  if (const Json* v = find_key(object, "padding")) read_padding(*v, conv);
  if (const Json* v = find_key(object, "groups")) conv.groups = read_integer(*v, "groups", 1, largest_extent);
  if (const Json* v = find_key(object, "alpha")) conv.alpha = read_factor(*v, "alpha");
  if (const Json* v = find_key(object, "beta")) conv.beta = read_factor(*v, "beta");
  if (const Json* v = find_key(object, "bias")) conv.bias = read_bool(*v, "bias");
  if (const Json* v = find_key(object, "activation")) conv.activation = read_name<Activation>(*v, "activation");
  if (const Json* v = find_key(object, "layout")) conv.layout = read_name<Layout>(*v, "layout");
  return conv;
}

void read_fft_axes(const Json& value, Fft& fft) {
  const auto rank = static_cast<int64_t>(fft.shape.size());
  fft.axes = read_integers(value, "axes", -rank, rank - 1);
  fft.counted_from_end.reset();
  for (int64_t& axis : fft.axes) {
    if (axis >= 0) continue;
    axis += rank;
    fft.counted_from_end.set(axis);
  }
}

Fft read_fft(const Json& object, Op op) {
  Fft fft;
  fft.shape = read_integers(required_key(object, "shape"), "shape", 0, largest_extent);
  if (fft.shape.empty() || fft.shape.size() > max_rank) reject_value("shape", "1 to 8 sizes", object["shape"]);
  fft.axes = all_axes(fft.shape.size());
  fft.forward = op != Op::fft_c2r;
  if (const Json* v = find_key(object, "axes")) read_fft_axes(*v, fft);
  if (const Json* v = find_key(object, "forward")) fft.forward = read_bool(*v, "forward");
  if (const Json* v = find_key(object, "norm")) fft.norm = read_name<Norm>(*v, "norm");
  if (const Json* v = find_key(object, "in_place")) fft.in_place = read_bool(*v, "in_place");
  return fft;
}

/// `as_written` only records a spelling, so it counts while it still agrees with the keys that it spells.
void restore_spelling(const Json& as_written, Case& problem) {
  Case spelled = problem;
  if (is_conv(problem.op)) {
    check_keys(as_written, "as_written", name_list("padding"));
    if (const Json* v = find_key(as_written, "padding")) read_padding(*v, spelled.conv());
    resolve_padding(spelled);
    if (spelled.conv().axes == problem.conv().axes) problem = spelled;
  } else {
    check_keys(as_written, "as_written", name_list("axes"));
    if (const Json* v = find_key(as_written, "axes")) read_fft_axes(*v, spelled.fft());
    if (spelled.fft().axes == problem.fft().axes) problem = spelled;
  }
}

/// Calls `read(role, value, label)` for each entry of an object that is keyed by tensor.
template <class Read>
void read_by_tensor(const Json& object, std::string_view key, const Case& problem, Read read) {
  const Json* by_tensor = find_key(object, key);
  if (by_tensor == nullptr) return;
  if (!by_tensor->is_object()) reject_value(key, R"(given by tensor, as in {"x": ...})", *by_tensor);
  std::vector<std::string_view> names;
  for (const Role role : roles_of(problem)) names.push_back(name_of(role));
  check_keys(*by_tensor, key, names);
  for (const Role role : roles_of(problem)) {
    if (const Json* v = find_key(*by_tensor, name_of(role)))
      read(role, *v, fmt::format("{} of {}", key, name_of(role)));
  }
}

void set_one_dtype(DType dtype, Case& problem) {
  const bool has_real_side = problem.op == Op::fft_r2c || problem.op == Op::fft_c2r;
  if (has_real_side && !complex_type(dtype)) {
    throw InputError(fmt::format(R"(dtype {} has no complex counterpart; give each side, as in {{"x": ..., "y": ...}})",
                                 name_of(dtype)));
  }
  for (const Role role : roles_of(problem)) {
    if (role == Role::bias) continue;
    DType& stored = problem.storage[role].dtype;
    stored = dtype;
    if (has_real_side) stored = role == real_side(problem.op) ? real_type(dtype) : *complex_type(dtype);
  }
}

void read_dtypes(const Json& object, Case& problem) {
  set_one_dtype(problem.op == Op::fft_c2c ? DType::c64 : DType::f32, problem);
  const Json* value = find_key(object, "dtype");
  if (value != nullptr && !value->is_object()) return set_one_dtype(read_name<DType>(*value, "dtype"), problem);
  read_by_tensor(object, "dtype", problem, [&](Role role, const Json& name, const std::string& label) {
    const auto dtype = read_name<DType>(name, label);
    if (role != Role::bias) {
      problem.storage[role].dtype = dtype;
    } else if (dtype != dtype_of(problem, Role::y)) {
      reject_value(label, "that of y", name);
    }
  });
}

/// The two views of an in-place transform share what the case says of only one.
void complete_in_place_storage(const Json& object, Case& problem) {
  for (const auto& [from, to] : {std::pair{Role::x, Role::y}, std::pair{Role::y, Role::x}}) {
    const auto lacks = [&, to = to](std::string_view key) {
      const Json* by_tensor = find_key(object, key);
      return by_tensor != nullptr && find_key(*by_tensor, name_of(to)) == nullptr;
    };
    const Storage& source = problem.storage[from];
    Storage& target = problem.storage[to];
    if (lacks("offset")) target.offset = source.offset * size_of(source.dtype) / size_of(target.dtype);
    if (lacks("strides") && problem.op == Op::fft_c2c) target.strides = source.strides;
  }
}

void read_storage(const Json& object, Case& problem) {
  read_dtypes(object, problem);
  read_by_tensor(object, "strides", problem, [&](Role role, const Json& value, const std::string& label) {
    problem.storage[role].strides = read_integers(value, label, 0, most_tensor_elements);
    if (value.empty()) reject_value(label, "one integer for each axis", value);
  });
  read_by_tensor(object, "offset", problem, [&](Role role, const Json& value, const std::string& label) {
    problem.storage[role].offset = read_integer(value, label, 0, largest_extent);
  });
  if (is_in_place(problem)) complete_in_place_storage(object, problem);
}

}  // namespace

Case case_from_json(const Json& object) {
  if (!object.is_object()) reject_value("a case", "a JSON object", object);
  Case problem;
  problem.op = read_name<Op>(required_key(object, "op"), "op");
  const std::string what = fmt::format("a {} case", name_of(problem.op));
  if (is_conv(problem.op)) {
    check_keys(object, what, conv_keys);
    problem.parameters = read_conv(object);
    resolve_padding(problem);
  } else {
    check_keys(object, what, fft_keys);
    problem.parameters = read_fft(object, problem.op);
  }
  if (const Json* v = find_key(object, "as_written")) restore_spelling(*v, problem);
  if (const Json* v = find_key(object, "name")) problem.name = read_string(*v, "name");
  read_storage(object, problem);
  validate(problem);
  for (const Role role : roles_of(problem)) {
    if (problem.storage[role].strides == default_strides(problem, role)) problem.storage[role].strides.clear();
  }
  return problem;
}

Case parse_case(std::string_view text) { return case_from_json(parse_json(text)); }

}  // namespace kerncheck
