#include "properties/generate/real_sizes.hpp"

#include <algorithm>
#include <queue>

#include "ops/geometry.hpp"
#include "properties/generate/draw.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// The sized cases leave half of a pass to the small ones.
constexpr size_t most_cases_in_cover = 500;
/// A few cases must not take all of the op's time.
constexpr double most_share_for_case = 0.05;
/// A domain of round sizes multiplies an extreme by each of them, which can make it tens of gigabytes.
constexpr double most_share_for_extreme = 0.4;
/// Far more than any case can afford, so not worth drawing.
constexpr double most_volume = 1e10;

// More of either would enter less than one more region in a hundred.
constexpr int candidates_in_pool = 2500;
/// Each case that is taken is first varied so many times, and keeps what makes it worth more.
constexpr int climbing_steps = 140;

/// The regions that a case enters, for its time. It also uses up one of the places in the pass.
double worth_of(const SizedCase& sized, int64_t regions) {
  constexpr double seconds_for_place = 0.002;
  return static_cast<double>(regions) / (sized.seconds + seconds_for_place);
}

/// Counts the open regions of a case's neighbours, many of which have the same classes as another, or fewer.
class NeighbourCounts {
 public:
  explicit NeighbourCounts(const RegionSet& open) : open_(open) {}

  /// Nothing unless the case is worth more than `rival`.
  std::optional<double> worth_above(const SizedCase& sized, double rival) {
    for (const auto& [classes, regions] : counted_) {
      if ((sized.classes & ~classes) != 0) continue;
      if (worth_of(sized, regions) <= rival) return std::nullopt;
      if (sized.classes == classes) return worth_of(sized, regions);
    }
    const int64_t regions = open_.count(sized.classes);
    counted_.emplace_back(sized.classes, regions);
    return worth_of(sized, regions) > rival ? std::optional(worth_of(sized, regions)) : std::nullopt;
  }

 private:
  const RegionSet& open_;
  std::vector<std::pair<ClassMask, int64_t>> counted_;
};

/// Gives the candidate that is worth the most. A candidate's worth only ever falls, so it is counted anew only when it
/// comes to the top (Minoux's lazy greedy algorithm, 1978).
class CandidatePool {
 public:
  void add(SizedCase candidate) {
    ranking_.emplace(HUGE_VAL, candidates_.size());
    candidates_.push_back(std::move(candidate));
  }

  /// Null if none is worth anything.
  const SizedCase* take_best(const RegionSet& open) {
    while (!ranking_.empty()) {
      const size_t index = ranking_.top().second;
      ranking_.pop();
      const double worth = worth_of(candidates_[index], open.count(candidates_[index].classes));
      if (worth == 0) continue;
      // One that is nearly the best saves counting many others.
      if (ranking_.empty() || worth >= 0.8 * ranking_.top().first) return &candidates_[index];
      ranking_.emplace(worth, index);
    }
    return nullptr;
  }

 private:
  std::vector<SizedCase> candidates_;
  std::priority_queue<std::pair<double, size_t>> ranking_;
};

}  // namespace

double most_seconds_for_sized_case(Op op) {
  return most_share_for_case * strategy_of(op).drawing.seconds_for_cover(op);
}

RealSizes::RealSizes(Lane lane, FeatureSpace space) : op_(lane.op), lane_(std::move(lane)), space_(std::move(space)) {
  const DrawStrategy& drawing = strategy_of(op_).drawing;
  Rng rng{rc::Random()};
  for (const WorkloadShape& listed : drawing.workloads(op_)) {
    std::optional<SizedCase> plain = draw_lowered(listed, {}, rng);
    if (!plain) continue;
    // Regions are made of different factors, so the classes of all the variants can stand for every mix of them.
    for (const FeatureSet& features : drawing.real_variants(op_, listed)) {
      if (const std::optional<SizedCase> variant = draw(plain->workload, features, rng))
        plain->classes |= variant->classes;
    }
    if (std::ranges::count(real_classes_, plain->classes) == 0) real_classes_.push_back(plain->classes);
    workloads_.push_back(std::move(plain->workload));
  }
}

std::optional<SizedCase> RealSizes::draw(const WorkloadShape& workload, const FeatureSet& features, Rng& rng,
                                         double most_seconds) const {
  const Strategy& strategy = strategy_of(op_);
  const DrawRequest request{.op = op_,
                            .features = space_.nearest(strategy.drawing.features_of(workload, features)),
                            .workload = &workload,
                            .keeps_sizes = true};
  std::optional<Case> problem = draw_case_in(lane_, request, rng);
  if (!problem) return std::nullopt;
  const double seconds = strategy.projecting.estimated_seconds(*problem);
  if (seconds > most_seconds) return std::nullopt;
  const ClassMask classes = Classes::of(op_).met_by(*problem);
  return SizedCase{workload, features, std::move(*problem), classes, seconds};
}

std::optional<SizedCase> RealSizes::draw_lowered(WorkloadShape workload, const FeatureSet& features, Rng& rng) const {
  // In ever longer steps, as a domain that wants other features takes no size at all.
  for (int steps = 1;; ++steps) {
    if (std::optional<SizedCase> sized = draw(workload, features, rng)) return sized;
    for (int i = 0; i < steps; ++i) {
      if (!workload.halve_largest_size() && i == 0) return std::nullopt;
    }
  }
}

std::optional<SizedCase> RealSizes::draw_affordable(const WorkloadShape& workload, const FeatureSet& variant,
                                                    Rng& rng) const {
  if (workload.volume() > most_volume) return std::nullopt;
  return draw(workload, variant, rng, most_seconds_for_sized_case(op_));
}

std::optional<SizedCase> RealSizes::draw_candidate(Rng& rng) const {
  const WorkloadShape base = rng.one_of(workloads_);
  WorkloadShape workload = base.recombined(rng.one_of(workloads_), rng);
  while (workload.volume() > most_volume) workload = workload.recombined(workload, rng);
  return draw_affordable(workload, strategy_of(op_).drawing.draw_variant(op_, rng), rng);
}

std::optional<SizedCase> RealSizes::draw_neighbour(const SizedCase& sized, Rng& rng) const {
  WorkloadShape workload = sized.workload;
  FeatureSet variant = sized.variant;
  const int64_t change = rng.between(0, 5);
  if (change < 2) {
    const FeatureSet other = strategy_of(op_).drawing.draw_variant(op_, rng);
    for (const FactorRow& row : space_.factors()) {
      if (rng.percent(50)) variant.set(row.factor, other.level(row.factor));
    }
  } else if (change < 4) {
    workload.borrow_from(workloads_[rng.between(0, std::ssize(workloads_) - 1)], rng);
  } else {
    // Twice, so that one size can make room for another.
    for (int64_t i = rng.between(1, 2); i > 0; --i) workload.nudge(rng);
  }
  return draw_affordable(workload, variant, rng);
}

std::optional<SizedCase> RealSizes::draw_extreme(const WorkloadShape& extreme, Rng& rng) const {
  const double most_seconds = most_share_for_extreme * strategy_of(op_).drawing.seconds_for_cover(op_);
  Rng own{rc::Random()};
  const DrawRequest unrestricted{op_, strategy_of(op_).drawing.features_of(extreme, {}), &extreme, true};
  const ClassMask wanted = Classes::of(op_).met_by(draw_case_in({.op = op_}, unrestricted, own).value());
  const auto merit = [&](const SizedCase& sized) {
    return std::pair(!sized.is_too_slow, classes_in(sized.classes & wanted));
  };
  std::optional<SizedCase> best;
  // Each draw is made for one alternative of the domain, which may lack the extreme's rank or its groups.
  for (size_t tries = 1 + 3 * (lane_.domain.regions.size() - 1); tries > 0; --tries) {
    std::optional<SizedCase> other = draw(extreme, {}, rng);
    if (!other) continue;
    other->is_too_slow = other->seconds > most_seconds;
    if (!best || merit(*other) > merit(*best)) best = std::move(other);
  }
  return best;
}

std::vector<SizedCase> RealSizes::cover(Rng& rng) const {
  if (workloads_.empty()) return {};
  const DrawStrategy& drawing = strategy_of(op_).drawing;
  RegionSet open(op_);
  for (const ClassMask classes : real_classes_) open.add(classes);
  // The regions that speak of no extension are the plain lane's.
  if (lane_.share < 1) {
    const ClassMask plain = Classes::of(op_).all_but(extension_classes());
    for (const ClassMask classes : real_classes_) open.remove(classes & plain);
  }
  const auto share_of = [&](auto whole) { return lane_.share * static_cast<double>(whole); };
  std::vector<SizedCase> taken;
  double seconds = 0;
  const auto take = [&](SizedCase sized) {
    if (!sized.is_too_slow) {
      open.remove(sized.classes);
      seconds += sized.seconds;
    }
    taken.push_back(std::move(sized));
  };
  for (const WorkloadShape& extreme : drawing.extremes(op_, rng)) {
    if (lane_.share < 1 && !rng.percent(static_cast<int64_t>(share_of(50)))) continue;
    if (std::optional<SizedCase> sized = draw_extreme(extreme, rng)) take(std::move(*sized));
  }

  CandidatePool pool;
  for (int i = 0; i < share_of(candidates_in_pool); ++i) {
    if (std::optional<SizedCase> candidate = draw_candidate(rng)) pool.add(std::move(*candidate));
  }
  while (static_cast<double>(taken.size()) < share_of(most_cases_in_cover) &&
         seconds < share_of(drawing.seconds_for_cover(op_))) {
    const SizedCase* candidate = pool.take_best(open);
    if (candidate == nullptr) break;
    SizedCase best = *candidate;
    NeighbourCounts counts(open);
    double most_worth = counts.worth_above(best, 0).value_or(0);
    for (int step = 0; step < climbing_steps; ++step) {
      std::optional<SizedCase> neighbour = draw_neighbour(best, rng);
      if (!neighbour || neighbour->classes == best.classes) continue;
      if (const std::optional<double> worth = counts.worth_above(*neighbour, most_worth))
        std::tie(best, most_worth) = std::pair(std::move(*neighbour), *worth);
    }
    take(std::move(best));
  }
  std::ranges::stable_sort(taken, {}, &SizedCase::seconds);
  return taken;
}

}  // namespace kerncheck
