#include "ops/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace kerncheck {
namespace {

Dims conv_y_shape(const Case& problem) {
  const Conv& conv = problem.conv();
  Dims shape{conv.x_shape[0], filter_count(problem)};
  for (size_t axis = 0; axis < conv.axes.size(); ++axis) shape.push_back(y_extent(problem, axis));
  return shape;
}

int64_t spatial_count(const Dims& shape) { return element_count({shape.begin() + 2, shape.end()}); }

}  // namespace

std::vector<Role> roles_of(const Case& problem) {
  if (!is_conv(problem.op)) return {Role::x, Role::y};
  if (problem.conv().bias) return {Role::x, Role::w, Role::y, Role::bias};
  return {Role::x, Role::w, Role::y};
}

Role output_role(Op op) {
  if (op == Op::conv_backward_data) return Role::x;
  return op == Op::conv_backward_filter ? Role::w : Role::y;
}

std::array<Role, 2> factor_roles(Op op) {
  if (op == Op::conv_backward_data) return {Role::y, Role::w};
  if (op == Op::conv_backward_filter) return {Role::y, Role::x};
  return {Role::x, Role::w};
}

bool reads_old_output(const Case& problem) { return is_conv(problem.op) && problem.conv().beta != 0.0; }

bool is_in_place(const Case& problem) { return !is_conv(problem.op) && problem.fft().in_place; }

DType dtype_of(const Case& problem, Role role) { return problem.storage[role == Role::bias ? Role::y : role].dtype; }

std::optional<DType> common_dtype(const Case& problem) {
  const DType x = dtype_of(problem, Role::x);
  const DType y = dtype_of(problem, Role::y);
  if (problem.op == Op::fft_r2c || problem.op == Op::fft_c2r) {
    return real_type(x) == real_type(y) ? std::optional(real_type(x)) : std::nullopt;
  }
  return x == y && (!is_conv(problem.op) || dtype_of(problem, Role::w) == x) ? std::optional(x) : std::nullopt;
}

Dims shape_of(const Case& problem, Role role) {
  if (is_conv(problem.op)) {
    if (role == Role::x) return problem.conv().x_shape;
    if (role == Role::w) return problem.conv().w_shape;
    return role == Role::y ? conv_y_shape(problem) : Dims{conv_y_shape(problem)[1]};
  }
  const Fft& fft = problem.fft();
  Dims shape = fft.shape;
  if (problem.op != Op::fft_c2c && role != real_side(problem.op))
    shape[fft.axes.back()] = shape[fft.axes.back()] / 2 + 1;
  return shape;
}

Dims strides_of(const Case& problem, Role role) {
  const Dims& given = problem.storage[role].strides;
  return given.empty() ? default_strides(problem, role) : given;
}

Dims default_strides(const Case& problem, Role role) {
  const Dims shape = shape_of(problem, role);
  if (is_conv(problem.op) && role != Role::bias) {
    return packed_strides(shape, layout_order(problem.conv().layout, shape.size()));
  }
  const bool pitched = is_in_place(problem) && problem.op != Op::fft_c2c && role == real_side(problem.op);
  return packed_strides(pitched ? pitched_real_shape(problem.fft()) : shape);
}

Dims layout_order(Layout layout, size_t rank) {
  Dims order = all_axes(rank);
  if (layout == Layout::channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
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

int64_t longest_sum(const Case& problem) {
  const Conv& conv = problem.conv();
  if (problem.op == Op::conv_backward_filter) return conv.x_shape[0] * spatial_count(conv_y_shape(problem));
  const int64_t channels = problem.op == Op::conv_forward ? conv.w_shape[1] : conv.w_shape[0] / conv.groups;
  return channels * spatial_count(conv.w_shape);
}

int64_t transform_size(const Fft& fft) {
  int64_t size = 1;
  for (const int64_t axis : fft.axes) size *= fft.shape[axis];
  return size;
}

Role real_side(Op op) { return op == Op::fft_r2c ? Role::x : Role::y; }

Dims pitched_real_shape(const Fft& fft) {
  Dims shape = fft.shape;
  shape[fft.axes.back()] = 2 * (shape[fft.axes.back()] / 2 + 1);
  return shape;
}

double operation_count(const Case& problem) {
  const auto outputs = static_cast<double>(element_count(shape_of(problem, output_role(problem.op))));
  if (is_conv(problem.op)) return outputs * static_cast<double>(longest_sum(problem));
  return outputs * 4 * std::log2(static_cast<double>(transform_size(problem.fft())) + 1);
}

TensorView view_of(const Case& problem, Role role, void* first_element) {
  return {static_cast<std::byte*>(first_element), dtype_of(problem, role), shape_of(problem, role),
          strides_of(problem, role)};
}

}  // namespace kerncheck
