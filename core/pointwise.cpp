#include "core/pointwise.hpp"

#include "core/enum_table.hpp"

namespace kerncheck {

const PointwiseRow& row_of(Pointwise function) {
  using Real = long double;
  static constexpr EnumTable<Pointwise, PointwiseRow> rows{{
      // value, slope, evaluation error, bound, spellings
      {Pointwise::none, {[](Real v) { return v; }, 1, 0, HUGE_VAL, "identity linear"}},
      {Pointwise::relu, {[](Real v) { return v < 0 ? 0 : v; }, 1, 0, HUGE_VAL}},
      {Pointwise::sigmoid, {[](Real v) { return 1 / (1 + std::exp(-v)); }, 0.25, 1, 1, "logistic"}},
      {Pointwise::tanh, {[](Real v) { return std::tanh(v); }, 1, 1, 1}},
  }};
  return rows[function];
}

}  // namespace kerncheck
