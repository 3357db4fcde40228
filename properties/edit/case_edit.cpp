#include "properties/edit/case_edit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"
#include "properties/edit/sum_edit.hpp"

namespace kerncheck {
namespace {

/// Returns false if the groups do not divide the counts.
bool set_channel_counts(Case& problem, int64_t channels, int64_t filters, int64_t groups) {
  if (groups < 1 || channels % groups != 0 || filters % groups != 0) return false;
  Conv& conv = problem.conv();
  const bool transposed = problem.op == Op::conv_transpose;
  conv.groups = groups;
  conv.x_shape[1] = channels;
  conv.w_shape[0] = transposed ? channels : filters;
  conv.w_shape[1] = (transposed ? filters : channels) / groups;
  return true;
}

bool assign_conv(Case& problem, Attribute attribute, size_t position, double number) {
  Conv& conv = problem.conv();
  const auto value = static_cast<int64_t>(number);
  const size_t rank = conv.axes.size();
  ConvAxis& axis = conv.axes[position % rank];
  switch (attribute) {
    case Attribute::channels: return set_channel_counts(problem, value, filter_count(problem), conv.groups);
    case Attribute::filters: return set_channel_counts(problem, conv.x_shape[1], value, conv.groups);
    case Attribute::groups: return set_channel_counts(problem, conv.x_shape[1], filter_count(problem), value);
    case Attribute::batch: conv.x_shape[0] = value; break;
    case Attribute::size: conv.x_shape[2 + position] = value; break;
    case Attribute::taps: conv.w_shape[2 + position] = value; break;
    case Attribute::stride: axis.stride = value; return value >= 1;
    case Attribute::dilation: axis.dilation = value; return value >= 1;
    case Attribute::output_padding: axis.output_padding = value; break;
    case Attribute::padding:
      conv.padding_rule.reset();
      (position < rank ? axis.low : axis.high) = value;
      break;
    case Attribute::symmetric_padding:
      conv.padding_rule.reset();
      for (ConvAxis& each : conv.axes) each.low = each.high = std::max(each.low, each.high);
      return value == 1;
    case Attribute::named_padding: conv.padding_rule.reset(); return value == 0;
    case Attribute::mode: conv.mode = static_cast<Mode>(value); break;
    case Attribute::flipkernel: conv.mode = value == 1 ? Mode::cross_correlation : Mode::convolution; break;
    case Attribute::alpha: conv.alpha = number; break;
    case Attribute::beta: conv.beta = number; break;
    case Attribute::bias: conv.bias = value == 1; break;
    case Attribute::activation: conv.activation = static_cast<Activation>(value); break;
    case Attribute::layout: conv.layout = static_cast<Layout>(value); break;
    default: return false;
  }
  return true;
}

bool set_fft_batch(Fft& fft, int64_t batch) {
  for (int64_t axis = 0; axis < std::ssize(fft.shape); ++axis) {
    if (std::ranges::count(fft.axes, axis) == 0) fft.shape[axis] = std::exchange(batch, 1);
  }
  return batch == 1;
}

/// Moves the transformed axes to the end, in the order in which they are listed.
void make_axes_last(Fft& fft) {
  Dims shape;
  for (int64_t axis = 0; axis < std::ssize(fft.shape); ++axis) {
    if (std::ranges::count(fft.axes, axis) == 0) shape.push_back(fft.shape[axis]);
  }
  for (int64_t& axis : fft.axes) {
    shape.push_back(fft.shape[axis]);
    axis = std::ssize(shape) - 1;
  }
  fft.shape = shape;
}

bool assign_fft(Fft& fft, Attribute attribute, size_t position, int64_t value) {
  switch (attribute) {
    case Attribute::batch: return set_fft_batch(fft, value);
    case Attribute::size: fft.shape[position] = value; break;
    case Attribute::length: fft.shape[fft.axes[position]] = value; break;
    case Attribute::axis_count:
      if (value < 0 || value > std::ssize(fft.axes)) return false;
      fft.axes.erase(fft.axes.begin(), fft.axes.end() - value);
      break;
    case Attribute::last_axes: make_axes_last(fft); return value == 1;
    case Attribute::negative_axes: fft.counted_from_end = value == 1 ? ~0ULL : 0; break;
    case Attribute::forward: fft.forward = value == 1; break;
    case Attribute::norm: fft.norm = static_cast<Norm>(value); break;
    case Attribute::in_place: fft.in_place = value == 1; break;
    default: return false;
  }
  return true;
}

void grow_input_to_fit(Case& problem) {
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
}

/// Clears what the case no longer has, so that equal cases compare equal.
void clear_leftovers(Case& problem) {
  if (is_conv(problem.op)) {
    if (!problem.conv().bias) problem.storage[Role::bias] = {};
    return;
  }
  Fft& fft = problem.fft();
  for (size_t axis = 0; axis < max_rank; ++axis) {
    if (std::ranges::count(fft.axes, axis) == 0) fft.counted_from_end.reset(axis);
  }
}

bool has_negative_size(const Case& problem) {
  const auto is_negative = [](const Dims& shape) { return std::ranges::min(shape) < 0; };
  return is_conv(problem.op) ? is_negative(problem.conv().x_shape) || is_negative(problem.conv().w_shape)
                             : is_negative(problem.fft().shape);
}

}  // namespace

Draft::Draft(const Case& original) : problem(original) {
  problem.name.clear();
  for (const Role role : roles_of(original)) {
    Dims& strides = problem.storage[role].strides;
    if (!strides.empty()) patterns[role] = StridePattern::of(shape_of(original, role), strides);
    strides.clear();
  }
}

void Draft::remap(Attribute attribute, const std::function<double(size_t, double)>& change) {
  if (attribute == Attribute::contiguous || attribute == Attribute::broadcast) {
    for (std::optional<StridePattern>& pattern : patterns.items) {
      if (attribute == Attribute::contiguous) pattern.reset();
      if (pattern) std::ranges::replace(pattern->gaps, StridePattern::broadcast, 0);
    }
    return;
  }
  // A length of 0, on the way to a case that finish refuses, must not reach the division in `batch`.
  if (is_void) return;
  const std::vector<double> values = values_of(attribute, problem);
  for (size_t position = 0; position < values.size(); ++position) {
    const double value = change(position, values[position]);
    if (value == values[position] || std::isnan(value)) continue;
    if (attribute == Attribute::offset) {
      set_offset(roles_of(problem)[position], static_cast<int64_t>(value));
    } else if (attribute == Attribute::terms) {
      is_void = !gather_sum(*this, static_cast<int64_t>(value), SumAxis::count) || is_void;
    } else if (is_conv(problem.op)) {
      is_void |= !assign_conv(problem, attribute, position, value);
    } else {
      is_void |= !assign_fft(problem.fft(), attribute, position, static_cast<int64_t>(value)) ||
                 transform_size(problem.fft()) < 1;
    }
  }
}

void Draft::set(Attribute attribute, double value) {
  remap(attribute, [&](size_t /*position*/, double /*old*/) { return value; });
}

void Draft::drop_axis(size_t axis) {
  is_void |= rank_of(problem) == 1 || axis >= rank_of(problem);
  if (is_void) return;
  const auto at = static_cast<int64_t>(axis) + (is_conv(problem.op) ? 2 : 0);
  const auto drop_from_list = [&](Dims& axes) {
    std::erase(axes, at);
    for (int64_t& listed : axes) listed -= listed > at ? 1 : 0;
  };
  if (is_conv(problem.op)) {
    Conv& conv = problem.conv();
    for (Dims* shape : {&conv.x_shape, &conv.w_shape}) shape->erase(shape->begin() + at);
    conv.axes.erase(conv.axes.begin() + at - 2);
  } else {
    Fft& fft = problem.fft();
    fft.shape.erase(fft.shape.begin() + at);
    drop_from_list(fft.axes);
    for (size_t i = axis; i + 1 < max_rank; ++i) fft.counted_from_end[i] = fft.counted_from_end[i + 1];
  }
  for (const Role role : {Role::x, Role::w, Role::y}) {
    std::optional<StridePattern>& pattern = patterns[role];
    if (!pattern) continue;
    drop_from_list(pattern->order);
    pattern->gaps.erase(pattern->gaps.begin() + at);
  }
}

void Draft::add_leading_axis() {
  is_void |= rank_of(problem) == (is_conv(problem.op) ? max_spatial_rank : max_rank);
  if (is_void) return;
  const int64_t at = is_conv(problem.op) ? 2 : 0;
  const auto make_room_in_list = [&](Dims& axes) {
    for (int64_t& listed : axes) listed += listed >= at ? 1 : 0;
  };
  if (is_conv(problem.op)) {
    Conv& conv = problem.conv();
    for (Dims* shape : {&conv.x_shape, &conv.w_shape}) shape->insert(shape->begin() + at, 1);
    conv.axes.insert(conv.axes.begin(), ConvAxis{});
  } else {
    Fft& fft = problem.fft();
    fft.shape.insert(fft.shape.begin(), 1);
    make_room_in_list(fft.axes);
    fft.counted_from_end <<= 1;
  }
  for (const Role role : {Role::x, Role::w, Role::y}) {
    std::optional<StridePattern>& pattern = patterns[role];
    if (!pattern) continue;
    make_room_in_list(pattern->order);
    pattern->order.insert(std::ranges::find(pattern->order, at + 1), at);
    pattern->gaps.insert(pattern->gaps.begin() + at, 0);
  }
}

void Draft::retype(const std::function<DType(DType)>& change) {
  for (const Role role : roles_of(problem)) {
    if (role == Role::bias) continue;
    DType& dtype = problem.storage[role].dtype;
    dtype = is_conv(problem.op) ? change(dtype) : with_precision(dtype, change(dtype));
  }
}

void Draft::set_offset(Role role, int64_t offset) {
  is_void |= offset < 0;
  problem.storage[role].offset = offset;
  if (!is_in_place(problem)) return;
  const Role other = role == Role::x ? Role::y : Role::x;
  problem.storage[other].offset = offset * size_of(dtype_of(problem, role)) / size_of(dtype_of(problem, other));
}

std::optional<Case> Draft::finish() const {
  if (is_void) return std::nullopt;
  Case result = problem;
  clear_leftovers(result);
  if (is_conv(result.op)) grow_input_to_fit(result);
  if (has_negative_size(result) || !is_valid(result)) return std::nullopt;
  bool has_strides = false;
  for (const Role role : roles_of(result)) {
    // The two views of an in-place c2c are one.
    const auto& pattern = patterns[result.op == Op::fft_c2c && is_in_place(result) ? Role::x : role];
    if (!pattern) continue;
    Dims strides = pattern->strides_for(shape_of(result, role));
    if (strides == default_strides(result, role)) continue;
    result.storage[role].strides = std::move(strides);
    has_strides = true;
  }
  return !has_strides || is_valid(result) ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Case> edited(const Case& problem, const Edit& edit) {
  Draft draft(problem);
  edit(draft);
  std::optional<Case> result = draft.finish();
  const bool is_same = result && result->op == problem.op && result->parameters == problem.parameters &&
                       result->storage == problem.storage;
  return is_same ? std::nullopt : result;
}

Edit setting(Attribute attribute, double value) {
  return [=](Draft& draft) { draft.set(attribute, value); };
}

size_t rank_of(const Case& problem) {
  return is_conv(problem.op) ? problem.conv().axes.size() : problem.fft().shape.size();
}

DType with_precision(DType dtype, DType precision) {
  return is_complex(dtype) ? complex_type(precision).value_or(DType::c64) : real_type(precision);
}

}  // namespace kerncheck
