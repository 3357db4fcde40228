#include "properties/generate/size_floors.hpp"

#include <algorithm>
#include <cmath>

#include "ops/geometry.hpp"
#include "properties/generate/draw.hpp"
#include "properties/generate/real_sizes.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// A third of a default run.
constexpr double most_seconds_by_chance = 60;

bool has_empty_tensor(const Case& problem) { return values_of(Attribute::empty, problem)[0] != 0; }

bool wins_its_time(const Case& problem, Rng& rng) {
  constexpr int64_t lots = 1'000'000;
  const double seconds = seconds_to_judge(problem);
  const double chance = most_seconds_for_sized_case(problem.op) / seconds;
  return chance >= 1 ||
         (seconds <= most_seconds_by_chance && static_cast<double>(rng.between(1, lots)) <= chance * lots);
}

}  // namespace

double seconds_to_judge(const Case& problem) {
  constexpr double seconds_per_element = 1e-8;
  return has_empty_tensor(problem) ? seconds_per_element * most_elements_but_for_empty_axes(problem)
                                   : strategy_of(problem.op).projecting.estimated_seconds(problem);
}

std::optional<Case> unless_slow(const Case& drawn, const std::function<std::optional<Case>()>& draw_other, Rng& rng) {
  constexpr int most_draws = 1000;
  constexpr int most_rivals = 40;
  if (wins_its_time(drawn, rng)) return drawn;
  Case quickest = drawn;
  double least_seconds = has_empty_tensor(drawn) ? HUGE_VAL : seconds_to_judge(drawn);
  int rivals = 0;
  for (int draws = 0; draws < most_draws && rivals < most_rivals; ++draws) {
    std::optional<Case> other = draw_other();
    // Empty cases are the quickest, and would take the places of all that prove something.
    if (!other || has_empty_tensor(*other)) continue;
    ++rivals;
    if (wins_its_time(*other, rng)) return other;
    if (const double seconds = seconds_to_judge(*other); seconds < least_seconds)
      std::tie(quickest, least_seconds) = std::pair(std::move(*other), seconds);
  }
  // With many rivals and none quicker, the domain has only slow cases, and they are what was asked for.
  if (rivals < most_rivals && seconds_to_judge(quickest) > most_seconds_by_chance) return std::nullopt;
  return quickest;
}

std::optional<Case> draw_at_real_sizes(const Lane& lane, const FeatureSpace& space, Rng& rng) {
  const DrawStrategy& drawing = strategy_of(lane.op).drawing;
  const std::vector<WorkloadShape> workloads = drawing.workloads(lane.op);
  WorkloadShape workload = rng.one_of(workloads);
  if (rng.percent(70)) workload = workload.recombined(rng.one_of(workloads), rng);
  if (rng.percent(50)) workload.nudge(rng);
  const FeatureSet features = space.nearest(drawing.features_of(workload, drawing.draw_variant(lane.op, rng)));
  return draw_case_in(lane, {lane.op, features, &workload, true}, rng);
}

}  // namespace kerncheck
