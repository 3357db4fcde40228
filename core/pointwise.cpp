#include "core/pointwise.hpp"

#include "core/enum_table.hpp"

namespace kerncheck {

const PointwiseRow& row_of(Pointwise function) {
  using Real = long double;
  static constexpr EnumTable<Pointwise, PointwiseRow> rows{{
      // value, slope, evaluation error, bound, spellings, approximation error.
      // PTX allows tanh.approx a relative error of 2^-11, and sigmoid(x) is (1 + tanh(x / 2)) / 2.
      {Pointwise::none, {[](Real v) { return v; }, 1, 0, HUGE_VAL, "identity linear"}},
      {Pointwise::relu, {[](Real v) { return v < 0 ? 0 : v; }, 1, 0, HUGE_VAL}},
      {Pointwise::sigmoid, {[](Real v) { return 1 / (1 + std::exp(-v)); }, 0.25, 1, 1, "logistic", {0, 0x1p-12}}},
      {Pointwise::tanh, {[](Real v) { return std::tanh(v); }, 1, 1, 1, "", {0x1p-11, 0}}},
  }};
  return rows[function];
}

}  // namespace kerncheck
