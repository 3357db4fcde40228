#include "bench/timed_plan.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "bench/sample.hpp"
#include "bench/statistics.hpp"
#include "core/parallel.hpp"
#include "ops/geometry.hpp"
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
/// How many times as quick a call must be on inputs that repeat, over this many trials, to have skipped its work.
constexpr double result_cache_gain = 3;
constexpr int result_cache_trials = 15;
/// Twice the L2 cache of the largest GPUs.
constexpr int64_t device_evict_bytes = int64_t{256} << 20U;

/// On all processors, as each has caches of its own.
void evict_host_caches() {
  constexpr int64_t line_bytes = 64;
  static std::vector<uint8_t> scratch(std::clamp<int64_t>(2 * sysconf(_SC_LEVEL3_CACHE_SIZE), 64 << 20, 1 << 30));
  parallel_ranges(std::ssize(scratch) / line_bytes, line_bytes, [](int64_t first, int64_t end) {
    for (int64_t line = first; line < end; ++line) ++scratch[line * line_bytes];
  });
}

/// For each factor that has elements, the places of a few of its bytes.
std::vector<std::vector<int64_t>> stamps_by_input(const Case& problem, const Arena& arena) {
  std::vector<std::vector<int64_t>> stamps;
  for (const Role role : roles_of(problem)) {
    const TensorView tensor = arena.view(role);
    const int64_t count = element_count(tensor.shape);
    if (role == output_role(problem.op) || role == Role::bias || count == 0) continue;
    std::vector<int64_t>& places = stamps.emplace_back();
    // High in the mantissa, so that even a sum of the inputs shows it, and the values keep their size.
    const DType part = real_type(tensor.dtype);
    const int64_t byte = part == DType::f64 ? 5 : part == DType::f32 ? 2 : 0;
    for (const int64_t index : {int64_t{0}, count - 1, count / 3, count * 2 / 3}) {
      const int64_t place = arena.layout().zones[role].first_element +
                            (tensor.address(coordinates_of(index, tensor.shape)) - tensor.data) + byte;
      if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
  }
  return stamps;
}

TimingOrder order_for(const Case& problem, const Arena& arena) {
  TimingOrder order{.reload = true};
  for (const std::vector<int64_t>& places : stamps_by_input(problem, arena))
    order.stamps.insert(order.stamps.end(), places.begin(), places.end());
  // Fed back call after call, it would overflow, or sink into subnormal numbers, which are slow.
  if (reads_old_output(problem) || is_in_place(problem)) {
    const ArenaLayout::Zone& zone = arena.layout().zones[output_role(problem.op)];
    order.restore_offset = zone.begin;
    order.restore_bytes = zone.end - zone.begin;
  }
  return order;
}

}  // namespace

TimedPlan::TimedPlan(Backend& worker, const TrialRunnerOptions& options, CacheState cache, TimingResult& result)
    : worker_(worker), trial_runner_(worker, options), cache_(cache), result_(result) {}

void TimedPlan::open(const std::string& algorithm, uint32_t data_seed) {
  const Case& problem = result_.problem;
  result_.data_seed = data_seed;
  if (!went_well(Outcome{.refusal = trial_runner_.exceeds_memory({.problem = problem})})) return;
  const auto start = std::chrono::steady_clock::now();
  const Reply offer = worker_.supports(problem, algorithm);
  if (!went_well(offer)) return;
  algorithm_ = offer.algorithms.front();
  const bool is_first = result_.iterations == 0;
  if (is_first) result_.algorithm = algorithm_.name;
  const Reply plan = worker_.prepare(problem, algorithm_.name);
  if (!went_well(plan)) return;
  if (is_first) {
    result_.plan_seconds = seconds_since(start);
    result_.route = plan.route;
    result_.workspace_bytes = plan.workspace_bytes;
    verify(data_seed);
    if (!is_sound()) return;
  }
  load_probe(worker_.arena(), problem, {Probe::rounding, data_seed + uint64_t{1}, accumulator_of(algorithm_, problem)});
  order_ = order_for(problem, worker_.arena());
  if (cache_ == CacheState::cold && worker_.description().memory != Memory::host)
    order_.evict_bytes = device_evict_bytes;
  const double quickest = warm_up();
  if (is_first && is_sound()) reject_result_cache(quickest);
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
  went_well(outcome);
}

double TimedPlan::warm_up() {
  const auto start = std::chrono::steady_clock::now();
  double quickest = HUGE_VAL;
  bool is_gaining = true;
  do {
    const double seconds = time_calls(1);
    is_gaining = seconds < (1 - warm_up_gain) * quickest;
    quickest = std::min(quickest, seconds);
  } while (is_sound() && seconds_since(start) < (is_gaining ? most_warm_up_seconds : least_warm_up_seconds));
  if (result_.iterations > 0) return quickest;
  // What goes on between the calls is not timed, but must not make a sample of a very quick kernel long.
  constexpr double most_iterations = 200;
  result_.iterations = cache_ == CacheState::cold
                           ? 1
                           : static_cast<int64_t>(std::clamp(sample_seconds / quickest, 1.0, most_iterations));
  return quickest;
}

void TimedPlan::reject_result_cache(double usual_seconds) {
  const auto time_with = [&](std::vector<int64_t> stamps) {
    std::swap(order_.stamps, stamps);
    const double seconds = is_sound() ? time_calls(1) : HUGE_VAL;
    std::swap(order_.stamps, stamps);
    return seconds;
  };
  const auto time_repeat = [&] {
    time_with({});
    return time_with({});
  };
  if (time_repeat() * result_cache_gain > usual_seconds) return;

  // One input at a time, since a kernel may fairly keep what it made of the other, such as a transformed filter.
  const std::vector<std::vector<int64_t>> inputs = stamps_by_input(result_.problem, worker_.arena());
  std::vector<double> repeats;
  double fresh = HUGE_VAL;
  for (int trial = 0; trial < result_cache_trials; ++trial) {
    repeats.push_back(time_repeat());
    for (const std::vector<int64_t>& stamps : inputs) fresh = std::min(fresh, time_with(stamps));
  }
  // The quickest of one side against the median of the other, so that no stall can bring this about.
  const double gain = fresh / median_of({repeats});
  if (!is_sound() || inputs.empty() || gain < result_cache_gain) return;
  result_.status = TimingStatus::failed;
  result_.kind = cached_result;
  result_.failed_after_timing = true;
  result_.message =
      fmt::format("a call is {:.0f} times as quick when its inputs repeat, so it keeps its results", gain);
}

void TimedPlan::sample() {
  // Other workers have had the processors since the last one.
  if (cache_ == CacheState::warm && latest_call_seconds_ < longest_call_to_rewarm) time_calls(1);
  if (cache_ == CacheState::cold && worker_.description().memory == Memory::host) evict_host_caches();
  if (is_sound()) samples_.push_back(take_sample(result_.iterations, [&](int64_t calls) { return time_calls(calls); }));
  worker_.pause();
}

double TimedPlan::time_calls(int64_t iterations) {
  // No clock tells less than this from nothing, and the statistics take logarithms.
  constexpr double least_seconds = 1e-9;
  order_.iterations = iterations;
  const Reply reply = result_.has_worker_clock ? worker_.time(order_) : Reply{};
  order_.reload = false;
  if (reply.status == CallStatus::unsupported && result_.iterations == 0) result_.has_worker_clock = false;
  double seconds = reply.seconds.value_or(0);
  if (result_.has_worker_clock) {
    went_well(reply);
  } else {
    seconds = time_calls_from_outside(iterations);
  }
  result_.failed_after_timing = !is_sound();
  seconds = std::max(seconds, least_seconds);
  latest_call_seconds_ = seconds / static_cast<double>(iterations);
  return seconds;
}

double TimedPlan::time_calls_from_outside(int64_t iterations) {
  const Role any = output_role(result_.problem.op);
  std::byte* arena = worker_.arena().view(any).data - worker_.arena().layout().zones[any].first_element;
  std::byte* restored = arena + order_.restore_offset;
  const std::vector<std::byte> old(restored, restored + order_.restore_bytes);
  const auto toggle_stamps = [&] {
    for (size_t i = 0; i < order_.stamps.size(); ++i)
      arena[order_.stamps[i]] ^= TimingOrder::stamp_of(calls_from_outside_, i);
  };
  double seconds = 0;
  for (int64_t i = 0; i < iterations && is_sound(); ++i) {
    ++calls_from_outside_;
    toggle_stamps();
    const auto start = std::chrono::steady_clock::now();
    const Reply reply = worker_.run();
    seconds += seconds_since(start);
    went_well(reply);
    toggle_stamps();
    std::ranges::copy(old, restored);
  }
  return seconds;
}

void TimedPlan::close(uint32_t data_seed) {
  if (!is_sound()) return;
  result_.data_seed = data_seed;
  // A call on other inputs comes first, so that the output looks finished, as it did to every timed call.
  const auto run = [&] {
    order_.reload = true;
    order_.iterations = 1;
    const Reply reply = result_.has_worker_clock ? worker_.time(order_) : Reply{};
    return reply.status == CallStatus::ok ? worker_.run() : reply;
  };
  if (went_well(trial_runner_.reexamine_plan(result_.problem, data_seed, algorithm_, run)) &&
      went_well(worker_.release()))
    result_.samples.push_back(std::move(samples_));
  result_.failed_after_timing = !is_sound();
  if (!result_.kind.empty()) result_.message += ", on fresh inputs after it was timed";
  worker_.pause();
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
  worker_.pause();
  return false;
}

}  // namespace kerncheck
