#include "bench/timed_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "bench/sample.hpp"
#include "bench/statistics.hpp"
#include "ops/family.hpp"
#include "properties/diagnose/same_fault.hpp"
#include "properties/diagnose/stale_weights.hpp"
#include "properties/large/large_run.hpp"

namespace kerncheck {
namespace {

/// Long against the clock and a request, and short against a time slice, so that many samples go undisturbed.
constexpr double sample_seconds = 1e-3;
/// Between these, warming up goes on while calls still get quicker by this share, as they do until an allocator
/// settles.
constexpr double least_warm_up_seconds = 0.01;
constexpr double most_warm_up_seconds = 0.25;
constexpr double warm_up_gain = 0.05;
/// A call that is longer spends too little of its time on refilling the caches for that to matter.
constexpr double longest_call_to_rewarm = 0.01;
/// How many times as quick a call must be on inputs that repeat to have skipped its work, and to have saved some. It
/// must be so in every one of the trials, so that no stall can bring this about.
constexpr double result_cache_gain = 3;
constexpr double least_cache_gain = 1.05;
constexpr int result_cache_trials = 10;
/// No clock tells less than this from nothing, and the statistics take logarithms.
constexpr double least_seconds = 1e-9;
/// The pause after a throttled sample, which is nvbench's first.
constexpr std::chrono::milliseconds throttle_recovery(50);
/// The time with the cache in its other state gates nothing, so it gets few samples.
constexpr size_t samples_for_one_with_other_cache = 4;

std::vector<double> seconds_of(const std::vector<TimedSample>& samples) {
  std::vector<double> seconds(samples.size());
  std::ranges::transform(samples, seconds.begin(), &TimedSample::seconds);
  return seconds;
}

std::optional<std::string> too_constant_to_time(const Case& problem, const Roles& constants) {
  const auto is_constant = [&](Role role) { return std::ranges::count(constants, role) != 0; };
  if (!std::ranges::all_of(row_of(problem.op).inputs, is_constant)) return std::nullopt;
  return "all that it computes from is declared constant, so prepare could do the work that is to be timed";
}

}  // namespace

std::optional<std::string> too_large_to_time(const Case& problem, double most_memory) {
  const double bytes = memory_to_judge(problem, is_large(problem)) + InputFrames::bytes_for(problem);
  if (bytes <= most_memory) return std::nullopt;
  return fmt::format("skipped as too large: it takes about {:.3g} GB, and --max-memory leaves it {:.3g} GB",
                     bytes / 1e9, most_memory / 1e9);
}

TimedPlan::TimedPlan(Backend& worker, double most_memory, CacheState cache, TimingResult& result, DeviceLog& device_log)
    : worker_(worker),
      trial_runner_(worker, {}),
      most_memory_(most_memory),
      cache_(cache),
      result_(result),
      device_log_(device_log) {}

void TimedPlan::open(const std::string& algorithm, TimedData& data) {
  const Case& problem = result_.problem;
  result_.data_seed = data.seed;
  if (!went_well(Outcome{.refusal = too_large_to_time(problem, most_memory_)})) return;
  const auto start = std::chrono::steady_clock::now();
  const Reply offer = worker_.supports(problem, algorithm);
  if (!went_well(offer)) return;
  algorithm_ = offer.algorithms.front();
  const bool is_first = result_.iterations == 0;
  if (is_first) result_.algorithm = algorithm_.name;
  const double seconds_to_offer = seconds_since(start);
  Plan& plan = trial_runner_.plan();
  const auto record_plan = [&] {
    result_.plan_seconds = seconds_to_offer + plan.time_to_prepare().count();
    result_.route = plan.prepared().route;
    result_.workspace_bytes = plan.prepared().workspace_bytes;
  };
  if (!went_well(plan.open(problem, algorithm_.name))) return;
  if (!went_well(Outcome{.refusal = too_constant_to_time(problem, plan.constants())})) return;
  if (is_first) {
    record_plan();
    verify(data.seed);
    if (!is_sound()) return;
  }
  calls_.emplace(trial_runner_, problem, algorithm_, cache_, data);
  if (!calls_went_well("in the plan for the timed calls")) return;
  // Only now is there a plan that has packed the timed calls' constants.
  if (is_first && !plan.constants().empty()) record_plan();
  warm_up();
  worker_.pause();
}

void TimedPlan::verify(uint32_t data_seed) {
  int calls = 0;
  const auto run = [&] {
    const auto start = std::chrono::steady_clock::now();
    Reply reply = worker_.run();
    if (calls++ == 0) result_.first_call_seconds = reply.seconds.value_or(seconds_since(start));
    result_.copy_seconds = reply.copy_seconds;
    return reply;
  };
  const Outcome outcome =
      trial_runner_.examine_plan({.problem = result_.problem, .data_seed = data_seed}, algorithm_, run);
  result_.check = outcome.check;
  result_.errors = outcome.errors.value_or(ErrorMeasures{});
  const bool may_be_stale = outcome.failure && is_about_values(outcome.failure->kind);
  const Trial trial{.problem = result_.problem, .data_seed = data_seed, .algorithm = algorithm_.name};
  const std::string stale = may_be_stale ? stale_weights_text(trial_runner_, {&trial, 1}) : "";
  if (!went_well(outcome) && !stale.empty()) result_.message += "; " + stale;
}

void TimedPlan::warm_up() {
  const auto start = std::chrono::steady_clock::now();
  double quickest = HUGE_VAL;
  for (size_t calls = 1; is_sound(); ++calls) {
    const double seconds = time_calls(1, 0);
    const bool is_gaining = seconds < (1 - warm_up_gain) * quickest;
    quickest = std::min(quickest, seconds);
    // Each frame needs an output to expect before a sample calls on it twice.
    if (calls < InputFrames::alternating && (quickest < sample_seconds || result_.iterations > 1)) continue;
    if (seconds_since(start) >= (is_gaining ? most_warm_up_seconds : least_warm_up_seconds)) break;
  }
  const int64_t most = cache_ == CacheState::cold ? 1 : calls_->frames().most_calls_in_sample();
  // By the quickest call of any round, as the first may have met a busy machine.
  result_.iterations =
      std::clamp(std::max(result_.iterations, static_cast<int64_t>(sample_seconds / quickest)), int64_t{1}, most);
}

void TimedPlan::sample() {
  // Other workers have had the processors since the last one.
  const int64_t to_rewarm = cache_ == CacheState::warm && latest_call_seconds_ < longest_call_to_rewarm ? 1 : 0;
  const double seconds = take_sample(result_.iterations, [&](int64_t calls) { return time_calls(calls, to_rewarm); });
  const TimedSample sample{seconds, combined(latest_readings_)};
  if (!latest_readings_.empty() && samples_.size() % samples_for_one_with_other_cache == 0) sample_with_other_cache();
  worker_.pause();
  if (device_log_.can_recover_from(sample, samples_)) std::this_thread::sleep_for(throttle_recovery);
  samples_.push_back(sample);
}

void TimedPlan::sample_with_other_cache() {
  const bool is_warm = cache_ == CacheState::cold;
  calls_->set_device_cache(is_warm ? CacheState::warm : CacheState::cold);
  const double seconds = time_calls(1, is_warm ? 1 : 0);
  calls_->set_device_cache(cache_);
  samples_with_other_cache_.push_back({seconds, combined(latest_readings_)});
}

double TimedPlan::time_calls(int64_t count, int64_t untimed) {
  const TimedCalls timed = calls_->time(untimed + count);
  const std::vector<double>& each = timed.seconds;
  latest_readings_.assign(timed.readings.end() - std::min(count, std::ssize(timed.readings)), timed.readings.end());
  calls_went_well("in a timed call");
  const double seconds = std::max(std::accumulate(each.begin() + untimed, each.end(), 0.0), least_seconds);
  latest_call_seconds_ = seconds / static_cast<double>(count);
  return seconds;
}

void TimedPlan::allow_for_result_cache(uint32_t data_seed) {
  const double sampled = median_of({seconds_of(samples_)});
  std::vector<double> gains;
  bool skips_work = true;
  for (int trial = 0; trial < result_cache_trials; ++trial) {
    const JudgedCalls::NovelCall call = calls_->time_novel_inputs(data_seed + trial, trial == 0);
    // The machine may have become busier since the samples.
    const double usual = std::max(sampled, call.usual_seconds);
    const double gain = gains.emplace_back(call.seconds / usual);
    if (!calls_went_well("in a timed call on new inputs") || gain < least_cache_gain) return;
    // A kernel may fairly keep what it made of one factor, such as a transformed filter.
    skips_work = skips_work && gain >= result_cache_gain &&
                 calls_->time_novel_pair().value_or(call.seconds) >= result_cache_gain * usual;
  }
  const double gain = median_of({gains});
  for (TimedSample& sample : samples_) sample.seconds *= gain;
  for (TimedSample& sample : samples_with_other_cache_) sample.seconds *= gain;
  if (!skips_work) return;
  result_.samples.clear();
  result_.status = TimingStatus::failed;
  result_.kind = cached_result;
  result_.message =
      fmt::format("a call is {:.0f} times as quick when its inputs repeat, so it keeps its results", gain);
}

void TimedPlan::close(uint32_t data_seed) {
  const auto judge = [&] {
    calls_->judge(result_.errors.relative_l2);
    return calls_went_well("in a timed call");
  };
  if (!is_sound() || !judge()) return;
  device_log_.discard_throttled(samples_);
  allow_for_result_cache(data_seed);
  if (is_sound() && judge()) calls_->judge_on_other_constants(data_seed);
  if (calls_went_well("after the timed calls") && went_well(worker_.release())) {
    result_.samples.push_back(seconds_of(samples_));
    device_log_.add(samples_, samples_with_other_cache_);
  }
  result_.has_worker_clock = result_.has_worker_clock && calls_->frames().has_worker_clock();
  result_.failed_after_timing = !is_sound();
  worker_.pause();
}

bool TimedPlan::calls_went_well(std::string_view when) {
  if (is_sound() && !went_well(calls_->outcome())) {
    result_.message += fmt::format(", {}", when);
    result_.failed_after_timing = true;
  }
  return is_sound();
}

bool TimedPlan::went_well(const Reply& reply) {
  Outcome outcome;
  trial_runner_.succeeded(reply, outcome);
  return went_well(outcome);
}

bool TimedPlan::went_well(const Outcome& outcome) {
  if (!outcome.failure && !outcome.refusal) return true;
  result_.samples.clear();
  result_.status = outcome.failure ? TimingStatus::failed : TimingStatus::unsupported;
  result_.message = outcome.failure ? outcome.failure->message : *outcome.refusal;
  if (outcome.failure) result_.kind = name_of(outcome.failure->kind);
  if (outcome.refusal && (calls_ || result_.iterations > 0)) {
    result_.status = TimingStatus::failed;
    result_.kind = name_of(FindingKind::error);
    result_.message = "it refused a case that it had run: " + result_.message;
    result_.failed_after_timing = true;
  }
  worker_.pause();
  return false;
}

}  // namespace kerncheck
