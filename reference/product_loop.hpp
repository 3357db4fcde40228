#pragma once

#include <experimental/simd>
#include <functional>

#include "core/parallel.hpp"
#include "ops/family.hpp"
#include "reference/precision.hpp"
#include "reference/product_sums.hpp"
#include "reference/requantization.hpp"

// Runs the naive loop of an op that sums products, once for each output element, in a type wide enough to judge it.
//
// Most of such a loop's time goes into finding the elements of its terms, which are the same for all of a case's
// probes. So one walk can carry several sets of operands side by side, each in a lane of its own.
namespace kerncheck::reference {

/// As many as most cases have probes.
constexpr size_t lane_count = 6;
using Lanes = std::experimental::fixed_size_simd<double, lane_count>;

/// One element of a factor, of each set of operands.
template <bool Complex>
class SideBySide {
 public:
  SideBySide() = default;
  explicit SideBySide(double real) { std::fill_n(parts_.begin(), lane_count, real); }

  void set(size_t lane, Scalar value) {
    parts_[lane] = value.real();
    if constexpr (Complex) parts_[lane_count + lane] = value.imag();
  }
  [[nodiscard]] Lanes real() const { return {&parts_[0], std::experimental::element_aligned}; }
  [[nodiscard]] Lanes imag() const { return {&parts_[lane_count], std::experimental::element_aligned}; }

 private:
  std::array<double, (Complex ? 2 : 1) * lane_count> parts_{};
};

/// `Real` is double, long double or Lanes.
template <class Real, bool Complex>
struct Sum {
  using Factor = std::conditional_t<std::is_same_v<Real, Lanes>, SideBySide<Complex>, Scalar>;
  using Factors = ByRole<const Factor*>;

  /// a * b
  void add(const Factor& a, const Factor& b) { add(a, b, std::identity()); }
  /// a * conj(b)
  void add_conjugated(const Factor& a, const Factor& b) { add(a, b, std::negate()); }

  Real real = 0;
  Real imag = 0;
  Real squares = 0;
  int64_t terms = 0;

 private:
  void add(const Factor& a, const Factor& b, auto sign_of_imag) {
    const Real ar = a.real();
    const Real br = b.real();
    if constexpr (Complex) {
      const Real ai = a.imag();
      const Real bi = sign_of_imag(b.imag());
      real += ar * br - ai * bi;
      imag += ar * bi + ai * br;
      squares += (ar * ar + ai * ai) * (br * br + bi * bi);
    } else {
      real += ar * br;
      squares += (ar * br) * (ar * br);
    }
    ++terms;
  }
};

/// A ProductSums that is being filled.
template <class Real>
struct OpenSums {
  explicit OpenSums(int64_t count) : sums(count), norms(count), terms(count) {}

  void set(int64_t index, Real real, Real imag, Real squares, int64_t term_count) {
    sums[index] = {real, imag};
    norms[index] = static_cast<double>(std::sqrt(squares));
    terms[index] = term_count;
  }
  ProductSums close() && { return {WideValues(std::move(sums)), std::move(norms), std::move(terms)}; }

  std::vector<std::complex<Real>> sums;
  std::vector<double> norms;
  std::vector<int64_t> terms;
};

/// Flattened, so that each sum stays in registers.
template <class Loops, class Keep>
[[gnu::flatten]] void sum_range(const Loops& loops, const Keep& keep, int64_t first, int64_t last) {
  for (int64_t index = first; index < last; ++index) keep(index, loops.element(index));
}

/// `Loops<Sum>(problem, factors).element(index)` gives the Sum of the output element at a row-major index.
template <template <class> class Loops>
class ProductLoop {
 public:
  /// `terms` is of the longest sum.
  ProductLoop(const Case& problem, int64_t terms)
      : problem_(problem), terms_(terms), count_(element_count(shape_of(problem, output_role(problem.op)))) {}

  [[nodiscard]] std::vector<ProductSums> sum(OperandSets given) const {
    if (!problem_.epilogue().quantization) return sum_centred(given);
    std::vector<Operands> centred(given.size());
    std::vector<const Operands*> sets(given.size());
    for (size_t i = 0; i < given.size(); ++i) sets[i] = &(centred[i] = centred_factors(problem_, *given[i]));
    return sum_centred(sets);
  }

 private:
  [[nodiscard]] std::vector<ProductSums> sum_centred(OperandSets sets) const {
    const auto [a, b] = factor_roles(problem_.op);
    const bool has_complex_factor = is_complex(dtype_of(problem_, a)) || is_complex(dtype_of(problem_, b));
    return has_complex_factor ? sum_in_turns<true>(sets) : sum_in_turns<false>(sets);
  }

  template <bool Complex>
  [[nodiscard]] std::vector<ProductSums> sum_in_turns(OperandSets sets) const {
    const bool is_wide = needs_long_double(problem_);
    // So that the copy of the factors takes a few tens of megabytes at most.
    constexpr double most_joined_elements = 1 << 18;
    const bool is_small = most_elements(problem_) <= most_joined_elements;
    std::vector<ProductSums> results;
    while (results.size() < sets.size()) {
      const OperandSets rest = sets.subspan(results.size());
      if (is_wide) {
        results.push_back(sum_alone<long double, Complex>(*rest[0]));
      } else if (rest.size() == 1 || !is_small) {
        results.push_back(sum_alone<double, Complex>(*rest[0]));
      } else {
        for (OpenSums<double>& sums : sum_side_by_side<Complex>(rest.first(std::min(rest.size(), lane_count))))
          results.push_back(std::move(sums).close());
      }
    }
    return results;
  }

  template <class Real, bool Complex>
  [[nodiscard]] ProductSums sum_alone(const Operands& operands) const {
    using Accumulator = Sum<Real, Complex>;
    typename Accumulator::Factors factors;
    for (const Role role : row_of(problem_.op).inputs) factors[role] = operands[role].data();
    OpenSums<Real> result(count_);
    for_each_sum<Accumulator>(factors, operands, [&](int64_t index, const Accumulator& sum) {
      result.set(index, sum.real, sum.imag, sum.squares, sum.terms);
    });
    return std::move(result).close();
  }

  template <bool Complex>
  [[nodiscard]] std::vector<OpenSums<double>> sum_side_by_side(OperandSets sets) const {
    using Accumulator = Sum<Lanes, Complex>;
    ByRole<std::vector<SideBySide<Complex>>> joined;
    typename Accumulator::Factors factors;
    for (const Role role : row_of(problem_.op).inputs) {
      joined[role].resize((*sets[0])[role].size());
      for (size_t lane = 0; lane < sets.size(); ++lane) {
        const Scalar* value = (*sets[lane])[role].data();
        for (SideBySide<Complex>& element : joined[role]) element.set(lane, *value++);
      }
      factors[role] = joined[role].data();
    }
    std::vector<OpenSums<double>> results;
    results.reserve(sets.size());
    while (results.size() < sets.size()) results.emplace_back(count_);
    for_each_sum<Accumulator>(factors, *sets[0], [&](int64_t index, const Accumulator sum) {
      for (size_t lane = 0; lane < results.size(); ++lane)
        results[lane].set(index, sum.real[lane], sum.imag[lane], sum.squares[lane], sum.terms);
    });
    return results;
  }

  template <class Accumulator, class Keep>
  void for_each_sum(const typename Accumulator::Factors& factors, const Operands& sized, const Keep& keep) const {
    // No sum has a term then, and the loops would walk the other axes of the empty factor, however long.
    if (std::ranges::any_of(row_of(problem_.op).inputs, [&](Role role) { return sized[role].empty(); })) return;
    const Loops<Accumulator> loops(problem_, factors);
    // Two loads and three sums of a naive loop take about as long as so many operations of a vectorised one.
    constexpr int64_t operations_per_term = 4;
    parallel_ranges(count_, operations_per_term * terms_,
                    std::bind_front(sum_range<Loops<Accumulator>, Keep>, std::cref(loops), std::cref(keep)));
  }

  const Case& problem_;
  int64_t terms_;
  int64_t count_;
};

}  // namespace kerncheck::reference
