#include <fmt/format.h>

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/large/large_check.hpp"
#include "properties/large/seeded_arena.hpp"
#include "reference/fast_dft.hpp"
#include "reference/fft.hpp"

namespace kerncheck {
namespace {

/// An axis shorter than this is not worth summing over.
constexpr int64_t shortest_summed_axis = 4;

/// The longest batch axis; or if there is none worth it, the longest transformed one that is not halved.
std::optional<size_t> summed_axis(const Case& problem) {
  const Fft& fft = problem.fft();
  Dims axes = all_axes(fft.shape.size());
  std::erase_if(axes, [&](int64_t axis) {
    return fft.shape[axis] < shortest_summed_axis || (problem.op != Op::fft_c2c && axis == fft.axes.back()) ||
           fft.shape[axis] == element_count(fft.shape);
  });
  if (axes.empty()) return std::nullopt;
  return std::ranges::max(
      axes, {}, [&](int64_t axis) { return std::pair(std::ranges::count(fft.axes, axis) == 0, fft.shape[axis]); });
}

Values sum_along(const TensorView& tensor, size_t axis, int64_t first, const AxisWeights& weights) {
  std::vector<AxisWeights> by_axis(axis + 1);
  by_axis[axis] = weights;
  return contract(tensor.slice(axis, first, std::ssize(weights)), by_axis).values;
}

/// The sum of signs[k] * y[k] along a transformed axis is the sum of dft(signs)[j] * x[j], transformed along the rest.
std::vector<WideScalar> transform_with_axis_summed(const Case& problem, const Case& reduced, const TensorView& x,
                                                   size_t axis, const AxisWeights& signs) {
  const Fft& fft = problem.fft();
  std::vector<WideScalar> spectrum(signs.begin(), signs.end());
  const auto n = static_cast<long double>(signs.size());
  reference::FastDft<long double>(std::ssize(signs), fft.forward).transform(spectrum);
  const long double scale = std::array{1.0L, 1 / std::sqrt(n), 1 / n}[static_cast<size_t>(fft.norm)];
  std::array<AxisWeights, 2> parts;
  for (const WideScalar& weight : spectrum) {
    parts[0].push_back(static_cast<double>(weight.real() * scale));
    parts[1].push_back(static_cast<double>(weight.imag() * scale));
  }
  Values real = sum_along(x, axis, 0, parts[0]);
  const Values imag = sum_along(x, axis, 0, parts[1]);
  // The reference's r2c takes a complex input as it comes.
  for (size_t i = 0; i < real.size(); ++i) real[i] += Scalar(-imag[i].imag(), imag[i].real());
  return reference::fft(reduced, real);
}

}  // namespace

bool is_large(const Case& problem) {
  // Below these, judging in full takes a few tenths of a second.
  constexpr double least_large_work = 2e7;
  constexpr double least_large_conv = 1 << 21;
  constexpr double least_large_fft = 1 << 18;
  if (!is_conv(problem.op))
    return element_count(problem.fft().shape) >= least_large_fft && summed_axis(problem) && SeededArena::takes(problem);
  const bool has_large_tensor = std::ranges::max(values_of(Attribute::elements, problem)) >= least_large_conv;
  return (has_large_tensor || operation_count(problem) >= least_large_work) && SeededArena::takes(problem);
}

bool is_quicker_to_project(const Case& problem) {
  // Below this, setting a projection up costs more than it saves.
  constexpr double least_work = 1e6;
  return operation_count(problem) >= least_work && (is_conv(problem.op) || summed_axis(problem)) &&
         SeededArena::takes(problem);
}

FftProjection::FftProjection(const Case& problem, const TensorView& x, uint64_t key)
    : problem_(problem), reduced_(problem), axis_(summed_axis(problem).value()) {
  const Fft& fft = problem.fft();
  const bool is_transformed = std::ranges::count(fft.axes, axis_) != 0;
  reduced_.fft().shape[axis_] = 1;
  reduced_.fft().in_place = false;
  for (Storage& storage : reduced_.storage.items) storage = {storage.dtype};
  // The errors of all the transforms in a sum hide one of them by the root of their number.
  const int64_t most_summed = size_of(real_type(dtype_of(problem, Role::y))) > 2 ? 256 : 16;
  const int64_t length = fft.shape[axis_];
  const int64_t count = is_transformed ? length : most_summed;
  for (int64_t first = 0; first < length; first += count) {
    const AxisWeights signs = random_weights(std::min(count, length - first), 1, key + first);
    const std::vector<WideScalar> expected = is_transformed
                                                 ? transform_with_axis_summed(problem, reduced_, x, axis_, signs)
                                                 : reference::fft(reduced_, sum_along(x, axis_, first, signs));
    stretches_.push_back({first, signs, {expected.begin(), expected.end()}});
  }
}

LargeJudgement FftProjection::judge(const TensorView& y, Algorithm algorithm) const {
  // Each output's own rounding is in the sum too, and cannot be granted apart.
  const DType output = real_type(y.dtype);
  if (precision_bits(output) < precision_bits(accumulator_of(algorithm, problem_))) algorithm.accumulator = output;
  const Dims x_strides = strides_of(problem_, Role::x);
  const auto n = static_cast<double>(transform_size(problem_.fft()));
  double widening = std::sqrt(std::max(1.0, std::log2(n)) /
                              std::max(1.0, std::log2(static_cast<double>(transform_size(reduced_.fft())))));
  // Equal inputs round alike, and their signed sum may cancel to nothing while the errors stay.
  const bool is_repeated = is_broadcast(shape_of(problem_, Role::x), x_strides);
  // In double, the sums have errors of their own.
  if (output == DType::f64) widening *= 2;

  LargeJudgement judgement;
  for (const Stretch& stretch : stretches_) {
    const Values got = sum_along(y, axis_, stretch.first, stretch.signs);
    const Judgement verdict =
        Judge(reduced_, {}, is_repeated ? Probe::given : Probe::rounding, stretch.expected).judge(got, algorithm);
    keep_worst(judgement.errors, {verdict.errors.score / widening, verdict.errors.ulps, verdict.errors.relative_l2});
    if (judgement.errors.score <= score_limit) continue;
    std::vector<std::string> place;
    for (const int64_t index : coordinates_of(verdict.worst, shape_of(reduced_, Role::y)))
      place.push_back(std::to_string(index));
    place[axis_] = fmt::format("{}:{}", stretch.first, stretch.first + std::ssize(stretch.signs));
    judgement.kind = verdict.is_gross ? FindingKind::wrong_result : FindingKind::precision;
    judgement.message = fmt::format("a random signed sum of y[{}] is off (score {:.3g}, limit {})",
                                    fmt::join(place, ","), judgement.errors.score, score_limit);
    break;
  }
  return judgement;
}

}  // namespace kerncheck
