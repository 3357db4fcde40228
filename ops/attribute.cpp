#include "ops/attribute.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

using Numbers = std::vector<double>;

template <class T>
Numbers one_number(T value) {
  return {static_cast<double>(value)};
}

template <class Range, class Read>
Numbers each_number(const Range& range, Read read) {
  Numbers numbers;
  for (const auto& item : range) numbers.push_back(static_cast<double>(std::invoke(read, item)));
  return numbers;
}

template <class Enum>
std::span<const std::string_view> names_in() {
  static constexpr auto names = names_of(Enum{});
  return names;
}

bool is_square(const Conv& conv) {
  return std::ranges::count(conv.axes, conv.axes[0]) == std::ssize(conv.axes) &&
         std::count(conv.w_shape.begin() + 2, conv.w_shape.end(), conv.w_shape[2]) == std::ssize(conv.axes);
}

Numbers conv_values(Attribute attribute, const Case& problem) {
  const Conv& conv = problem.conv();
  const auto scalar = [](Scalar value) { return one_number(value.imag() == 0 ? value.real() : NAN); };
  switch (attribute) {
    case Attribute::rank: return one_number(conv.axes.size());
    case Attribute::batch: return one_number(conv.x_shape[0]);
    case Attribute::size: return {conv.x_shape.begin() + 2, conv.x_shape.end()};
    case Attribute::w_dtype: return one_number(dtype_of(problem, Role::w));
    case Attribute::channels: return one_number(conv.x_shape[1]);
    case Attribute::filters: return one_number(filter_count(problem));
    case Attribute::taps: return {conv.w_shape.begin() + 2, conv.w_shape.end()};
    case Attribute::terms: return one_number(longest_sum(problem));
    case Attribute::stride: return each_number(conv.axes, &ConvAxis::stride);
    case Attribute::dilation: return each_number(conv.axes, &ConvAxis::dilation);
    case Attribute::padding: {
      Numbers sides = each_number(conv.axes, &ConvAxis::low);
      for (const ConvAxis& axis : conv.axes) sides.push_back(static_cast<double>(axis.high));
      return sides;
    }
    case Attribute::symmetric_padding:
      return one_number(std::ranges::all_of(conv.axes, [](const ConvAxis& axis) { return axis.low == axis.high; }));
    case Attribute::named_padding: return one_number(conv.padding_rule ? 1 + static_cast<int>(*conv.padding_rule) : 0);
    case Attribute::output_padding: return each_number(conv.axes, &ConvAxis::output_padding);
    case Attribute::square: return one_number(is_square(conv));
    case Attribute::groups: return one_number(conv.groups);
    case Attribute::depthwise: return one_number(conv.groups == conv.x_shape[1]);
    case Attribute::mode: return one_number(conv.mode);
    case Attribute::flipkernel: return one_number(conv.mode == Mode::cross_correlation);
    case Attribute::alpha: return scalar(conv.alpha);
    case Attribute::beta: return scalar(conv.beta);
    case Attribute::bias: return one_number(conv.bias);
    case Attribute::activation: return one_number(conv.activation);
    default: return one_number(conv.layout);
  }
}

Numbers fft_values(Attribute attribute, const Fft& fft) {
  switch (attribute) {
    case Attribute::rank: return one_number(fft.shape.size());
    case Attribute::batch: return one_number(element_count(fft.shape) / transform_size(fft));
    case Attribute::size: return {fft.shape.begin(), fft.shape.end()};
    case Attribute::length: return each_number(fft.axes, [&](int64_t axis) { return fft.shape[axis]; });
    case Attribute::prime_factor:
      return each_number(fft.axes, [&](int64_t axis) { return largest_prime_factor(fft.shape[axis]); });
    case Attribute::axis_count: return one_number(fft.axes.size());
    case Attribute::batched: return one_number(fft.axes.size() < fft.shape.size());
    case Attribute::last_axes: {
      const Dims all = all_axes(fft.shape.size());
      return one_number(std::equal(fft.axes.rbegin(), fft.axes.rend(), all.rbegin()));
    }
    case Attribute::negative_axes: return one_number(fft.counted_from_end.any());
    case Attribute::forward: return one_number(fft.forward);
    case Attribute::norm: return one_number(fft.norm);
    default: return one_number(fft.in_place);
  }
}

}  // namespace

std::vector<double> values_of(Attribute attribute, const Case& problem) {
  if (!applies_to(attribute, problem.op)) return {};
  const auto by_tensor = [&](auto read) { return each_number(roles_of(problem), read); };
  const auto of_some_tensor = [&](auto holds) { return std::ranges::any_of(roles_of(problem), holds); };
  const auto has_strides = [&](Role role) { return !problem.storage[role].strides.empty(); };
  switch (attribute) {
    case Attribute::op: return one_number(problem.op);
    case Attribute::dtype: {
      const std::optional<DType> common = common_dtype(problem);
      return common ? one_number(*common) : Numbers{mixed_dtype};
    }
    case Attribute::x_dtype: return one_number(dtype_of(problem, Role::x));
    case Attribute::y_dtype: return one_number(dtype_of(problem, Role::y));
    case Attribute::elements: return by_tensor([&](Role role) { return element_count(shape_of(problem, role)); });
    case Attribute::empty:
      return one_number(of_some_tensor([&](Role role) { return element_count(shape_of(problem, role)) == 0; }));
    case Attribute::contiguous: return one_number(!of_some_tensor(has_strides));
    case Attribute::broadcast:
      return one_number(of_some_tensor([&](Role role) {
        return has_strides(role) && is_broadcast(shape_of(problem, role), problem.storage[role].strides);
      }));
    case Attribute::offset: return by_tensor([&](Role role) { return problem.storage[role].offset; });
    default: return is_conv(problem.op) ? conv_values(attribute, problem) : fft_values(attribute, problem.fft());
  }
}

std::span<const std::string_view> value_names(Attribute attribute) {
  static constexpr auto truth = name_list("false", "true");
  static constexpr auto dtype_names =
      std::apply([](auto... names) { return name_list(names..., "mixed"); }, names_of(DType{}));
  static constexpr auto padding_names = name_list("none", "same", "valid");
  switch (attribute) {
    case Attribute::op: return names_in<Op>();
    case Attribute::dtype: return dtype_names;
    case Attribute::x_dtype:
    case Attribute::w_dtype:
    case Attribute::y_dtype: return names_in<DType>();
    case Attribute::mode: return names_in<Mode>();
    case Attribute::activation: return names_in<Activation>();
    case Attribute::layout: return names_in<Layout>();
    case Attribute::norm: return names_in<Norm>();
    case Attribute::named_padding: return padding_names;
    case Attribute::empty:
    case Attribute::contiguous:
    case Attribute::broadcast:
    case Attribute::symmetric_padding:
    case Attribute::square:
    case Attribute::depthwise:
    case Attribute::flipkernel:
    case Attribute::bias:
    case Attribute::batched:
    case Attribute::last_axes:
    case Attribute::negative_axes:
    case Attribute::forward:
    case Attribute::in_place: return truth;
    default: return {};
  }
}

std::vector<double> signature_of(const Case& problem, const std::vector<Attribute>& attributes) {
  Numbers signature;
  const auto add = [&](Attribute attribute) {
    // NaN would make a signature differ from itself.
    for (const double value : values_of(attribute, problem)) signature.push_back(std::isnan(value) ? HUGE_VAL : value);
  };
  for (const Attribute attribute :
       {Attribute::op, Attribute::rank, Attribute::x_dtype, Attribute::w_dtype, Attribute::y_dtype}) {
    add(attribute);
  }
  std::ranges::for_each(attributes, add);
  return signature;
}

}  // namespace kerncheck
