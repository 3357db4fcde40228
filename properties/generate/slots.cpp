#include "properties/generate/slots.hpp"

#include <algorithm>

#include "ops/validate.hpp"
#include "properties/generate/block_edges.hpp"
#include "properties/generate/boundary_cases.hpp"
#include "properties/generate/draw.hpp"
#include "properties/generate/size_floors.hpp"
#include "properties/generate/twin.hpp"
#include "properties/generate/vast_strides.hpp"
#include "properties/large/large_run.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// One small case in so many has the window of a real layer, where its family has them.
constexpr int64_t layer_period = 5;

/// Attempts for which a slot keeps its layer, its sizes, its block edges, its leader, and its op.
constexpr int64_t attempts_with_layer = 2;
constexpr int64_t attempts_with_sizes = 6;
constexpr int64_t attempts_with_edges = 12;
constexpr int64_t attempts_with_leader = 40;
constexpr int64_t attempts_with_op = 100;
/// After so many, the domain may have no small case, and every other attempt has real sizes.
constexpr int64_t attempts_with_small_sizes = 500;

/// How much dearer than a sized case may be the one that replaces it.
constexpr double most_growth_of_replacement = 2;

/// One small case in so many first tries a draw that ignores what was learned, which may be wrong.
constexpr int64_t exploring_period = 13;

/// By judging_cost. A draw that comes out dearer is projected.
constexpr double most_cost_of_small_case = 30'000;

/// What the extensions of an op get together, of the share that its plain cases have.
constexpr double share_of_extensions = 0.8;

/// Cases of one op in a row that share a compiled kernel.
constexpr int64_t cases_per_kernel = 50;

}  // namespace

SlotGenerator::SlotGenerator(uint64_t seed, Domain domain, const Description& description, int64_t least_slots)
    : seed_(seed),
      domain_(std::move(domain)),
      compiles_on_(description.compiles_on.value_or(std::vector<Attribute>{})),
      reads_past_end_(description.reads_past_end),
      is_interpreted_(description.is_interpreted),
      least_turns_(is_interpreted_ ? interpreted_turns_of_each_op : turns_of_each_op),
      least_slots_(is_interpreted_ ? least_interpreted_slots : least_slots) {
  if (is_interpreted_) compiles_on_.clear();
  for (const Op op : all_of_enum<Op>()) add_lanes(op);
  accepted_ops_ = ops_;
  make_plans();
}

void SlotGenerator::add_lanes(Op op) {
  const FeatureSpace space(op);
  std::vector<Extension> extensions = strategy_of(op).drawing.extensions(op);
  extensions.insert(extensions.begin(), Extension::none);
  const size_t first = lanes_.size();
  for (const Extension extension : extensions) {
    std::optional<Lane> lane = lane_in(domain_, op, extension);
    if (!lane) continue;
    Rng of_features = rng_for(Stream::sample, *lane, 0, 0);
    constexpr int64_t patience = 3000;
    for (int64_t tries = 0; tries < patience; ++tries) {
      Rng rng = rng_for(Stream::sample, *lane, 1, tries);
      const bool has_case = draw_inside(*lane, {.features = space.draw(of_features)}, rng) ||
                            (wants_real_sizes(tries) && draw_at_real_sizes(*lane, space, rng));
      if (!has_case) continue;
      lanes_.push_back(std::move(*lane));
      break;
    }
  }
  const std::span own = std::span(lanes_).subspan(first);
  if (!own.empty()) ops_.push_back(op);
  if (own.empty() || own[0].extension != Extension::none) return;
  for (Lane& lane : own.subspan(1)) lane.share = share_of_extensions / static_cast<double>(own.size() - 1);
}

Rng SlotGenerator::rng_for(Stream stream, const Lane& lane, uint64_t first, uint64_t second) const {
  return Rng(rc::Random(rc::Random::Key{seed_, lane.key() << 8U | static_cast<uint64_t>(stream), first, second}));
}

bool SlotGenerator::wants_real_sizes(int64_t attempt) const {
  return attempt >= attempts_with_small_sizes && attempt % 2 == 1 && !is_interpreted_;
}

const Lane& SlotGenerator::first_lane(Op op) const { return *std::ranges::find(lanes_, op, &Lane::op); }

Rng SlotGenerator::sample_rng(Op op) const { return rng_for(Stream::sample, {.op = op}, 0, 0); }

int64_t SlotGenerator::slots_in_pass() const {
  return schedule_.empty() ? std::max(least_turns_, least_slots_) : std::ssize(schedule_);
}

void SlotGenerator::make_plans() {
  plans_.clear();
  schedule_.clear();
  const auto is_accepted = [&](const Lane& lane) { return std::ranges::count(accepted_ops_, lane.op) != 0; };
  const int64_t whole_lanes = std::max<int64_t>(
      1, std::ranges::count_if(lanes_, [&](const Lane& lane) { return is_accepted(lane) && lane.share == 1; }));
  const int64_t turns = std::max(least_turns_, (least_slots_ + whole_lanes - 1) / whole_lanes);
  for (const Lane& lane : lanes_) {
    if (!is_accepted(lane)) continue;
    const int64_t own = std::llround(lane.share * static_cast<double>(turns));
    for (int64_t turn = 0; turn < own; ++turn) schedule_.emplace_back(plans_.size(), turn);
    plans_.emplace_back(seed_, lane, learned_.contains(lane.op) ? learned_.at(lane.op) : FeatureSpace(lane.op), own,
                        !is_interpreted_);
  }
  // Each lane is spread evenly over the pass. Every op has a case before any has its second, so a short run has them
  // all.
  std::ranges::stable_sort(schedule_, {}, [&](const std::pair<size_t, int64_t>& slot) {
    const OpPlan& plan = plans_[slot.first];
    return std::pair(static_cast<double>(slot.second) / static_cast<double>(plan.turns_in_pass()),
                     plan.lane().extension != first_lane(plan.lane().op).extension);
  });
}

void SlotGenerator::restrict(Op op, const std::optional<FeatureSpace>& space) {
  if (space) {
    learned_.insert_or_assign(op, *space);
  } else {
    std::erase(accepted_ops_, op);
  }
  make_plans();
}

std::map<Op, std::vector<ClassMask>> SlotGenerator::real_classes() const {
  std::map<Op, std::vector<ClassMask>> classes;
  for (const OpPlan& plan : plans_)
    std::ranges::copy(plan.real_sizes().real_classes(), std::back_inserter(classes[plan.lane().op]));
  return classes;
}

std::optional<Case> SlotGenerator::draw_inside(const Lane& lane, const DrawRequest& request, Rng& rng) const {
  std::optional<Case> problem = draw_case_in(lane, request, rng);
  if (problem && request.features.has(Factor::end_on_boundary)) {
    std::optional<Case> ended = with_end_on_boundary(*problem, domain_, reads_past_end_, rng);
    if (ended && judging_cost(*ended) <= most_cost_of_small_case / 4) problem = std::move(ended);
  }
  if (problem && request.features.has(Factor::vast_strides)) {
    if (std::optional<Case> vast = with_vast_strides(*problem, rng); vast && domain_.contains(*vast))
      problem = std::move(vast);
  }
  const bool leaves_leader = problem && request.leader != nullptr &&
                             signature_of(*problem, compiles_on_) != signature_of(*request.leader, compiles_on_);
  return leaves_leader ? std::nullopt : problem;
}

std::optional<Case> SlotGenerator::draw_sample(Op op, const FeatureSet& features, uint64_t key) const {
  Rng rng = rng_for(Stream::sample, first_lane(op), 1, key);
  // Learning takes hundreds of samples, and runs each.
  const double most_seconds = most_seconds_for_sized_case(op) / 10;
  const std::optional<Case> problem = draw_inside(first_lane(op), {.features = features}, rng);
  return problem && seconds_to_judge(*problem) <= most_seconds ? problem : std::nullopt;
}

std::optional<Case> SlotGenerator::leader_of(const OpPlan& plan, int64_t block) const {
  Rng rng = rng_for(Stream::leader, plan.lane(), block, 0);
  const auto draw_any = [&] { return draw_inside(plan.lane(), {.features = plan.space().draw(rng)}, rng); };
  for (int64_t attempt = 0; attempt < attempts_with_leader; ++attempt) {
    if (const std::optional<Case> leader = draw_any()) return unless_slow(*leader, draw_any, rng);
  }
  return std::nullopt;
}

std::optional<Trial> SlotGenerator::twin_of(const Case& problem, Rng& rng) const {
  constexpr int tries = 8;
  for (int i = 0; i < tries; ++i) {
    std::optional<Case> twin = draw_twin(problem, rng);
    if (!twin || !domain_.contains(*twin)) continue;
    if (!compiles_on_.empty() && signature_of(*twin, compiles_on_) != signature_of(problem, compiles_on_)) continue;
    return Trial{
        .problem = std::move(*twin), .data_seed = rng.seed(), .probe = strategy_of(problem.op).drawing.twin_probe()};
  }
  return std::nullopt;
}

std::optional<Case> SlotGenerator::draw_sized(const OpPlan& plan, const SizedCase& sized, int64_t attempt,
                                              Rng& rng) const {
  if (attempt == 0) return sized.is_too_slow ? std::nullopt : std::optional(sized.problem);
  // Plain, as that is what most backends take; and then smaller, in case it is the size that was refused.
  const Op op = sized.problem.op;
  const DrawStrategy& drawing = strategy_of(op).drawing;
  WorkloadShape workload = sized.workload;
  for (int64_t i = 0; i < 3 * (attempt - 2); ++i) workload.halve_largest_size();
  FeatureSet features = drawing.features_of(workload, {});
  if (attempt > 1) drawing.aim_at_narrow_kernel(features, features, rng);
  features = plan.space().nearest(features);
  // Round sizes, and the domain's own, can make it thousands of times as large as the case that it replaces.
  const double most_seconds =
      most_growth_of_replacement * std::max(sized.is_too_slow ? 0 : sized.seconds, most_seconds_for_sized_case(op));
  do {
    std::optional<Case> problem = draw_inside(plan.lane(), {op, features, &workload, true}, rng);
    if (!problem || strategy_of(op).projecting.estimated_seconds(*problem) <= most_seconds) return problem;
  } while (workload.halve_largest_size());
  return std::nullopt;
}

std::optional<Case> SlotGenerator::draw_small(const OpPlan& plan, const FeatureSet& features, int64_t turn,
                                              int64_t attempt, Rng& rng, Slot& slot) const {
  if (wants_real_sizes(attempt)) {
    slot.follows_workload = true;
    return draw_at_real_sizes(plan.lane(), plan.space(), rng);
  }
  const Op op = plan.lane().op;
  DrawRequest request{.op = op, .features = features};
  std::optional<Case> leader;
  std::optional<WorkloadShape> layer;
  if (!compiles_on_.empty() && attempt < attempts_with_leader) {
    leader = leader_of(plan, turn / cases_per_kernel);
    request.leader = leader ? &*leader : nullptr;
    request.kept = compiles_on_;
  } else if (turn % layer_period == layer_period - 1 && attempt < attempts_with_layer) {
    layer = strategy_of(op).drawing.aim_at_layer(request.features, seed_ + turn / layer_period, rng);
    request.workload = layer ? &*layer : nullptr;
  }
  slot.follows_workload = layer.has_value();
  return draw_inside(plan.lane(), request, rng);
}

std::pair<const OpPlan*, int64_t> SlotGenerator::turn_of(int64_t slot) const {
  if (schedule_.empty()) return {nullptr, slot};
  const auto [index, turn_in_pass] = schedule_[slot % std::ssize(schedule_)];
  return {&plans_[index], turn_in_pass + slot / std::ssize(schedule_) * plans_[index].turns_in_pass()};
}

std::optional<Case> SlotGenerator::slow_extreme(int64_t slot) const {
  const auto [plan, turn] = turn_of(slot);
  const Cell cell = plan == nullptr ? Cell{} : plan->cell(turn);
  return cell.sized && cell.sized->is_too_slow ? std::optional(cell.sized->problem) : std::nullopt;
}

std::optional<Slot> SlotGenerator::draw(int64_t slot, int64_t attempt) const {
  const auto [plan, turn] = turn_of(slot);
  // By lane and turn, so that its cases are the same whichever others there are.
  Rng rng = rng_for(Stream::turn, plan == nullptr ? lanes_.front() : plan->lane(), turn, attempt);
  const Cell cell = plan == nullptr ? Cell{} : plan->cell(turn);
  const bool has_learned = !learned_.empty() || accepted_ops_ != ops_;

  Slot drawn;
  std::optional<Case> problem;
  const auto replace_if_slow = [&](const std::function<std::optional<Case>()>& draw_other) {
    if (!problem) return;
    std::optional<Case> chosen = unless_slow(*problem, draw_other, rng);
    drawn.replaces_slow_case = chosen != problem;
    problem = std::move(chosen);
  };
  if (cell.sized && attempt < attempts_with_sizes) {
    problem = draw_sized(*plan, *cell.sized, attempt, rng);
    drawn.follows_workload = true;
  } else if (plan == nullptr || (has_learned && attempt == 0 && slot % exploring_period == 0)) {
    const Lane& any = lanes_[rng.between(0, std::ssize(lanes_) - 1)];
    const auto draw_any = [&] { return draw_inside(any, {.features = FeatureSpace(any.op).draw(rng)}, rng); };
    problem = draw_any();
    replace_if_slow(draw_any);
  } else {
    const OpPlan& small = attempt < attempts_with_op ? *plan : plans_[rng.between(0, std::ssize(plans_) - 1)];
    problem = draw_small(small, attempt == 0 ? cell.features : small.space().draw(rng), turn, attempt, rng, drawn);
    replace_if_slow([&, turn = turn] { return draw_small(small, small.space().draw(rng), turn, attempt, rng, drawn); });
    // In place of real sizes, which an interpreter cannot afford.
    if (problem && is_interpreted_ && turn % 2 == 1 && attempt < attempts_with_edges) {
      if (auto edged = at_block_edges(*problem, small.lane().domain, turn / 2, attempt, rng))
        problem = std::move(edged);
    }
  }
  // A tensor that the op does not touch may have grown past the limits.
  if (!problem || !is_valid(*problem)) return std::nullopt;

  drawn.trial.problem = std::move(*problem);
  drawn.trial.data_seed = rng.seed();
  const bool is_small =
      (!cell.sized || attempt >= attempts_with_sizes) && judging_cost(drawn.trial.problem) <= most_cost_of_small_case;
  drawn.trial.projected = !is_small && is_worth_projecting(drawn.trial.problem);
  // A sized case is there for its paths and indices. Caches are the small ones' business.
  if (is_small) drawn.twin = twin_of(drawn.trial.problem, rng);
  return drawn;
}

}  // namespace kerncheck
