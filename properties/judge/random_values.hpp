#pragma once

#include "core/random_bits.hpp"
#include "ops/case.hpp"

namespace kerncheck {

namespace passes {
struct ValueDraw;
}  // namespace passes

/// How each part of a tensor's elements is drawn.
struct Distribution {
  /// Whole numbers from 1 to `most`; else full-mantissa ones below it.
  bool is_integral = false;
  double most = 1;
  bool is_signed = true;
  /// Whether one part in four is 0.
  bool has_zeros = false;
  /// No full-mantissa value is smaller than this.
  double least = 0;
  /// Otherwise a 16-bit value that would be subnormal is 0.
  bool has_subnormals = false;
  /// The mean of the signs.
  double lean = 0;
  /// A power of two that whole numbers are multiplied by.
  double unit = 1;
  /// What whole numbers are added to. One that then lies beyond the dtype's range is drawn at the end of it.
  std::optional<double> centre;
};

passes::ValueDraw value_draw(DType dtype, const Distribution& distribution, uint64_t key);

/// By axis, what a step adds to an element's counter. 0 along a broadcast axis, whose elements are one.
using CounterSteps = ShortVector<uint64_t, 6>;
CounterSteps counter_steps(const Dims& strides);

/// Each element is a function of the key and its coordinates alone, so it keeps its value while a case shrinks.
Values random_values(const Case& problem, Role role, const Distribution& distribution, uint64_t key);
/// The same for a tensor of no case, whose data is not touched.
Values random_values(const TensorView& tensor, const Distribution& distribution, uint64_t key);

}  // namespace kerncheck
