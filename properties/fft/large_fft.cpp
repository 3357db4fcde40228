#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ops/geometry.hpp"
#include "properties/fft/fft_ranges.hpp"
#include "properties/fft/long_lines.hpp"
#include "properties/fft/strategy.hpp"
#include "properties/judge/allowance.hpp"
#include "properties/large/contraction.hpp"
#include "properties/large/device_arena.hpp"
#include "properties/large/large_run.hpp"
#include "reference/fast_dft.hpp"
#include "reference/fft.hpp"

// An FFT is linear too: a random signed sum of its outputs must be the transform of such a sum of its inputs.
namespace kerncheck {
namespace {

/// An axis shorter than this is not worth summing over.
constexpr int64_t shortest_summed_axis = 4;

/// The longest batch axis; or if there is none worth it, the longest transformed one that is not halved.
std::optional<size_t> summed_axis(const Case& problem) {
  const Fft& fft = problem.fft();
  Dims axes = all_axes(fft.shape.size());
  erase_if(axes, [&](int64_t axis) {
    return fft.shape[axis] < shortest_summed_axis || (problem.op != Op::fft_c2c && axis == fft.axes.back()) ||
           fft.shape[axis] == element_count(fft.shape);
  });
  if (axes.empty()) return std::nullopt;
  return std::ranges::max(
      axes, {}, [&](int64_t axis) { return std::pair(std::ranges::count(fft.axes, axis) == 0, fft.shape[axis]); });
}

/// To sum along the one transformed axis would take a transform of the signs, which is dearer than those of a few
/// lines.
bool is_checked_by_line(const Case& problem) {
  const std::optional<size_t> axis = summed_axis(problem);
  return !axis || (is_long_line(problem) && std::ranges::count(problem.fft().axes, *axis) != 0);
}

/// Whether c2r can be checked on an input that is not Hermitian. A sum along a transformed axis needs the symmetry. In
/// a short transform, the parts that are ignored would bring more error into a sum than its transform shows.
bool can_leave_untied(const Case& problem) {
  constexpr int64_t shortest_untied = 64;
  const Fft& fft = problem.fft();
  return is_checked_by_line(problem) || (std::ranges::count(fft.axes, summed_axis(problem).value()) == 0 &&
                                         fft.shape[fft.axes.back()] >= shortest_untied);
}

/// How many transforms go into one sum. The errors of all of them hide that of one by the root of their number.
struct SumLengths {
  int64_t of_16_bits;
  int64_t usual;
  /// A 64-bit sum is made of blocks, as a long one in double has more error than the transform that it is to judge.
  int64_t block_of_64_bits;
};

constexpr SumLengths lengths_on_host{16, 256, 16};
/// Each sum crosses the bus, so these are longer. That only makes the device doubt more, and the host then decides:
/// the blocks add about 1 to a score, and a 16-bit sum is held to the error that the host would allow a short one.
constexpr SumLengths lengths_on_device{256, 256, 128};

/// On the host, or on a device.
struct Contract {
  std::function<Values(const TensorView&, const std::vector<AxisWeights>&)> sums;
  SumLengths lengths;
};

Values sum_along(const Contract& contracted, const Case& problem, const TensorView& tensor, size_t axis, int64_t first,
                 const AxisWeights& weights) {
  const int64_t block =
      real_type(dtype_of(problem, Role::y)) == DType::f64 ? contracted.lengths.block_of_64_bits : std::ssize(weights);
  std::vector<AxisWeights> by_axis(axis + 1);
  std::vector<WideScalar> sums;
  for (int64_t start = 0; start < std::ssize(weights); start += block) {
    const int64_t count = std::min(block, std::ssize(weights) - start);
    by_axis[axis].assign(weights.begin() + start, weights.begin() + start + count);
    Values part = contracted.sums(tensor.slice(axis, first + start, count), by_axis);
    if (count == std::ssize(weights)) return part;
    sums.resize(part.size());
    for (size_t i = 0; i < part.size(); ++i) sums[i] += part[i];
  }
  return {sums.begin(), sums.end()};
}

/// The sum of signs[k] * y[k] along a transformed axis is the sum of dft(signs)[j] * x[j], transformed along the rest.
reference::WideValues transform_with_axis_summed(const Contract& contracted, const Case& problem, const Case& reduced,
                                                 const TensorView& x, size_t axis, const AxisWeights& signs) {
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
  Values real = sum_along(contracted, problem, x, axis, 0, parts[0]);
  const Values imag = sum_along(contracted, problem, x, axis, 0, parts[1]);
  // The reference's r2c takes a complex input as it comes.
  for (size_t i = 0; i < real.size(); ++i) real[i] += Scalar(-imag[i].imag(), imag[i].real());
  return reference::fft(reduced, real);
}

/// A stretch of the summed axis, and the sum of the transforms over it.
struct Stretch {
  int64_t first = 0;
  AxisWeights signs;
  Values expected;
  /// The factor on its score.
  double strictness = 1;
  /// What its sums would be in the rms over all signs, or a little less. Their errors follow that, and not the sums.
  double typical_sum = 0;
};

/// The score of the worst element, if its transform had one as large as `largest`.
double score_beside(double largest, const Judge& judge, const Values& got, const Algorithm& algorithm) {
  const Allowances allowances = fft_errors.allowances(judge, algorithm, {});
  double worst = 0;
  for (size_t i = 0; i < got.size(); ++i)
    worst = std::max(worst, is_finite(got[i]) ? modulus(got[i] - judge.exact().rounded(i)) : HUGE_VAL);
  return worst / (allowances.of_rms * largest + allowances.least);
}

/// `reduced` is the case that each stretch is summed into.
LargeJudgement judge_stretches(const Contract& contracted, const Case& problem, const Case& reduced,
                               const std::vector<Stretch>& stretches, const TensorView& y, Algorithm algorithm) {
  const size_t axis = summed_axis(problem).value();
  // Each output's own rounding is in the sum too, and cannot be granted apart.
  const DType output = real_type(y.dtype);
  if (precision_bits(output) < precision_bits(accumulator_of(algorithm, problem))) algorithm.accumulator = output;
  const Dims x_strides = strides_of(problem, Role::x);
  const auto n = static_cast<double>(transform_size(problem.fft()));
  double widening = std::sqrt(std::max(1.0, std::log2(n)) /
                              std::max(1.0, std::log2(static_cast<double>(transform_size(reduced.fft())))));
  // Equal inputs round alike, and their signed sum may cancel to nothing while the errors stay.
  const bool is_repeated = is_broadcast(shape_of(problem, Role::x), x_strides);
  // In double, the sums have errors of their own.
  if (output == DType::f64) widening *= 2;

  // The few sums of a short transform may all cancel by chance, while their errors stay.
  constexpr int64_t shortest_steady_transform = 64;
  double largest = 0;
  for (size_t i = 0; transform_size(reduced.fft()) < shortest_steady_transform && i < stretches.size(); ++i)
    largest = std::max(
        {largest, stretches[i].typical_sum, modulus(std::ranges::max(stretches[i].expected, {}, squared_size))});

  LargeJudgement judgement;
  for (const Stretch& stretch : stretches) {
    const Values got = sum_along(contracted, problem, y, axis, stretch.first, stretch.signs);
    const Judge judge(reduced, {}, is_repeated ? Probe::given : Probe::rounding, stretch.expected);
    Judgement verdict = judge.judge(got, algorithm);
    if (largest > 0)
      verdict.errors.score = std::min(verdict.errors.score, score_beside(largest, judge, got, algorithm));
    verdict.errors.score *= stretch.strictness / widening;
    keep_worst(judgement.errors, verdict.errors);
    if (judgement.errors.score <= score_limit) continue;
    std::vector<std::string> place;
    for (const int64_t index : coordinates_of(verdict.worst, shape_of(reduced, Role::y)))
      place.push_back(std::to_string(index));
    place[axis] = fmt::format("{}:{}", stretch.first, stretch.first + std::ssize(stretch.signs));
    judgement.kind = verdict.is_gross ? FindingKind::wrong_result : FindingKind::precision;
    judgement.message = fmt::format("a random signed sum of y[{}] is off (score {:.3g}, limit {})",
                                    fmt::join(place, ","), judgement.errors.score, score_limit);
    break;
  }
  return judgement;
}

std::function<LargeJudgement()> prepare_summed_check(const Contract& contracted, const SeededData& memory,
                                                     const Case& problem, const DataPlan& plan, const ProbeOrder& order,
                                                     const Algorithm& algorithm) {
  const TensorView& x = memory.tensor(Role::x);
  const size_t axis = summed_axis(problem).value();
  Case reduced = problem;
  const Fft& fft = problem.fft();
  const bool is_transformed = std::ranges::count(fft.axes, axis) != 0;
  reduced.fft().shape[axis] = 1;
  reduced.fft().in_place = false;
  for (Storage& storage : reduced.storage.items) storage = {storage.dtype};
  const bool is_narrow = size_of(real_type(dtype_of(problem, Role::y))) <= 2;
  const auto most_summed = is_narrow ? &SumLengths::of_16_bits : &SumLengths::usual;
  const int64_t length = fft.shape[axis];
  const int64_t count = is_transformed ? length : contracted.lengths.*most_summed;
  // No distribution of an FFT's inputs has an rms below half of its largest value.
  const double typical_output = plan.distributions[Role::x].most / 2 * rms_gain(problem);
  std::vector<Stretch> stretches;
  for (int64_t first = 0; first < length; first += count) {
    const AxisWeights signs = random_weights(std::min(count, length - first), 1, order.seed + first);
    const reference::WideValues expected =
        is_transformed ? transform_with_axis_summed(contracted, problem, reduced, x, axis, signs)
                       : reference::fft(reduced, sum_along(contracted, problem, x, axis, first, signs));
    const double host_sums = static_cast<double>(signs.size()) / static_cast<double>(lengths_on_host.*most_summed);
    const double strictness = is_transformed ? 1 : std::sqrt(std::max(1.0, host_sums));
    stretches.push_back({first, signs, expected.as<double>(), strictness, typical_output * std::sqrt(signs.size())});
  }
  return std::bind_front(judge_stretches, contracted, problem, reduced, std::move(stretches), memory.tensor(Role::y),
                         algorithm);
}

struct FftProjecting : ProjectStrategy {
  Ties ties(const Case& problem, const DataPlan& /*plan*/, const ProbeOrder& order) const override {
    Ties tied;
    if (problem.op != Op::fft_c2r || (!order.hermitian && can_leave_untied(problem))) return tied;
    for_each_mirror_pair(problem, strides_of(problem, Role::x), [&](int64_t offset, int64_t mirror) {
      tied.mirrors.push_back({offset, mirror});
    });
    return tied;
  }

  std::function<LargeJudgement()> prepare_check(const SeededData& memory, const Case& problem, const DataPlan& plan,
                                                const ProbeOrder& order, const Algorithm& algorithm) const override {
    if (is_checked_by_line(problem))
      return prepare_line_check(problem, memory.tensor(Role::x), memory.tensor(Role::y), algorithm);
    const auto on_host = [](const TensorView& tensor, const auto& weights) { return contract(tensor, weights).values; };
    return prepare_summed_check({on_host, lengths_on_host}, memory, problem, plan, order, algorithm);
  }

  bool can_check_on_device(const Case& problem) const override { return !is_checked_by_line(problem); }

  DeviceCheck prepare_device_check(const DeviceArena& memory, const Case& problem, const DataPlan& plan,
                                   const ProbeOrder& order, const Algorithm& algorithm) const override {
    const Contract on_device{std::bind_front(&DeviceArena::contracted, &memory), lengths_on_device};
    return [check = prepare_summed_check(on_device, memory, problem, plan, order, algorithm)] {
      return as_acquittal(check());
    };
  }

  double working_bytes(const Case& problem) const override {
    return is_checked_by_line(problem) ? line_check_bytes(problem) : 4 * elements_in(problem, Role::y);
  }

  double estimated_seconds(const Case& problem) const override {
    const auto points = static_cast<double>(transform_size(problem.fft()));
    const double elements = static_cast<double>(element_count(problem.fft().shape));
    const bool is_wide = real_type(dtype_of(problem, Role::y)) == DType::f64;
    // The reference takes any length but a power of two by three transforms of at least twice that.
    const double each = (std::has_single_bit(static_cast<uint64_t>(points)) ? 80 : 350) * (is_wide ? 3 : 1);
    double transformed = elements;
    if (!is_checked_by_line(problem)) {
      const size_t axis = summed_axis(problem).value();
      const auto length = static_cast<double>(problem.fft().shape[axis]);
      transformed = std::ranges::count(problem.fft().axes, axis) != 0 ? 2 * elements / length + 4 * length
                                                                      : 2 * elements / std::min(256.0, length);
    }
    return 1e-9 * (1.5e6 + (10 + std::log2(points)) * (is_wide ? 1.5 : 1) * elements + each * transformed);
  }

  bool can_project(const Case& problem) const override { return summed_axis(problem) || is_long_line(problem); }
  bool is_slow_in_full(const Case& problem) const override {
    // A stored finding on a line that fits in memory was judged in full, and must keep its data.
    const int64_t elements = element_count(problem.fft().shape);
    return elements >= 1 << 18 && (elements > 1 << 24 || summed_axis(problem));
  }
  std::optional<Case> exact_variant(const Case& /*problem*/) const override { return std::nullopt; }
};

}  // namespace

const ProjectStrategy& fft_projecting = FftProjecting();

}  // namespace kerncheck
