#include "ops/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr auto most_elements = static_cast<double>(most_tensor_elements);

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

void validate_size(std::string_view what, const Dims& shape) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(std::max<int64_t>(1, extent));
  require(count <= most_elements, "{} [{}] has more than 2^48 elements", what, fmt::join(shape, ", "));
}

void validate_channels(const Case& problem) {
  const Conv& conv = problem.conv();
  const int64_t channels = conv.x_shape[1];
  require(channels % conv.groups == 0, "groups is {}, which does not divide the {} channels of x_shape", conv.groups,
          channels);
  if (problem.op == Op::conv_transpose) {
    require(conv.w_shape[0] == channels,
            "w_shape starts with {}, but x_shape has {} channels (for conv_transpose, w is [C, K/groups, taps...])",
            conv.w_shape[0], channels);
    validate_size("w_shape's filters in all groups", {conv.w_shape[1], conv.groups});
    return;
  }
  require(conv.w_shape[1] == channels / conv.groups,
          "w_shape has {} channels, but x_shape has {} in {} group{} (expected {}){}", conv.w_shape[1], channels,
          conv.groups, conv.groups == 1 ? "" : "s", channels / conv.groups,
          conv.layout == Layout::channels_last ? "; channels come second in a shape, whatever the layout" : "");
  require(conv.w_shape[0] % conv.groups == 0, "groups is {}, which does not divide the {} filters of w_shape",
          conv.groups, conv.w_shape[0]);
}

void validate_conv_axis(const Case& problem, size_t axis) {
  const Conv& conv = problem.conv();
  const ConvAxis& a = conv.axes[axis];
  const int64_t taps = conv.w_shape[2 + axis];
  require(conv.x_shape[2 + axis] <= largest_extent, "x_shape is over the limit of 2^40 on spatial axis {}", axis);
  require(taps >= 1, "w_shape has no taps on spatial axis {}; it needs at least 1", axis);
  require(std::max(std::abs(a.low), std::abs(a.high)) <= largest_extent,
          "padding comes to [{}, {}] on spatial axis {}, which is over the limit of 2^40", a.low, a.high, axis);
  const int64_t extent = y_extent(problem, axis);
  if (problem.op == Op::conv_transpose) {
    require(extent >= 1, "padding [{}, {}] leaves {} output elements on spatial axis {}; at least 1 must remain", a.low,
            a.high, extent, axis);
    return;
  }
  require(a.output_padding == 0, "output_padding is for conv_transpose only");
  require(extent >= 1,
          "w_shape spans {} on spatial axis {} ({} taps, dilation {}), but x_shape has only {} there with padding "
          "[{}, {}], so the output would be empty",
          a.span(taps), axis, taps, a.dilation, conv.x_shape[2 + axis] + a.low + a.high, a.low, a.high);
}

void validate_conv(const Case& problem) {
  const Conv& conv = problem.conv();
  validate_size("x_shape", conv.x_shape);
  validate_size("w_shape", conv.w_shape);
  validate_channels(problem);
  for (size_t axis = 0; axis < conv.axes.size(); ++axis) validate_conv_axis(problem, axis);
  validate_size("the shape of y", shape_of(problem, Role::y));

  const Role output = output_role(problem.op);
  require(output == Role::y || !conv.bias, "bias is only for ops that write y, and {} writes {}", name_of(problem.op),
          name_of(output));
  if (conv.activation != Activation::none) {
    require(output == Role::y, "activation is only for ops that write y, and {} writes {}", name_of(problem.op),
            name_of(output));
    require(!is_complex(dtype_of(problem, output)), "activation needs a real y, but its dtype is {}",
            name_of(dtype_of(problem, output)));
  }
  if (is_complex(dtype_of(problem, output))) return;
  const auto require_real = [&](bool real, std::string_view what) {
    require(real, "dtype of the output {} is {}, but it must be complex because {} is", name_of(output),
            name_of(dtype_of(problem, output)), what);
  };
  for (const Role role : factor_roles(problem.op)) require_real(!is_complex(dtype_of(problem, role)), name_of(role));
  require_real(conv.alpha.imag() == 0, "alpha");
  require_real(conv.beta.imag() == 0, "beta");
}

void validate_fft(const Case& problem) {
  const Fft& fft = problem.fft();
  validate_size("shape", fft.shape);
  require(problem.op == Op::fft_c2c || !fft.axes.empty(), "axes is empty, but {} needs an axis to halve",
          name_of(problem.op));
  for (const int64_t axis : fft.axes) {
    require(std::ranges::count(fft.axes, axis) == 1, "axes lists axis {} twice", axis);
    require(fft.shape[axis] >= 1, "shape is 0 on axis {}, which is transformed; only other axes may be empty", axis);
  }
  for (const Role role : {Role::x, Role::y}) {
    const bool complex = problem.op == Op::fft_c2c || role != real_side(problem.op);
    require(is_complex(dtype_of(problem, role)) == complex, "dtype of {} is {}, but {} needs a {} one", name_of(role),
            name_of(dtype_of(problem, role)), name_of(problem.op), complex ? "complex" : "real");
  }
  if (!fft.in_place) return;
  if (problem.op != Op::fft_c2c) validate_size("shape, pitched for in_place,", pitched_real_shape(fft));
  const Storage& x = problem.storage[Role::x];
  const Storage& y = problem.storage[Role::y];
  require(real_type(x.dtype) == real_type(y.dtype), "in_place needs one precision, but dtype has {} and {}",
          name_of(x.dtype), name_of(y.dtype));
  require(x.offset * size_of(x.dtype) == y.offset * size_of(y.dtype),
          "in_place needs x and y at one address, but offset puts them at bytes {} and {}", x.offset * size_of(x.dtype),
          y.offset * size_of(y.dtype));
}

void validate_strides(const Case& problem, Role role) {
  const Dims& strides = problem.storage[role].strides;
  if (strides.empty()) return;
  const Dims shape = shape_of(problem, role);
  require(strides.size() == shape.size(), "strides of {} has {} entries, but its shape [{}] has {}", name_of(role),
          strides.size(), fmt::join(shape, ", "), shape.size());
  double span = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    span += static_cast<double>(std::max<int64_t>(0, shape[i] - 1)) * static_cast<double>(strides[i]);
  }
  require(span <= most_elements, "strides of {} spread it over more than 2^48 elements", name_of(role));
  const bool written = role == output_role(problem.op) || is_in_place(problem);
  require(!written || !is_broadcast(shape, strides), "strides of {} has a 0, which only a tensor that is read may have",
          name_of(role));
  require(!overlaps_itself(shape, strides), "strides of {} [{}] make elements of its shape [{}] overlap", name_of(role),
          fmt::join(strides, ", "), fmt::join(shape, ", "));
}

}  // namespace

void validate(const Case& problem) {
  if (is_conv(problem.op)) {
    validate_conv(problem);
  } else {
    validate_fft(problem);
  }
  for (const Role role : roles_of(problem)) {
    validate_strides(problem, role);
    require(problem.storage[role].offset <= largest_extent, "offset of {} is over the limit of 2^40", name_of(role));
  }
}

bool is_valid(const Case& problem) {
  try {
    validate(problem);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace kerncheck
