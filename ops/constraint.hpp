#pragma once

#include "ops/attribute.hpp"

namespace kerncheck {

enum class Relation { equal, unequal, less, at_most, greater, at_least };
constexpr auto names_of(Relation /*tag*/) { return name_list("=", "!=", "<", "<=", ">", ">="); }

/// A comparison of one attribute, such as `dtype=f16|bf16`, `stride <= 2` or `channels % 8 = 0`.
struct Constraint {
  Attribute attribute = Attribute::op;
  Relation relation = Relation::equal;
  /// Several only for = (one of them) and != (none of them).
  Numbers values;
  /// If not 0, the remainder is what is compared.
  int64_t modulus = 0;

  /// For an FFT a dtype stands for its precision, so the answer depends on the op.
  [[nodiscard]] bool permits(double value, Op op) const;
  /// On every axis or tensor; true if the attribute does not apply.
  [[nodiscard]] bool holds_everywhere(const Case& problem) const;
  [[nodiscard]] bool holds_somewhere(const Case& problem) const;

  bool operator==(const Constraint&) const = default;
};

/// Throws an InputError that quotes the text and says what is wrong with it.
Constraint parse_constraint(std::string_view text);
std::string constraint_text(const Constraint& constraint);

}  // namespace kerncheck
