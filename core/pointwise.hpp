#pragma once

#include <cmath>

#include "core/names.hpp"

namespace kerncheck {

/// A function of one real value, which an op may apply to each element of its output.
enum class Pointwise { none, relu, sigmoid, tanh };
constexpr auto names_of(Pointwise /*tag*/) { return name_list("none", "relu", "sigmoid", "tanh"); }

struct PointwiseRow {
  /// The definition, for the reference. Backends have their own.
  long double (*value)(long double);
  /// The largest |f'|: the most by which it magnifies an error in its argument.
  double slope = 1;
  /// The absolute error of evaluating it, in unit roundoffs. 0 if it gives its exact value in any arithmetic.
  double evaluation_error = 0;
  /// The largest |f|.
  double bound = HUGE_VAL;
  std::string_view spellings;
  /// What a GPU's approximation may be off by: a share of the value, and an amount.
  std::array<double, 2> approximation_error{};
  bool is_opt_in = false;

  /// Whether it flattens out, so that large arguments hide their errors.
  [[nodiscard]] bool saturates() const { return std::isfinite(bound); }
};

const PointwiseRow& row_of(Pointwise function);

}  // namespace kerncheck
