#pragma once

#include "ops/case.hpp"

// What follows from a case's keys, whatever its family.
namespace kerncheck {

/// The tensors that the case has.
Roles roles_of(const Case& problem);
/// As files, messages and workers call it.
std::string tensor_name(const Case& problem, Role role);

Role output_role(Op op);
/// The op's inputs, as the two factors of a product. For an op with one input, the second is w, which it lacks.
std::array<Role, 2> factor_roles(Op op);
bool reads_old_output(const Case& problem);
/// Whether it is an input, or an output whose old values count.
bool is_read(const Case& problem, Role role);
bool is_in_place(const Case& problem);
/// Whether it is in place, and x and y are the same tensor and not two views of one memory.
bool has_one_view(const Case& problem);
/// What is applied to each element of the output, in order: the activation, and then the steps of `epilogue`.
Steps pointwise_chain(const Case& problem);

DType dtype_of(const Case& problem, Role role);
/// The dtype of every tensor (for r2c and c2r, their precision), if they agree.
std::optional<DType> common_dtype(const Case& problem);
bool has_fp8(const Case& problem);
Dims shape_of(const Case& problem, Role role);
double elements_in(const Case& problem, Role role);
/// Those of its largest tensor.
double most_elements(const Case& problem);
Dims strides_of(const Case& problem, Role role);
TensorView view_of(const Case& problem, Role role, void* first_element);
/// The values of the tensors that the case reads.
Operands read_operands(const Case& problem, const ByRole<TensorView>& tensors);

/// The strides that a tensor has unless the case gives others.
Dims default_strides(const Case& problem, Role role);
/// In place, the other view moves with it. Returns false if it is negative.
bool set_offset(Case& problem, Role role, int64_t offset);

/// The role of the real side of r2c or c2r.
Role real_side(Op op);

/// Roughly the multiply-adds that an ordinary kernel needs.
double operation_count(const Case& problem);

}  // namespace kerncheck
