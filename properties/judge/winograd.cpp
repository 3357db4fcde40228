#include "properties/judge/winograd.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace kerncheck {
namespace {

/// A tile of n interpolates at the first n - 1 points of a row, and at infinity. Libraries do not say which they take.
/// Whole numbers and their reciprocals are worst at a tile's ends, and points near 1 in its middle.
constexpr std::array<std::array<double, largest_winograd_tile - 1>, 2> usual_points{{
    {0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 1. / 3, -1. / 3, 4},
    {0, 1, -1, 2, -2, 0.5, -0.5, 0.75, -0.75, 4. / 3, -4. / 3, 0.25},
}};

/// Of the coefficients of the product of x - p, over all points but the one at `skipped`.
double squared_norm_of_polynomial(std::span<const double> points, size_t skipped) {
  std::vector<double> coefficients{1};
  for (size_t j = 0; j < points.size(); ++j) {
    if (j == skipped) continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t k = 0; k + 1 < coefficients.size(); ++k) coefficients[k] -= points[j] * coefficients[k + 1];
  }
  double squares = 0;
  for (const double coefficient : coefficients) squares += coefficient * coefficient;
  return squares;
}

/// Output i is the sum over points j of A[j][i] (G[j] . taps) (B[j] . inputs). A[j] and G[j] hold the powers of the
/// point, and B[j] the coefficients of its Lagrange polynomial. Independent errors in the terms add up in squares.
double variance_of_output(std::span<const double> points, int64_t output, int64_t taps) {
  double variance = 0;
  for (size_t j = 0; j < points.size(); ++j) {
    double filter_row = 0;
    for (int64_t k = 0; k < taps; ++k) filter_row += std::pow(points[j], 2 * k);
    double divisor = 1;
    for (const double other : points) divisor *= other == points[j] ? 1 : points[j] - other;
    const double input_row = squared_norm_of_polynomial(points, j) / (divisor * divisor);
    variance += std::pow(points[j], 2 * output) * filter_row * input_row;
  }
  // The point at infinity reaches only the last output.
  if (output + taps - 1 == std::ssize(points)) variance += squared_norm_of_polynomial(points, points.size());
  return variance / static_cast<double>(taps);
}

}  // namespace

std::vector<double> winograd_amplification(int64_t outputs, int64_t taps) {
  std::vector<double> amplification(outputs);
  for (const auto& row : usual_points) {
    for (int64_t i = 0; i < outputs; ++i) {
      const double factor = std::sqrt(variance_of_output(std::span(row).first(outputs + taps - 2), i, taps));
      // A kernel may run through its tile in either direction.
      for (const int64_t place : {i, outputs - 1 - i}) amplification[place] = std::max(amplification[place], factor);
    }
  }
  return amplification;
}

std::vector<double> winograd_amplification(const Winograd& winograd, const Dims& shape, const Dims& phase) {
  std::vector<double> elements(element_count(shape), 1);
  const Dims strides = packed_strides(shape);
  for (size_t a = 0; a < winograd.taps.size(); ++a) {
    const std::vector<double> places = winograd_amplification(winograd.outputs[a], winograd.taps[a]);
    const double worst = std::ranges::max(places);
    const size_t axis = shape.size() - winograd.taps.size() + a;
    for (size_t i = 0; i < elements.size(); ++i)
      elements[i] *= phase.empty() ? worst : places[(i / strides[axis] % shape[axis] + phase[a]) % places.size()];
  }
  return elements;
}

}  // namespace kerncheck
