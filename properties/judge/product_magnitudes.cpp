#include "properties/judge/product_magnitudes.hpp"

#include <algorithm>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

double largest_value(const Judge& judge, Role role) {
  double largest = judge.surroundings().largest_values[role];
  for (const Scalar value : judge.inputs()[role]) largest = std::max(largest, finite_or_zero(modulus(value)));
  return largest;
}

}  // namespace

double products_size(const reference::ProductSum& product) { return product.norm + modulus(product.sum); }

double most_nonzero_terms(const Judge& judge, const ProductForm& form) {
  const Dims shape = shape_of(judge.problem(), form.thinned);
  const Values& values = judge.inputs()[form.thinned];
  const int64_t slices = shape[form.unsummed_axis];
  std::vector<double> counts(values.empty() ? 0 : form.blocks * slices);
  const int64_t step = packed_strides(shape)[form.unsummed_axis];
  // A part of a case may have lost more of its terms than the parts whose errors a transform brings to it.
  double most = sparse_terms;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == 0.0) continue;
    const int64_t block = i / (std::ssize(values) / form.blocks);
    most = std::max(most, ++counts[block * slices + i / step % slices]);
  }
  return most;
}

double underflow_of_sum(const Judge& judge, const ProductForm& form, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  const Passage passage = passage_of(algorithm, problem);
  const Headroom headroom = headroom_of(passage, std::max(most_elements(problem), judge.surroundings().elements));
  double magnified = 1;
  for (const Role role : factor_roles(problem.op)) magnified = std::max(magnified, largest_value(judge, role));
  return std::ldexp(underflow_error(passage.arithmetic, algorithm.keeps_subnormals), headroom.below) * magnified *
         static_cast<double>(form.longest_sum + 2) * std::max(1.0, modulus(form.blend.alpha));
}

double subnormal_inputs_error(const Judge& judge, const ProductForm& form, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  const auto lost = [&](Role role, DType rounded_to) {
    return subnormal_input_error(judge.inputs()[role], dtype_of(problem, role), rounded_to, algorithm.keeps_subnormals);
  };
  const auto [a, b] = factor_roles(problem.op);
  const DType factors = passage_of(algorithm, problem).factors;
  const double of_term = lost(a, factors) * largest_value(judge, b) + lost(b, factors) * largest_value(judge, a);
  return modulus(form.blend.alpha) * static_cast<double>(form.longest_sum) * of_term +
         modulus(form.blend.beta) * lost(output_role(problem.op), DType::f64) + lost(Role::bias, DType::f64);
}

double tensor_scale(const Judge& judge, double terms, const Algorithm& algorithm) {
  double scale = std::sqrt(terms) / 2;
  double drift = terms;
  for (const Role role : factor_roles(judge.problem().op)) {
    Scalar total;
    for (const Scalar value : judge.inputs()[role]) {
      if (is_finite(value)) total += value;
    }
    scale *= largest_value(judge, role);
    drift *= modulus(total) / std::max(1.0, static_cast<double>(judge.inputs()[role].size()));
  }
  for (int64_t i = 0; i < std::ssize(judge.sums()); ++i) {
    const reference::ProductSum product = judge.sums()[i];
    scale = std::max(scale, finite_or_zero(algorithm.winograd ? product.norm : products_size(product)));
  }
  return algorithm.winograd ? scale + drift : scale;
}

}  // namespace kerncheck
