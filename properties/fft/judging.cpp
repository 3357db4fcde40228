// The error model of an FFT: log2(n) stages, each unitary up to scale.

#include <algorithm>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/fft/fft_ranges.hpp"
#include "properties/fft/strategy.hpp"
#include "properties/judge/allowance.hpp"
#include "reference/fft.hpp"

namespace kerncheck {
namespace {

bool may_have_equal_inputs(const Judge& judge) {
  const Fft& fft = judge.problem().fft();
  const Dims strides = strides_of(judge.problem(), Role::x);
  return judge.probe() == Probe::given ||
         std::ranges::any_of(fft.axes, [&](int64_t axis) { return strides[axis] == 0 && fft.shape[axis] > 1; });
}

DataPlan fft_plan(const Case& problem, const ProbeOrder& order) {
  const DType in = dtype_of(problem, Role::x);
  const bool is_small_integers = has_whole_numbers(order.probe);
  Distribution distribution{is_small_integers || is_integer(in), 1, order.probe != Probe::same_sign};
  if (distribution.is_integral) distribution.most = is_small_integers ? 3 : 127;
  const bool may_overflow = order.accumulator == DType::f16 || real_type(dtype_of(problem, Role::y)) == DType::f16;
  // Unnormalised, the first output of same-sign data is the sum of all inputs.
  while (may_overflow && distribution.most * static_cast<double>(transform_size(problem.fft())) > 0x1p14) {
    if (distribution.is_integral && distribution.most < 2) break;
    distribution.most /= 2;
  }
  return {.distributions = {{distribution}}};
}

Allowances fft_allowances(const Judge& judge, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  Allowances allowances = allowances_in_arithmetic(algorithm, problem);
  allowances.least += fft_underflow(judge, algorithm);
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
    const double size = modulus(judge.exact().rounded(i));
    largest[transform] = std::max(largest[transform], std::isnan(size) ? HUGE_VAL : size);
  });
  std::vector<double> sizes(judge.exact().size());
  for_each_offset(shape, to_transform, [&](int64_t i, int64_t transform) { sizes[i] = largest[transform]; });
  allowances.of_element = [sizes = std::move(sizes), of_rms = allowances.of_rms, least = allowances.least](int64_t i) {
    return Allowance{of_rms * sizes[i] + least, gross_share * sizes[i], std::isinf(sizes[i]), std::isinf(sizes[i])};
  };
  allowances.must_keep_nan = algorithm.propagates_nan;
  return allowances;
}

struct UnitaryStages : ErrorModel {
  bool takes_probe(const Case& problem, Probe probe, const Algorithm& algorithm) const override {
    // An FFT is never exact. Small integers only make a small failure easy to read.
    constexpr int64_t most_read = 64;
    switch (probe) {
      case Probe::rounding:
      case Probe::same_sign:
      case Probe::given: break;
      case Probe::exact: return element_count(problem.fft().shape) <= most_read;
      case Probe::non_finite: return can_hold_nan(problem, Role::x);
      case Probe::sparse:
      case Probe::cancelling:
      case Probe::saturated: return false;
      case Probe::large:
      case Probe::tiny:
      case Probe::subnormal: return can_scale_fft(problem, passage_of(algorithm, problem));
    }
    return true;
  }

  /// With no zeros: two real transforms may be done as one complex one, and then an empty one has the other's errors.
  DataPlan data_plan(const Case& problem, const ProbeOrder& order, bool for_projection) const override {
    if (is_range_probe(order.probe) && can_scale_fft(problem, order.passage))
      return {.distributions = {{scaled_fft_input(problem, order, for_projection)}}};
    DataPlan plan = fft_plan(problem, order);
    if (order.takes_any_scale) scale_apart(problem, order.seed, {Role::x, Role::y}, plan);
    return plan;
  }

  void finish_data(const Case& problem, const ProbeOrder& order, const DataPlan& /*plan*/,
                   Operands& inputs) const override {
    Values& x = inputs[Role::x];
    if (problem.op == Op::fft_c2r && order.hermitian) {
      for_each_mirror_pair(problem, packed_strides(shape_of(problem, Role::x)),
                           [&](int64_t i, int64_t mirror) { x[i] = i == mirror ? x[i].real() : std::conj(x[mirror]); });
    }
    // The first element is its own mirror image, so c2r's input stays Hermitian.
    if (order.probe == Probe::non_finite && can_hold_nan(problem, Role::x))
      x[problem.op == Op::fft_c2r ? 0 : (mix_bits(data_key(order)) >> 1U) % x.size()].real(NAN);
  }

  std::vector<Answer> answers(const Case& problem, reference::OperandSets inputs, bool is_known) const override {
    std::vector<Answer> answers(inputs.size());
    for (size_t i = 0; i < inputs.size() && !is_known; ++i)
      answers[i].exact = reference::fft(problem, (*inputs[i])[Role::x]);
    return answers;
  }

  Allowances allowances(const Judge& judge, const Algorithm& algorithm, const Dims& /*tile_phase*/) const override {
    return fft_allowances(judge, algorithm);
  }
};

const UnitaryStages unitary_stages;

}  // namespace

const ErrorModel& fft_errors = unitary_stages;

void for_each_mirror_pair(const Case& problem, const Dims& steps, const std::function<void(int64_t, int64_t)>& visit) {
  const Fft& fft = problem.fft();
  const Dims strides = strides_of(problem, Role::x);
  const int64_t halved = fft.axes.back();
  Dims plane = shape_of(problem, Role::x);
  if (element_count(plane) == 0) return;
  const int64_t planes = std::exchange(plane[halved], 1);
  for (int64_t k = 0; k < planes; ++k) {
    if (k != 0 && 2 * k != fft.shape[halved] && strides[halved] != 0) continue;
    for_each_element(plane, [&](int64_t /*index*/, const Dims& at) {
      const int64_t offset = offset_of(at, steps) + k * steps[halved];
      int64_t mirror = offset;
      for (const int64_t axis : fft.axes) {
        if (strides[axis] != 0) mirror += ((plane[axis] - at[axis]) % plane[axis] - at[axis]) * steps[axis];
      }
      if (mirror <= offset) visit(offset, mirror);
    });
  }
}

}  // namespace kerncheck
