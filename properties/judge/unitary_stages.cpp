// The error model of an FFT: log2(n) stages, each unitary up to scale.

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"

namespace kerncheck {
namespace {

bool may_have_equal_inputs(const Judge& judge) {
  const Fft& fft = judge.problem().fft();
  const Dims strides = strides_of(judge.problem(), Role::x);
  return judge.probe() == Probe::given ||
         std::ranges::any_of(fft.axes, [&](int64_t axis) { return strides[axis] == 0 && fft.shape[axis] > 1; });
}

}  // namespace

Allowances fft_allowances(const Judge& judge, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  Allowances allowances = allowances_in_arithmetic(algorithm, problem);
  const auto n = static_cast<double>(transform_size(problem.fft()));
  const double stages = std::max(1.0, std::log2(n));
  const double u = std::max(allowances.roundoff, input_roundoff(algorithm));
  allowances.of_rms =
      u * (algorithm.truncates ? stages : std::sqrt(stages)) * (may_have_equal_inputs(judge) ? std::sqrt(n) : 1);

  const Dims shape = shape_of(problem, Role::y);
  Dims batch_shape = shape;
  for (const int64_t axis : problem.fft().axes) batch_shape[axis] = 1;
  Dims to_transform = packed_strides(batch_shape);
  for (const int64_t axis : problem.fft().axes) to_transform[axis] = 0;
  // By transform; infinite if it has a NaN or infinity.
  std::vector<double> largest(element_count(batch_shape));
  for_each_offset(shape, to_transform, [&](int64_t i, int64_t transform) {
    const double size = modulus(Scalar(judge.exact()[i]));
    largest[transform] = std::max(largest[transform], std::isnan(size) ? HUGE_VAL : size);
  });
  allowances.of_element.resize(judge.exact().size());
  for_each_offset(shape, to_transform, [&](int64_t i, int64_t transform) {
    const double size = largest[transform];
    allowances.of_element[i] = {allowances.of_rms * size + allowances.least, gross_share * size, std::isinf(size)};
  });
  return allowances;
}

}  // namespace kerncheck
