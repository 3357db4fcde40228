#pragma once

#include "ops/product/epilogue.hpp"

// The parameters of a convolution, and its shape arithmetic. docs/cases.md gives the meaning of every field.
namespace kerncheck {

struct Case;

constexpr size_t max_spatial_rank = 3;

enum class Mode { cross_correlation, convolution };
constexpr auto names_of(Mode /*tag*/) { return name_list("cross_correlation", "convolution"); }

enum class Layout { channels_first, channels_last };
constexpr auto names_of(Layout /*tag*/) { return name_list("channels_first", "channels_last"); }

enum class PaddingRule { same, valid };
constexpr auto names_of(PaddingRule /*tag*/) { return name_list("same", "valid"); }

/// What the padding holds. The C header fixes the numbers.
enum class PaddingMode { zeros, reflect, replicate, circular };
constexpr auto names_of(PaddingMode /*tag*/) { return name_list("zeros", "reflect", "replicate", "circular"); }

struct ConvAxis {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t low = 0;
  int64_t high = 0;
  int64_t output_padding = 0;

  [[nodiscard]] int64_t span(int64_t taps) const { return dilation * (taps - 1) + 1; }
  bool operator==(const ConvAxis&) const = default;
};

using ConvAxes = ShortVector<ConvAxis, max_spatial_rank>;

struct Conv : ProductEpilogue {
  Dims x_shape;
  Dims w_shape;
  ConvAxes axes;
  /// How the padding was written, if by name. `axes` holds what it comes to (see resolve_padding).
  std::optional<PaddingRule> padding_rule;
  PaddingMode padding_mode = PaddingMode::zeros;
  int64_t groups = 1;
  Mode mode = Mode::cross_correlation;
  Layout layout = Layout::channels_first;

  bool operator==(const Conv&) const = default;
};

/// The axes of a tensor as they lie in memory, outermost first.
Dims layout_order(Layout layout, size_t rank);
/// One field of each axis.
Dims along_axes(const ConvAxes& axes, int64_t ConvAxis::*field);

/// The positions or taps in one channel of a tensor of this shape.
inline int64_t spatial_elements(const Dims& shape) { return element_count({shape.begin() + 2, shape.end()}); }

/// The channels of y.
int64_t filter_count(const Case& problem);
/// The extent of y on a spatial axis. Below 1 if the case is not valid.
int64_t y_extent(const Case& problem, size_t axis);
/// Sets each axis's padding from `padding_rule`, if there is one.
void resolve_padding(Case& problem);
/// The most places in the padded x that one element of x fills.
int64_t most_padded_copies(const Case& problem);
/// The most products that one output element sums.
int64_t longest_sum(const Case& problem);

}  // namespace kerncheck
