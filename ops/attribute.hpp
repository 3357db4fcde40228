#pragma once

#include "ops/case.hpp"

// The vocabulary of domains, --where and a finding's needs. docs/cases.md says what each word means.
namespace kerncheck {

enum class Attribute {
  // Of every case.
  op,
  dtype,
  x_dtype,
  y_dtype,
  rank,
  batch,
  size,
  elements,
  operations,
  empty,
  contiguous,
  broadcast,
  offset,
  // Of a convolution.
  w_dtype,
  channels,
  filters,
  taps,
  terms,
  image,
  output_size,
  output_image,
  output_positions,
  group_channels,
  group_filters,
  window,
  dilated_taps,
  stride,
  dilation,
  padding,
  symmetric_padding,
  named_padding,
  output_padding,
  square,
  groups,
  depthwise,
  mode,
  flipkernel,
  alpha,
  beta,
  bias,
  activation,
  layout,
  // Of an FFT.
  length,
  points,
  prime_factor,
  awkward_axes,
  axis_count,
  batched,
  last_axes,
  interleaved,
  negative_axes,
  forward,
  norm,
  in_place,
  // Of a matmul.
  m,
  n,
  k,
  x_rank,
  w_rank,
  equal_ranks,
  shared_factor,
  x_order,
  w_order,
  y_order,
  packed,
  leading_dimension,
  // Of what only some kernels take.
  padding_mode,
  epilogue,
  steps,
  operand,
  quantization,
  x_zero_point,
  w_zero_point,
  y_zero_point,
};
constexpr auto names_of(Attribute /*tag*/) {
  return name_list(
      "op", "dtype", "x_dtype", "y_dtype", "rank", "batch", "size", "elements", "operations", "empty", "contiguous",
      "broadcast", "offset", "w_dtype", "channels", "filters", "taps", "terms", "image", "output_size", "output_image",
      "output_positions", "group_channels", "group_filters", "window", "dilated_taps", "stride", "dilation", "padding",
      "symmetric_padding", "named_padding", "output_padding", "square", "groups", "depthwise", "mode", "flipkernel",
      "alpha", "beta", "bias", "activation", "layout", "length", "points", "prime_factor", "awkward_axes", "axis_count",
      "batched", "last_axes", "interleaved", "negative_axes", "forward", "norm", "in_place", "m", "n", "k", "x_rank",
      "w_rank", "equal_ranks", "shared_factor", "x_order", "w_order", "y_order", "packed", "leading_dimension",
      "padding_mode", "epilogue", "steps", "operand", "quantization", "x_zero_point", "w_zero_point", "y_zero_point");
}

/// An attribute has the spellings of the key of its name.
inline std::span<const Spellings> spellings_of(Attribute /*tag*/) { return spellings_of(Op{}); }

using Numbers = ShortVector<double, 6>;

/// A family has a row for each attribute of its cases, beyond those that every case has alike.
struct AttributeRow {
  Attribute attribute;
  Numbers (*get)(const Case&);
  /// Sets one of the values, and keeps the rest of the case. Returns false if no case has it; see also Family::mend.
  bool (*set)(Case&, size_t position, double value) = nullptr;
  std::span<const std::string_view> value_names;
  /// The domain that `plain` holds a region to, unless it mentions this attribute or one of `freed_by`.
  std::string_view plain;
  std::string_view freed_by;
  /// Whether it speaks of strides. To mention it then frees `contiguous`.
  bool is_of_strides = false;
};

/// One row for each attribute: its first.
const std::vector<const AttributeRow*>& attribute_rows();

bool applies_to(Attribute attribute, Op op);
bool can_set(Attribute attribute, Op op);
bool is_of_strides(Attribute attribute, Op op);

/// The value of `dtype` for a case whose tensors differ; the others are those of DType.
constexpr double mixed_dtype = names_of(DType{}).size();

/// One value, or one for each axis or tensor; none if the attribute does not apply to the op.
/// A name or a truth value stands as its index in value_names, and a complex alpha or beta as NaN.
Numbers values_of(Attribute attribute, const Case& problem);

/// The raw edit behind Draft::set. Returns false if the attribute cannot be set, or not to that value.
bool set_value(Attribute attribute, Case& problem, size_t position, double value);

/// Empty for an attribute whose values are numbers.
std::span<const std::string_view> value_names(Attribute attribute);

/// The values of the attributes, with the op, dtype and rank: what tells one compiled kernel from another.
Numbers signature_of(const Case& problem, const std::vector<Attribute>& attributes);

}  // namespace kerncheck
