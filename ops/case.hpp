#pragma once

#include <array>
#include <bitset>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

// The meaning of every field is in docs/cases.md.
namespace kerncheck {

constexpr size_t max_spatial_rank = 3;
constexpr size_t max_rank = 8;
/// A tensor's `offset` counts from a multiple of this many bytes.
constexpr int64_t base_alignment = 256;
constexpr int64_t next_base(int64_t bytes) { return (bytes + base_alignment - 1) / base_alignment * base_alignment; }

enum class Op { conv_forward, conv_backward_data, conv_backward_filter, conv_transpose, fft_c2c, fft_r2c, fft_c2r };
constexpr auto names_of(Op /*tag*/) {
  return name_list("conv_forward", "conv_backward_data", "conv_backward_filter", "conv_transpose", "fft_c2c", "fft_r2c",
                   "fft_c2r");
}
constexpr bool is_conv(Op op) { return op <= Op::conv_transpose; }

enum class Role { x, w, y, bias };
constexpr auto names_of(Role /*tag*/) { return name_list("x", "w", "y", "bias"); }

enum class Mode { cross_correlation, convolution };
constexpr auto names_of(Mode /*tag*/) { return name_list("cross_correlation", "convolution"); }

enum class Layout { channels_first, channels_last };
constexpr auto names_of(Layout /*tag*/) { return name_list("channels_first", "channels_last"); }

enum class Activation { none, relu, sigmoid, tanh };
constexpr auto names_of(Activation /*tag*/) { return name_list("none", "relu", "sigmoid", "tanh"); }

enum class PaddingRule { same, valid };
constexpr auto names_of(PaddingRule /*tag*/) { return name_list("same", "valid"); }

enum class Norm { none, by_sqrt_n, by_n };
constexpr auto names_of(Norm /*tag*/) { return name_list("none", "by_sqrt_n", "by_n"); }

template <class T>
struct ByRole {
  std::array<T, 4> items{};

  T& operator[](Role role) { return items[static_cast<size_t>(role)]; }
  const T& operator[](Role role) const { return items[static_cast<size_t>(role)]; }
  bool operator==(const ByRole&) const = default;
};

/// What a kernel is given. The output's entry holds its old values, and is empty where they do not matter.
using Operands = ByRole<Values>;

struct ConvAxis {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t low = 0;
  int64_t high = 0;
  int64_t output_padding = 0;

  [[nodiscard]] int64_t span(int64_t taps) const { return dilation * (taps - 1) + 1; }
  bool operator==(const ConvAxis&) const = default;
};

struct Conv {
  Dims x_shape;
  Dims w_shape;
  std::vector<ConvAxis> axes;
  /// How the padding was written, if by name. `axes` holds what it comes to (see resolve_padding).
  std::optional<PaddingRule> padding_rule;
  int64_t groups = 1;
  Mode mode = Mode::cross_correlation;
  Layout layout = Layout::channels_first;
  Scalar alpha = 1;
  Scalar beta = 0;
  bool bias = false;
  Activation activation = Activation::none;

  bool operator==(const Conv&) const = default;
};

struct Fft {
  Dims shape;
  /// Never negative.
  Dims axes;
  /// By axis of `shape`: whether `axes` was written with its negative number.
  std::bitset<max_rank> counted_from_end;
  bool forward = true;
  Norm norm = Norm::none;
  bool in_place = false;

  bool operator==(const Fft&) const = default;
};

struct Storage {
  DType dtype = DType::f32;
  /// Empty for the packed strides of the case's layout.
  Dims strides;
  int64_t offset = 0;

  bool operator==(const Storage&) const = default;
};

struct Case {
  std::string name;
  Op op = Op::conv_forward;
  std::variant<Conv, Fft> parameters;
  /// The bias entry's dtype is not used: see dtype_of.
  ByRole<Storage> storage;

  Conv& conv() { return std::get<Conv>(parameters); }
  Fft& fft() { return std::get<Fft>(parameters); }
  [[nodiscard]] const Conv& conv() const { return std::get<Conv>(parameters); }
  [[nodiscard]] const Fft& fft() const { return std::get<Fft>(parameters); }
  bool operator==(const Case&) const = default;
};

}  // namespace kerncheck
