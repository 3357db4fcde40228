#include <algorithm>
#include <cmath>

#include "ops/geometry.hpp"
#include "properties/diagnose/smaller_cases.hpp"

// A feature costs as much as a 256-fold size, so shrinking may grow a case to be rid of one. The small differences
// between weights only make equal cases unequal, so that one fault always shrinks to one case.
namespace kerncheck {
namespace {

constexpr double feature_cost = 8;

double size_cost(int64_t size, double weight) {
  return size == 0 ? 2 * feature_cost : weight * std::log2(static_cast<double>(size));
}

double amount_cost(int64_t amount, double weight = 1) {
  return amount == 0 ? 0 : feature_cost + weight + size_cost(std::abs(amount), 1);
}

double scalar_cost(Scalar value, double neutral) {
  if (value == neutral) return 0;
  if (value == neutral + 1) return feature_cost;
  return feature_cost + (value.imag() != 0 ? 3 : 1) + (value.real() != std::floor(value.real()) ? 1 : 0) +
         (value == Scalar(0, 1) || value == 2.0 ? 0 : 0.5);
}

double conv_cost(const Case& problem) {
  const Conv& conv = problem.conv();
  double cost = size_cost(conv.x_shape[0], 1.3) + size_cost(conv.x_shape[1], 1) +
                size_cost(filter_count(problem), 1.1) + amount_cost(conv.groups - 1);
  for (size_t i = 0; i < conv.axes.size(); ++i) {
    const ConvAxis& axis = conv.axes[i];
    cost += size_cost(conv.x_shape[2 + i], 1.2) + size_cost(conv.w_shape[2 + i], 1.4) + amount_cost(axis.stride - 1) +
            amount_cost(axis.dilation - 1) + amount_cost(axis.output_padding) +
            amount_cost(axis.low, axis.low < 0 ? 3.5 : 1.5) + amount_cost(axis.high, axis.high < 0 ? 3 : 1);
  }
  const int features = (conv.padding_rule ? 1 : 0) + (conv.mode == Mode::convolution ? 1 : 0) +
                       (conv.layout == Layout::channels_last ? 1 : 0) + (conv.bias ? 1 : 0);
  return cost + feature_cost * features + amount_cost(static_cast<int64_t>(conv.activation)) +
         scalar_cost(conv.alpha, 1) + scalar_cost(conv.beta, 0);
}

double fft_cost(const Case& problem) {
  const Fft& fft = problem.fft();
  double cost = amount_cost(static_cast<int64_t>(fft.norm)) + static_cast<double>(fft.counted_from_end.count());
  for (const int64_t size : fft.shape) cost += size_cost(size, 1);
  cost += -0.1 * size_cost(transform_size(fft), 1) +
          (fft.axes.empty() ? 2 * feature_cost : 2 * static_cast<double>(fft.axes.size()));
  const int features = (fft.forward == (problem.op == Op::fft_c2r) ? 1 : 0) + (fft.in_place ? 1 : 0) +
                       (values_of(Attribute::last_axes, problem)[0] == 0 ? 1 : 0);
  return cost + feature_cost * features + (std::ranges::is_sorted(fft.axes) ? 0 : 2);
}

double storage_cost(const Case& problem, Role role) {
  // In the order of DType.
  constexpr std::array dtype_costs{4, 5, 0, 1, 9, 2, 3, 6, 7, 8};
  const Storage& storage = problem.storage[role];
  const double cost =
      (role == Role::bias ? 0 : dtype_costs[static_cast<size_t>(storage.dtype)]) + amount_cost(storage.offset);
  if (storage.strides.empty()) return cost;
  const Dims shape = shape_of(problem, role);
  const StridePattern pattern = StridePattern::of(shape, storage.strides);
  double oddness = feature_cost + (std::ranges::is_sorted(pattern.order) ? 0 : 0.1);
  for (const int64_t gap : pattern.gaps) oddness += gap == StridePattern::broadcast ? 1.5 : size_cost(gap + 1, 0.5);
  return cost + oddness;
}

}  // namespace

double complexity(const Case& problem) {
  double cost =
      (feature_cost + 2) * static_cast<double>(rank_of(problem)) + (common_dtype(problem) ? 0 : 3 * feature_cost);
  for (const Role role : roles_of(problem)) cost += storage_cost(problem, role);
  return cost + (is_conv(problem.op) ? conv_cost(problem) : fft_cost(problem));
}

}  // namespace kerncheck
