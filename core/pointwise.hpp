#pragma once

#include <cmath>

#include "core/names.hpp"

namespace kerncheck {

/// A function of one real value, which an op may apply to each element of its output. The C header fixes the numbers.
enum class Pointwise {
  none,
  relu,
  sigmoid,
  tanh,
  gelu,
  gelu_tanh,
  silu,
  mish,
  elu,
  softplus,
  hardswish,
  hardsigmoid,
  leaky_relu,
  clamp,
  add,
  sub,
  mul,
  div,
  min,
  max
};
constexpr auto names_of(Pointwise /*tag*/) {
  return name_list("none", "relu", "sigmoid", "tanh", "gelu", "gelu_tanh", "silu", "mish", "elu", "softplus",
                   "hardswish", "hardsigmoid", "leaky_relu", "clamp", "add", "sub", "mul", "div", "min", "max");
}

/// What a function takes beside the running value.
enum class PointwiseParameters { none, slope, bounds, operand };

/// How a function treats the errors of its arguments.
enum class PointwiseKind {
  /// It gives one of its arguments or bounds, and so is exact in any arithmetic.
  selection,
  sum,
  product,
  quotient,
  curve
};

/// An error that grows with the function's argument v and its value f.
struct PointwiseError {
  double absolute = 0;
  double of_argument = 0;
  double of_value = 0;

  [[nodiscard]] double at(double v, double f) const {
    return absolute + of_argument * std::abs(v) + of_value * std::abs(f);
  }
};

struct PointwiseRow {
  /// The definition, for the reference. Backends have their own. `a` is the slope, the lower bound or the operand, and
  /// `b` the upper bound.
  struct Definition {
    long double (*value)(long double v, long double a, long double b);
    /// The same formula in double, in place on `count` values.
    void (*values)(double* v, const double* a, double b, size_t count);

    /// Either of those, on one value.
    template <class Real>
    [[nodiscard]] Real at(Real v, Real a, Real b) const {
      if constexpr (std::is_same_v<Real, double>) {
        values(&v, &a, b, 1);
        return v;
      } else {
        return value(v, a, b);
      }
    }
  } definition;
  PointwiseKind kind = PointwiseKind::curve;
  PointwiseParameters parameters = PointwiseParameters::none;
  /// Of computing it, in unit roundoffs.
  PointwiseError evaluation_error;
  /// What a GPU's approximation may be off by.
  PointwiseError approximation_error;
  /// Where it stops falling and starts to rise, if it does.
  std::optional<double> turning_point;
  /// Whether it flattens out at both ends, so that large arguments hide their errors.
  bool saturates = false;
  std::string_view spellings;
};

const PointwiseRow& row_of(Pointwise function);

}  // namespace kerncheck
