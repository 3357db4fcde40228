#include <algorithm>
#include <utility>

#include "backends/selftest/compute.hpp"

// Convolutions that compute the wrong formula.
namespace kerncheck::selftest {
namespace {

using enum FindingKind;

bool is_gradient(const Case& p) { return p.op == Op::conv_backward_data || p.op == Op::conv_backward_filter; }
bool is_forward(const Case& p) { return p.op == Op::conv_forward; }
bool is_forward_2d(const Case& p) { return is_forward(p) && p.conv().axes.size() == 2; }
bool is_channels_last(const Case& p) { return p.conv().layout == Layout::channels_last; }

/// Changes a step on each axis, and the high padding so that the output keeps its shape.
void reset_step(Case& p, int64_t ConvAxis::*step) {
  const Dims y_shape = shape_of(p, Role::y);
  for (size_t a = 0; a < p.conv().axes.size(); ++a) {
    ConvAxis& axis = p.conv().axes[a];
    axis.*step = 1;
    axis.high =
        (y_shape[2 + a] - 1) * axis.stride + axis.span(p.conv().w_shape[2 + a]) - p.conv().x_shape[2 + a] - axis.low;
  }
}

void reverse_old_filter(Case& p, Operands& in) {
  const int64_t taps = packed_strides(p.conv().w_shape)[1];
  for (auto first = in [Role::w].begin(); first != in[Role::w].end(); first += taps) std::reverse(first, first + taps);
}

void drop_channel_tail(Case& p, Operands& in) {
  const Dims& shape = p.conv().w_shape;
  for_each_element(shape, [&](int64_t i, const Dims& at) { in[Role::w][i] *= at[1] < shape[1] / 8 * 8 ? 1 : 0; });
}

/// What lies past the end of a row takes the place of the high padding.
void pad_with_next_row(Case& p, Operands& in) {
  Conv& conv = p.conv();
  const int64_t width = conv.x_shape.back();
  conv.x_shape.back() += std::exchange(conv.axes.back().high, 0);
  Values wider(element_count(conv.x_shape));
  for (int64_t i = 0; i < std::ssize(wider) && width > 0; ++i) {
    wider[i] = in[Role::x][(i / conv.x_shape.back() * width + i % conv.x_shape.back()) % std::ssize(in[Role::x])];
  }
  in[Role::x] = std::move(wider);
}

void add_bias_after_activation(const Call& call) {
  Case without_bias = call.problem;
  without_bias.conv().bias = false;
  const Operands inputs = call.read();
  Values output = compute(without_bias, inputs);
  for_each_element(call.output().shape, [&](int64_t i, const Dims& at) { output[i] += inputs[Role::bias][at[1]]; });
  call.write(std::move(output));
}

bool is_square_2d(const Case& p, int64_t taps, int64_t stride) {
  if (!any_conv(p) || p.conv().axes.size() != 2) return false;
  const auto has_steps = [&](const ConvAxis& axis) { return axis.stride == stride && axis.dilation == 1; };
  return p.conv().w_shape[2] == taps && p.conv().w_shape[3] == taps && std::ranges::all_of(p.conv().axes, has_steps);
}

void drop_first_taps(Case& p, Operands& in) {
  const int64_t taps = packed_strides(p.conv().w_shape)[1];
  for (int64_t i = 0; i < std::ssize(in[Role::w]); i += taps) in[Role::w][i] = 0;
}

bool takes_3x3_fast_path(const Case& p) {
  return is_forward(p) && is_square_2d(p, 3, 1) && p.conv().groups == 1 && p.conv().x_shape[1] > 0 &&
         p.conv().x_shape[1] % 8 == 0;
}

}  // namespace

std::vector<Kernel> conv_faults() {
  return {
      {"flipkernel_beta", "The complex filter gradient flips the old output too (NNlib.jl 518)",
       [](const Case& p) {
         return p.op == Op::conv_backward_filter && is_complex(dtype_of(p, Role::w)) &&
                p.conv().mode == Mode::cross_correlation;
       },
       misreading(reverse_old_filter), wrong_result, 2},
      {"beta_dropped", "The data gradient discards the old output (NNlib.jl 538)", has_op<Op::conv_backward_data>,
       misreading([](Case& p, Operands& /*in*/) { p.conv().beta = 0; }), wrong_result},
      {"beta_twice", "Each of two passes over a split sum applies beta",
       [](const Case& p) { return is_forward(p) && p.conv().w_shape[1] > 32; },
       misreading([](Case& p, Operands& /*in*/) { p.conv().beta *= p.conv().beta; }), wrong_result, 33},
      {"alpha_real_only", "The imaginary part of alpha is lost", any_conv,
       misreading([](Case& p, Operands& /*in*/) { p.conv().alpha.imag(0); }), wrong_result},
      {"bias_after_activation", "The bias is added last",
       [](const Case& p) { return any_conv(p) && p.conv().bias && p.conv().activation != Activation::none; },
       add_bias_after_activation, wrong_result},
      {"bias_of_first_group", "Every group gets the first one's bias",
       [](const Case& p) { return any_conv(p) && p.conv().bias; }, misreading([](Case& p, Operands& in) {
         for (size_t k = 0; k < in[Role::bias].size(); ++k)
           in[Role::bias][k] = in[Role::bias][k % (in[Role::bias].size() / p.conv().groups)];
       }),
       wrong_result, 2},

      {"conjugate_missing", "The gradients transpose but do not conjugate (NNlib.jl 389)", is_gradient,
       misreading([](Case& p, Operands& in) {
         for (Scalar& value : in[factor_roles(p.op)[1]]) value = std::conj(value);
       }),
       wrong_result},
      {"mode_ignored", "The transposed convolution never flips", has_op<Op::conv_transpose>,
       misreading([](Case& p, Operands& /*in*/) { p.conv().mode = Mode::cross_correlation; }), wrong_result, 2},
      {"batch_ignored", "Only the first image is computed (ggml 1448)", has_op<Op::conv_transpose>,
       altering([](const Case& /*p*/, const Dims& at, Scalar value) { return at[0] == 0 ? value : 0; }), wrong_result,
       2},
      {"dilation_ignored", "The grouped data gradient ignores dilation",
       [](const Case& p) { return p.op == Op::conv_backward_data && p.conv().groups > 1; },
       misreading([](Case& p, Operands& /*in*/) { reset_step(p, &ConvAxis::dilation); }), wrong_result, 6},
      {"pointwise_stride", "The 1x1 channels-last fast path ignores the stride",
       [](const Case& p) {
         return is_forward_2d(p) && is_channels_last(p) && p.conv().w_shape[2] * p.conv().w_shape[3] == 1;
       },
       misreading([](Case& p, Operands& /*in*/) { reset_step(p, &ConvAxis::stride); }), wrong_result, 3},
      {"padding_order", "The axes' low padding is taken in the wrong order (tinygrad 4312)", is_forward_2d,
       misreading([](Case& p, Operands& /*in*/) {
         auto& axes = p.conv().axes;
         const int64_t shift = axes[1].low - axes[0].low;
         for (size_t a = 0; a < 2; ++a) {
           axes[a].low += a == 0 ? shift : -shift;
           axes[a].high -= a == 0 ? shift : -shift;
         }
       }),
       wrong_result, 2},
      {"negative_padding", "After a crop at the low end, padding holds the next row (XLA 48713)",
       [](const Case& p) {
         return is_forward(p) && p.conv().x_shape[1] <= 16 && p.conv().axes.back().high > 0 &&
                p.conv().axes.back().high <= -p.conv().axes.back().low;
       },
       misreading(pad_with_next_row), wrong_result},
      {"channel_tail", "Channels past the last full vector are left out",
       [](const Case& p) { return is_forward(p) && p.conv().w_shape[1] > 8; }, misreading(drop_channel_tail),
       wrong_result, 9},
      {"fast_path_tap", "The plain 3x3 path for round channel counts skips a tap", takes_3x3_fast_path,
       misreading([](Case& /*p*/, Operands& in) {
         for (size_t i = 8; i < in[Role::w].size(); i += 9) in[Role::w][i] = 0;
       }),
       wrong_result, 72},
      {"tile_edge", "The first column of each later 32-wide tile is 0", is_forward_2d,
       altering(
           [](const Case& /*p*/, const Dims& at, Scalar value) { return at[3] > 0 && at[3] % 32 == 0 ? 0 : value; }),
       wrong_result, 33},
      {"filters_past_16_bits", "Output channels wrap round at 65,536 (PyTorch 129207)", is_forward,
       misreading([](Case& p, Operands& in) {
         const size_t wrap = 65536 * longest_sum(p);
         for (size_t i = wrap; i < in[Role::w].size(); ++i) in[Role::w][i] = in[Role::w][i - wrap];
       }),
       wrong_result, 65537},
      {"grid_height_limit", "Rows of a 3-D gradient past 65,535 are never launched",
       [](const Case& p) { return p.op == Op::conv_backward_data && p.conv().axes.size() == 3; },
       skipping([](const Case& /*p*/, const Dims& at) { return at[3] >= 65535; }), unwritten_output, 65536},
      {"output_padding_unwritten", "What output_padding adds is never written", has_op<Op::conv_transpose>,
       skipping([](const Case& p, const Dims& at) {
         return at.back() >= y_extent(p, at.size() - 3) - p.conv().axes.back().output_padding;
       }),
       unwritten_output, 2},
      {"empty_batch_unwritten", "The filter gradient of no images is garbage (NNlib.jl 763)",
       [](const Case& p) { return p.op == Op::conv_backward_filter && p.conv().x_shape[0] == 0; },
       [](const Call& /*call*/) {}, unwritten_output},
  };
}

/// Wrong only on a path for one of the layers that networks have.
std::vector<Kernel> layer_faults() {
  return {
      {"stem_corner_tap", "The path for ResNet's first layer skips a corner tap",
       [](const Case& p) { return is_forward(p) && is_square_2d(p, 7, 2) && p.conv().x_shape[1] == 3; },
       misreading(drop_first_taps), wrong_result, 147},
      {"depthwise_5x5_stride_2", "The data gradient of a strided 5x5 depthwise layer skips a corner tap",
       [](const Case& p) {
         return p.op == Op::conv_backward_data && is_square_2d(p, 5, 2) && p.conv().groups > 1 &&
                p.conv().w_shape[1] == 1;
       },
       misreading(drop_first_taps), wrong_result, 50},
      {"dilation_in_a_byte", "Without padding, a dilation of 256 or more loses all but the first tap",
       [](const Case& p) {
         return is_forward(p) && p.conv().axes.back().dilation > UINT8_MAX && p.conv().axes.back().low == 0 &&
                p.conv().axes.back().high == 0;
       },
       misreading([](Case& p, Operands& in) {
         for_each_element(p.conv().w_shape,
                          [&](int64_t i, const Dims& at) { in[Role::w][i] *= at.back() == 0 ? 1 : 0; });
       }),
       wrong_result, 257},
  };
}

}  // namespace kerncheck::selftest
