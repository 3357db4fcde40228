#include "bench/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace kerncheck {
namespace {

constexpr double false_alarm_rate = 0.05;
/// A slowdown counts as detectable if it would be missed this seldom.
constexpr double miss_rate = 0.05;
/// Two builds of one program differ by a fraction of this, through the places of their functions alone.
constexpr double least_difference = 0.01;

double t_beyond(double tail, double degrees) {
  return boost::math::quantile(boost::math::complement(boost::math::students_t(degrees), tail));
}

/// The trimmed mean, with Tukey and McLaughlin's error: one disturbed worker must not hide what the others agree on.
Estimate estimate_from(std::vector<double> values) {
  // With fewer, trimming would cost more degrees of freedom than it could be worth.
  constexpr size_t fewest_to_trim = 8;
  std::ranges::sort(values);
  const size_t trimmed = values.size() < fewest_to_trim ? 0 : values.size() / 5;
  const auto count = static_cast<double>(values.size());
  const auto kept = static_cast<double>(values.size() - 2 * trimmed);
  const auto margin = static_cast<std::ptrdiff_t>(trimmed);
  Estimate estimate{.value = std::accumulate(values.begin() + margin, values.end() - margin, 0.0) / kept,
                    .degrees = kept - 1};
  if (estimate.degrees == 0) return estimate;

  const double lowest = values[trimmed];
  const double highest = values[values.size() - 1 - trimmed];
  for (double& value : values) value = std::clamp(value, lowest, highest);
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  estimate.standard_error = std::sqrt(squares / (kept * (kept - 1)));
  estimate.noise = estimate.standard_error * std::sqrt(count);
  return estimate;
}

/// Whatever else the machine does only ever adds time, so the quick samples say most about the kernel.
double log_of_quick_time(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::log(samples[(samples.size() - 1) / 4]);
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

double median_of(const Samples& samples) {
  std::vector<double> all;
  for (const std::vector<double>& of_worker : samples) all.insert(all.end(), of_worker.begin(), of_worker.end());
  return median_of(std::move(all));
}

Estimate estimate_time(const Samples& samples) {
  std::vector<double> logs;
  for (const std::vector<double>& of_worker : samples) logs.push_back(std::log(median_of(of_worker)));
  return estimate_from(std::move(logs));
}

Estimate estimate_quick_time(const Samples& samples) {
  std::vector<double> logs(samples.size());
  std::ranges::transform(samples, logs.begin(), log_of_quick_time);
  return estimate_from(std::move(logs));
}

Estimate estimate_ratio(const Samples& fresh, const Samples& old) {
  std::vector<double> logs;
  for (size_t worker = 0; worker < std::min(fresh.size(), old.size()); ++worker) {
    // Two samples that were taken one after the other most likely met the machine in the same state.
    std::vector<double> of_turns(std::min(fresh[worker].size(), old[worker].size()));
    for (size_t turn = 0; turn < of_turns.size(); ++turn)
      of_turns[turn] = std::log(fresh[worker][turn] / old[worker][turn]);
    logs.push_back(median_of(std::move(of_turns)));
  }
  Estimate estimate = estimate_from(std::move(logs));
  // Each ratio has the noise of two workers.
  estimate.noise /= std::sqrt(2.0);
  return estimate;
}

Estimate with_drift_between_runs(Estimate time) {
  time.standard_error = std::hypot(time.standard_error, time.noise / 2);
  return time;
}

Estimate estimate_change(const Estimate& fresh, const Estimate& old) {
  Estimate change{.value = fresh.value - old.value, .noise = std::hypot(fresh.noise, old.noise) / std::sqrt(2.0)};
  if (fresh.degrees == 0 || old.degrees == 0) return change;
  const auto variance = [](const Estimate& one) { return one.standard_error * one.standard_error; };
  const double total = variance(fresh) + variance(old);
  change.standard_error = std::sqrt(total);
  // Welch's.
  const double shares = std::pow(variance(fresh), 2) / fresh.degrees + std::pow(variance(old), 2) / old.degrees;
  change.degrees = shares > 0 ? total * total / shares : fresh.degrees + old.degrees;
  return change;
}

double half_width(const Estimate& estimate, int64_t intervals) {
  if (estimate.degrees == 0) return HUGE_VAL;
  return estimate.standard_error * t_beyond(false_alarm_rate / 2 / static_cast<double>(intervals), estimate.degrees);
}

SpeedRatio judge_ratio(const Estimate& ratio, int64_t comparisons, double threshold) {
  SpeedRatio judged{.estimate = std::exp(ratio.value)};
  const double reach = half_width(ratio, comparisons);
  // Beyond a factor of a hundred either way, an interval says no more than none does.
  if (reach > std::max(std::log(100.0), std::abs(ratio.value))) return judged;
  judged.interval = {std::exp(ratio.value - reach), std::exp(ratio.value + reach)};
  judged.detectable = std::expm1(reach + ratio.standard_error * t_beyond(miss_rate, ratio.degrees));
  judged.noise = std::expm1(ratio.noise);
  const bool differs = std::abs(ratio.value) > std::max(reach, std::log1p(std::min(least_difference, threshold)));
  judged.is_regression = differs && judged.estimate > 1 + threshold;
  const bool is_ruled_out = judged.interval->high <= 1 + std::max(least_difference, threshold);
  if (!judged.is_regression && !is_ruled_out) return judged;
  judged.verdict = !differs ? SpeedVerdict::same : ratio.value > 0 ? SpeedVerdict::slower : SpeedVerdict::faster;
  return judged;
}

}  // namespace kerncheck
