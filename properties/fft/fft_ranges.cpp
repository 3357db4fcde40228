#include "properties/fft/fft_ranges.hpp"

#include <algorithm>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

/// The inputs of each stage may be rounded, and not only those of the first.
DType stage_type(const Passage& passage) { return shorter_ranged(passage.arithmetic, passage.factors); }

double length_of(const Case& problem) { return std::max(1.0, static_cast<double>(transform_size(problem.fft()))); }

double normalisation(const Case& problem) {
  const double n = length_of(problem);
  return std::array{1.0, 1 / std::sqrt(n), 1 / n}[static_cast<size_t>(problem.fft().norm)];
}

/// A kernel that normalises first may lose the smallest number from both parts of each of its inputs.
double underflow_growth(const Case& problem) { return 4 * length_of(problem); }

/// No stage can overflow. An output of less range is filled to the brim, but for a projection every element must fit.
int largest_input(const Case& problem, DType stages, bool for_projection) {
  const double n = length_of(problem);
  // Seven standard deviations of a signed sum, and the drift of a large case's pool of values; or the worst case.
  const bool is_repeated = is_broadcast(shape_of(problem, Role::x), strides_of(problem, Role::x));
  const double peak = is_repeated ? 1.5 * n : std::min(1.5 * n, 6 * std::sqrt(n) + n / 64);
  // Bluestein's inner transforms may grow by up to 4n on top of n. The rest is for the sums of a projection.
  constexpr int spare_binades = 8;
  return std::min(
      {top_exponent(dtype_of(problem, Role::x)), top_exponent(stages) - 2 * bits_for(n) - spare_binades,
       top_exponent(dtype_of(problem, Role::y)) - bits_for(peak * normalisation(problem)) + (for_projection ? 0 : 1)});
}

/// From an input to a typical output.
int gain(const Case& problem) { return std::ilogb(rms_gain(problem)); }

/// A projection grants nothing for underflow, which must therefore stay below the last place.
int smallest_input(const Case& problem, DType stages, bool for_projection) {
  const DType output = dtype_of(problem, Role::y);
  const int above_stages = for_projection ? precision_bits(stages) : binades_above_underflow;
  const int above_output = for_projection ? precision_bits(output) : binades_above_flushing;
  return std::max(
      {bottom_exponent(dtype_of(problem, Role::x)) + scaled_binades,
       bottom_exponent(stages) + bits_for(underflow_growth(problem)) + above_stages - std::min(0, gain(problem)),
       bottom_exponent(output) + above_output - gain(problem)});
}

}  // namespace

double rms_gain(const Case& problem) { return std::sqrt(length_of(problem)) * normalisation(problem); }

bool can_scale_fft(const Case& problem, const Passage& passage) {
  return has_only_floats(problem) && stage_type(passage) != DType::f16;
}

Distribution scaled_fft_input(const Case& problem, const ProbeOrder& order, bool for_projection) {
  const DType input = dtype_of(problem, Role::x);
  const DType stages = stage_type(order.passage);
  const int largest = largest_input(problem, stages, for_projection);
  if (order.probe == Probe::subnormal && !for_projection) {
    // In turn: the inputs, and the outputs.
    const int for_inputs = bottom_exponent(shorter_ranged(input, stages));
    const int for_outputs = bottom_exponent(shorter_ranged(dtype_of(problem, Role::y), stages)) - gain(problem);
    return down_to_zero(order.seed / 2 % 2 == 0 ? for_inputs : for_outputs);
  }
  if (order.probe == Probe::large) return scaled_to(input, std::min(largest, exponent_towards(largest, order.seed)));
  const int smallest = smallest_input(problem, stages, for_projection);
  return scaled_to(input, std::min(largest, std::max(smallest, exponent_towards(smallest, order.seed))));
}

double fft_underflow(const Judge& judge, const Algorithm& algorithm) {
  const Case& problem = judge.problem();
  const Passage passage = passage_of(algorithm, problem);
  const bool keeps = algorithm.keeps_subnormals;
  double error = 0;
  if (is_range_probe(judge.probe())) error += underflow_error(stage_type(passage), keeps) * underflow_growth(problem);
  if (judge.probe() == Probe::subnormal || judge.probe() == Probe::given) {
    const double lost =
        subnormal_input_error(judge.inputs()[Role::x], dtype_of(problem, Role::x), passage.factors, keeps);
    error += lost * length_of(problem) * normalisation(problem);
  }
  return error;
}

}  // namespace kerncheck
