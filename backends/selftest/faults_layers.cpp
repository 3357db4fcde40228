#include <algorithm>

#include "backends/selftest/compute.hpp"

// Kernels that are wrong only on a path for one of the layers that networks have.
namespace kerncheck::selftest {
namespace {

bool is_square_2d(const Case& p, int64_t taps, int64_t stride) {
  if (!any_conv(p) || p.conv().axes.size() != 2) return false;
  const auto has_steps = [&](const ConvAxis& axis) { return axis.stride == stride && axis.dilation == 1; };
  return p.conv().w_shape[2] == taps && p.conv().w_shape[3] == taps && std::ranges::all_of(p.conv().axes, has_steps);
}

void drop_first_taps(Case& p, Operands& in) {
  const int64_t taps = packed_strides(p.conv().w_shape)[1];
  for (int64_t i = 0; i < std::ssize(in[Role::w]); i += taps) in[Role::w][i] = 0;
}

}  // namespace

std::vector<Kernel> layer_faults() {
  using enum FindingKind;
  return {
      {"stem_corner_tap", "The path for ResNet's first layer skips a corner tap",
       [](const Case& p) { return p.op == Op::conv_forward && is_square_2d(p, 7, 2) && p.conv().x_shape[1] == 3; },
       misreading(drop_first_taps), wrong_result, 147},
      {"depthwise_5x5_stride_2", "The data gradient of a strided 5x5 depthwise layer skips a corner tap",
       [](const Case& p) {
         return p.op == Op::conv_backward_data && is_square_2d(p, 5, 2) && p.conv().groups > 1 &&
                p.conv().w_shape[1] == 1;
       },
       misreading(drop_first_taps), wrong_result, 50},
      {"dilation_in_a_byte", "Without padding, a dilation of 256 or more loses all but the first tap",
       [](const Case& p) {
         return p.op == Op::conv_forward && p.conv().axes.back().dilation > UINT8_MAX &&
                p.conv().axes.back().low == 0 && p.conv().axes.back().high == 0;
       },
       misreading([](Case& p, Operands& in) {
         for_each_element(p.conv().w_shape,
                          [&](int64_t i, const Dims& at) { in[Role::w][i] *= at.back() == 0 ? 1 : 0; });
       }),
       wrong_result, 257},
  };
}

}  // namespace kerncheck::selftest
