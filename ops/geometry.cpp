#include "ops/geometry.hpp"

#include <algorithm>

#include "ops/family.hpp"

namespace kerncheck {

std::vector<Role> roles_of(const Case& problem) { return family_of(problem.op).roles(problem); }
Role output_role(Op op) { return row_of(op).output; }
bool reads_old_output(const Case& problem) { return family_of(problem.op).reads_old_output(problem); }
bool is_read(const Case& problem, Role role) { return role != output_role(problem.op) || reads_old_output(problem); }
bool is_in_place(const Case& problem) { return family_of(problem.op).is_in_place(problem); }
std::vector<Pointwise> pointwise_chain(const Case& problem) { return family_of(problem.op).pointwise_chain(problem); }
Dims shape_of(const Case& problem, Role role) { return family_of(problem.op).shape(problem, role); }
Dims default_strides(const Case& problem, Role role) { return family_of(problem.op).default_strides(problem, role); }
double operation_count(const Case& problem) { return family_of(problem.op).operation_count(problem); }

std::array<Role, 2> factor_roles(Op op) {
  std::array factors{Role::x, Role::w};
  std::ranges::copy(row_of(op).inputs, factors.begin());
  return factors;
}

bool has_one_view(const Case& problem) {
  return is_in_place(problem) && dtype_of(problem, Role::x) == dtype_of(problem, Role::y);
}

DType dtype_of(const Case& problem, Role role) { return problem.storage[role == Role::bias ? Role::y : role].dtype; }

std::optional<DType> common_dtype(const Case& problem) {
  const auto named = [&](Role role) { return family_of(problem.op).named_dtype(problem.op, dtype_of(problem, role)); };
  const DType common = named(output_role(problem.op));
  const bool agree = std::ranges::all_of(row_of(problem.op).inputs, [&](Role role) { return named(role) == common; });
  return agree ? std::optional(common) : std::nullopt;
}

double elements_in(const Case& problem, Role role) {
  return static_cast<double>(element_count(shape_of(problem, role)));
}

Dims strides_of(const Case& problem, Role role) {
  const Dims& given = problem.storage[role].strides;
  return given.empty() ? default_strides(problem, role) : given;
}

bool set_offset(Case& problem, Role role, int64_t offset) {
  problem.storage[role].offset = offset;
  if (const Role other = role == Role::x ? Role::y : Role::x; is_in_place(problem))
    problem.storage[other].offset = offset * size_of(dtype_of(problem, role)) / size_of(dtype_of(problem, other));
  return offset >= 0;
}

TensorView view_of(const Case& problem, Role role, void* first_element) {
  return {static_cast<std::byte*>(first_element), dtype_of(problem, role), shape_of(problem, role),
          strides_of(problem, role)};
}

Operands read_operands(const Case& problem, const ByRole<TensorView>& tensors) {
  Operands operands;
  for (const Role role : roles_of(problem)) {
    if (is_read(problem, role)) operands[role] = read_values(tensors[role]);
  }
  return operands;
}

}  // namespace kerncheck
