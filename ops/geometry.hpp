#pragma once

#include "ops/case.hpp"

// All shape arithmetic: what follows from a case's keys.
namespace kerncheck {

/// The tensors that the case has.
std::vector<Role> roles_of(const Case& problem);
Role output_role(Op op);
/// A convolution's two operands; the gradients conjugate the second.
std::array<Role, 2> factor_roles(Op op);
bool reads_old_output(const Case& problem);
bool is_in_place(const Case& problem);

DType dtype_of(const Case& problem, Role role);
/// The dtype of every tensor (for r2c and c2r, their precision), if they agree.
std::optional<DType> common_dtype(const Case& problem);
Dims shape_of(const Case& problem, Role role);
Dims strides_of(const Case& problem, Role role);
TensorView view_of(const Case& problem, Role role, void* first_element);
/// The strides that a tensor has unless the case gives others.
Dims default_strides(const Case& problem, Role role);
/// The axes of a convolution's tensor as they lie in memory, outermost first.
Dims layout_order(Layout layout, size_t rank);

/// The channels of y.
int64_t filter_count(const Case& problem);
/// The extent of y on a spatial axis. Below 1 if the case is not valid.
int64_t y_extent(const Case& problem, size_t axis);
/// Sets each axis's padding from `padding_rule`, if there is one.
void resolve_padding(Case& problem);
/// The most products that one output element of a convolution sums.
int64_t longest_sum(const Case& problem);

/// The product of the transformed extents.
int64_t transform_size(const Fft& fft);
/// The role of the real side of r2c or c2r.
Role real_side(Op op);
/// The shape of the real side with the padding that an in-place transform gives it.
Dims pitched_real_shape(const Fft& fft);

/// Roughly the multiply-adds that an ordinary kernel needs.
double operation_count(const Case& problem);

}  // namespace kerncheck
