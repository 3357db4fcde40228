#pragma once

#include <array>
#include <tuple>

#include "core/names.hpp"
#include "core/short_vector.hpp"

namespace kerncheck {

/// The part that a tensor plays in a case. The last four are the further inputs of an epilogue, in the order in which
/// its steps first use them. The case gives those their names: see tensor_name.
enum class Role { x, w, y, bias, operand0, operand1, operand2, operand3 };
constexpr auto names_of(Role /*tag*/) {
  return name_list("x", "w", "y", "bias", "operand0", "operand1", "operand2", "operand3");
}

constexpr size_t role_count = names_of(Role{}).size();
using Roles = ShortVector<Role, role_count>;
/// The roles whose names are the same in every case.
constexpr auto fixed_role_names = name_list("x", "w", "y", "bias");
constexpr size_t most_epilogue_tensors = role_count - fixed_role_names.size();

constexpr Role operand_role(size_t number) { return static_cast<Role>(fixed_role_names.size() + number); }
constexpr bool is_epilogue_tensor(Role role) { return role >= Role::operand0; }
/// The dtypes of the others follow from y's.
constexpr bool has_own_dtype(Role role) { return role < Role::bias; }

template <class T>
struct ByRole {
  std::array<T, role_count> items{};

  T& operator[](Role role) { return items[static_cast<size_t>(role)]; }
  const T& operator[](Role role) const { return items[static_cast<size_t>(role)]; }
  /// x, w, y and bias.
  [[nodiscard]] auto fixed() const { return std::tie(items[0], items[1], items[2], items[3]); }
  bool operator==(const ByRole&) const = default;
};

}  // namespace kerncheck
