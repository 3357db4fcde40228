#pragma once

#include "core/parallel.hpp"
#include "ops/family.hpp"
#include "reference/epilogue.hpp"
#include "reference/precision.hpp"
#include "reference/requantization.hpp"

// Runs the naive loop of an op that sums products, once for each output element, in a type wide enough to judge it.
namespace kerncheck::reference {

template <class Real, bool Complex>
struct Sum {
  void add(Scalar a, Scalar b) {
    const Real ar = a.real();
    const Real br = b.real();
    if constexpr (Complex) {
      const Real ai = a.imag();
      const Real bi = b.imag();
      real += ar * br - ai * bi;
      imag += ar * bi + ai * br;
      squares += (ar * ar + ai * ai) * (br * br + bi * bi);
    } else {
      real += ar * br;
      squares += (ar * br) * (ar * br);
    }
    ++terms;
  }

  Real real = 0;
  Real imag = 0;
  Real squares = 0;
  int64_t terms = 0;
};

/// Flattened, so that each sum stays in registers.
template <class Loops>
[[gnu::flatten]] void fill_range(ProductSum* sums, const Loops& loops, int64_t first, int64_t last) {
  for (int64_t index = first; index < last; ++index) {
    const auto sum = loops.element(index);
    sums[index].sum.real(sum.real);
    sums[index].sum.imag(sum.imag);
    sums[index].norm = static_cast<double>(std::sqrt(sum.squares));
    sums[index].terms = sum.terms;
  }
}

template <class Loops>
void fill_sums(std::vector<ProductSum>& sums, const Loops& loops, int64_t terms) {
  // Two loads and three sums of a naive loop take about as long as so many operations of a vectorised one.
  constexpr int64_t operations_per_term = 4;
  parallel_ranges(std::ssize(sums), operations_per_term * terms,
                  [&](int64_t first, int64_t last) { fill_range(sums.data(), loops, first, last); });
}

/// `Loops<Sum>(problem, operands).element(index)` gives the Sum of the output element at a row-major index.
template <template <class> class Loops>
std::vector<ProductSum> sum_each_element(const Case& problem, const Operands& given, int64_t terms) {
  // Copies of one zero, as a long double is slow to store.
  std::vector sums(element_count(shape_of(problem, output_role(problem.op))), ProductSum{});
  // No sum has a term then, and the loops would walk the other axes of the empty factor, however long.
  if (std::ranges::any_of(row_of(problem.op).inputs, [&](Role role) { return given[role].empty(); })) return sums;
  const bool is_quantized = problem.epilogue().quantization.has_value();
  const Operands centred = is_quantized ? centred_factors(problem, given) : Operands{};
  const Operands& operands = is_quantized ? centred : given;
  const auto [a, b] = factor_roles(problem.op);
  const bool has_complex_factor = is_complex(dtype_of(problem, a)) || is_complex(dtype_of(problem, b));
  const auto fill = [&]<class Real>(Real /*tag*/) {
    has_complex_factor ? fill_sums(sums, Loops<Sum<Real, true>>(problem, operands), terms)
                       : fill_sums(sums, Loops<Sum<Real, false>>(problem, operands), terms);
  };
  needs_long_double(problem) ? fill(0.0L) : fill(0.0);
  return sums;
}

}  // namespace kerncheck::reference
