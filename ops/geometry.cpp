#include "ops/geometry.hpp"

#include <algorithm>

#include "ops/family.hpp"

namespace kerncheck {
namespace {

const Step& user_of(const Case& problem, Role role) { return *step_with_tensor(problem.epilogue().steps, role); }

}  // namespace

Roles roles_of(const Case& problem) { return family_of(problem.op).roles(problem); }
Role output_role(Op op) { return row_of(op).output; }
bool reads_old_output(const Case& problem) { return family_of(problem.op).reads_old_output(problem); }
bool is_read(const Case& problem, Role role) { return role != output_role(problem.op) || reads_old_output(problem); }
bool is_in_place(const Case& problem) { return family_of(problem.op).is_in_place(problem); }
Steps pointwise_chain(const Case& problem) { return family_of(problem.op).pointwise_chain(problem); }
double operation_count(const Case& problem) { return family_of(problem.op).operation_count(problem); }

std::string tensor_name(const Case& problem, Role role) {
  return is_epilogue_tensor(role) ? user_of(problem, role).tensor : std::string(name_of(role));
}

Dims shape_of(const Case& problem, Role role) {
  if (!is_epilogue_tensor(role)) return family_of(problem.op).shape(problem, role);
  const StepOperand per = user_of(problem, role).operand;
  return per == StepOperand::tensor ? Dims{1} : shape_of(problem, per == StepOperand::element ? Role::y : Role::bias);
}

Dims default_strides(const Case& problem, Role role) {
  if (!is_epilogue_tensor(role)) return family_of(problem.op).default_strides(problem, role);
  return user_of(problem, role).operand == StepOperand::element ? default_strides(problem, Role::y) : Dims{1};
}

std::array<Role, 2> factor_roles(Op op) {
  std::array factors{Role::x, Role::w};
  std::ranges::copy(row_of(op).inputs, factors.begin());
  return factors;
}

bool has_one_view(const Case& problem) {
  return is_in_place(problem) && dtype_of(problem, Role::x) == dtype_of(problem, Role::y);
}

DType dtype_of(const Case& problem, Role role) {
  if (role == Role::bias) return family_of(problem.op).bias_dtype(problem);
  // The bias gradient has no x or w.
  const bool is_own = has_own_dtype(role) && output_role(problem.op) != Role::bias;
  return problem.storage[is_own ? role : Role::y].dtype;
}

std::optional<DType> common_dtype(const Case& problem) {
  const auto named = [&](Role role) { return family_of(problem.op).named_dtype(problem.op, dtype_of(problem, role)); };
  const DType common = named(output_role(problem.op));
  const bool agree = std::ranges::all_of(row_of(problem.op).inputs, [&](Role role) { return named(role) == common; });
  return agree ? std::optional(common) : std::nullopt;
}

bool has_fp8(const Case& problem) {
  return std::ranges::any_of(std::array{Role::x, Role::w, Role::y},
                             [&](Role role) { return is_fp8(dtype_of(problem, role)); });
}

double elements_in(const Case& problem, Role role) {
  return static_cast<double>(element_count(shape_of(problem, role)));
}

double most_elements(const Case& problem) {
  double most = 0;
  for (const Role role : roles_of(problem)) most = std::max(most, elements_in(problem, role));
  return most;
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
