#include "properties/generate/slots.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/generate/draw.hpp"
#include "properties/generate/long_axes.hpp"
#include "properties/generate/twin.hpp"

namespace kerncheck {
namespace {

/// Long axes come after the first small cases, which find most faults sooner, and are spread over a short run.
constexpr int64_t first_long_slot = 100;
constexpr int64_t long_slot_spacing = 11;
/// One convolution in so many is a network's layer.
constexpr int64_t layer_period = 6;
/// Attempts for which a slot keeps its layer, its long axis, its leader, and its op.
constexpr int64_t attempts_with_layer = 2;
constexpr int64_t attempts_with_long_axis = 24;
constexpr int64_t attempts_with_leader = 40;
constexpr int64_t attempts_with_op = 100;
/// One slot in so many first tries a draw that ignores what was learned, which may be wrong.
constexpr int64_t exploring_period = 13;
/// Cases of one op in a row that share a compiled kernel.
constexpr int64_t cases_per_kernel = 50;

}  // namespace

SlotGenerator::SlotGenerator(uint64_t seed, Domain domain, const std::optional<std::vector<Attribute>>& compiles_on)
    : seed_(seed), domain_(std::move(domain)), compiles_on_(compiles_on.value_or(std::vector<Attribute>{})) {
  for (const Op op : all_of_enum<Op>()) {
    const RecipeWeights& weights = all_weights_.emplace(op, op).first->second;
    Dice dice = sample_dice(op);
    constexpr uint64_t patience = 3000;
    uint64_t tries = 0;
    while (tries < patience && !draw_sample(op, weights.draw(dice), tries)) ++tries;
    if (tries == patience) continue;
    ops_.push_back(op);
    Dice for_long_axes(random(Stream::long_axes, static_cast<uint64_t>(op), 0));
    long_axes_[op] = long_axes_of(op, for_long_axes);
  }
  accepted_ops_ = ops_;
}

rc::Random SlotGenerator::random(Stream stream, uint64_t first, uint64_t second) const {
  return {rc::Random::Key{seed_, static_cast<uint64_t>(stream), first, second}};
}

Dice SlotGenerator::sample_dice(Op op) const {
  return Dice(random(Stream::sample, static_cast<uint64_t>(op), UINT64_MAX));
}

void SlotGenerator::restrict(Op op, const std::optional<RecipeWeights>& weights) {
  if (weights) {
    learned_weights_.insert_or_assign(op, *weights);
  } else {
    std::erase(accepted_ops_, op);
  }
}

const RecipeWeights& SlotGenerator::weights_of(Op op, bool explores) const {
  return (!explores && learned_weights_.contains(op) ? learned_weights_ : all_weights_).at(op);
}

std::optional<Case> SlotGenerator::draw_case(DrawOrder order, Dice& dice, const rc::Random& numbers) const {
  std::vector<const Region*> regions;
  for (const Region& region : domain_.regions) {
    if (region.permits(Attribute::op, static_cast<double>(order.op), order.op)) regions.push_back(&region);
  }
  if (regions.empty()) return std::nullopt;
  order.region = dice.one_of(regions);
  Case problem = case_generator(order)(numbers).value();
  if (!domain_.contains(problem)) return std::nullopt;
  if (order.leader != nullptr && signature_of(problem, compiles_on_) != signature_of(*order.leader, compiles_on_))
    return std::nullopt;
  return problem;
}

std::optional<Case> SlotGenerator::draw_sample(Op op, const Recipe& recipe, uint64_t key) const {
  Dice dice(random(Stream::sample, static_cast<uint64_t>(op), 2 * key));
  return draw_case({.op = op, .recipe = recipe}, dice, random(Stream::sample, static_cast<uint64_t>(op), 2 * key + 1));
}

std::optional<std::pair<Op, LongAxis>> SlotGenerator::long_axis_at(int64_t slot) const {
  if (slot < first_long_slot || (slot - first_long_slot) % long_slot_spacing != 0 || accepted_ops_.empty())
    return std::nullopt;
  const auto index = static_cast<size_t>((slot - first_long_slot) / long_slot_spacing);
  const Op op = accepted_ops_[index % accepted_ops_.size()];
  const std::vector<LongAxis>& axes = long_axes_.at(op);
  const size_t turn = index / accepted_ops_.size();
  return turn < axes.size() ? std::optional(std::pair(op, axes[turn])) : std::nullopt;
}

std::optional<Case> SlotGenerator::leader_of(Op op, int64_t block) const {
  const uint64_t key = block * names_of(Op{}).size() + static_cast<uint64_t>(op);
  Dice dice(random(Stream::leader, key, 0));
  for (uint64_t attempt = 1; attempt <= attempts_with_leader; ++attempt) {
    const DrawOrder order{.op = op, .recipe = weights_of(op, false).draw(dice)};
    if (std::optional<Case> leader = draw_case(order, dice, random(Stream::leader, key, attempt))) return leader;
  }
  return std::nullopt;
}

std::optional<Trial> SlotGenerator::twin_of(const Case& problem, Dice& dice) const {
  constexpr int tries = 8;
  for (int i = 0; i < tries; ++i) {
    std::optional<Case> twin = draw_twin(problem, dice);
    if (!twin || !domain_.contains(*twin)) continue;
    if (!compiles_on_.empty() && signature_of(*twin, compiles_on_) != signature_of(problem, compiles_on_)) continue;
    return Trial{.problem = std::move(*twin),
                 .data_seed = dice.seed(),
                 .probe = is_conv(problem.op) ? Probe::exact : Probe::rounding};
  }
  return std::nullopt;
}

std::optional<Slot> SlotGenerator::draw(int64_t slot, int64_t attempt) const {
  Dice dice(random(Stream::recipe, slot, attempt));
  const bool has_learned = !learned_weights_.empty() || accepted_ops_ != ops_;
  const bool explores = accepted_ops_.empty() || (has_learned && attempt == 0 && slot % exploring_period == 0);
  const std::vector<Op>& ops = explores ? ops_ : accepted_ops_;
  DrawOrder order{.op = explores || attempt >= attempts_with_op ? dice.one_of(ops) : ops[slot % ops.size()]};
  order.recipe = weights_of(order.op, explores).draw(dice);

  std::optional<Case> leader;
  if (const auto long_axis = long_axis_at(slot); long_axis && attempt < attempts_with_long_axis) {
    std::tie(order.op, order.long_axis) = *long_axis;
    // Plain at first, as that is what most backends take.
    const RecipeWeights& weights = weights_of(order.op, false);
    const Recipe varied = weights.draw(dice);
    order.recipe = attempt < attempts_with_long_axis / 4 ? weights.plainest() : varied;
    order.recipe.set(Factor::rank, varied.level(Factor::rank));
    order.recipe.set(Factor::empty, EmptyLevel::none);
    order.recipe.set(Factor::axes, AxesLevel::all);
    for (const auto& [factor, level] : order.long_axis->features) order.recipe.set(factor, level);
  } else if (!compiles_on_.empty() && attempt < attempts_with_leader) {
    leader = leader_of(order.op, slot / (cases_per_kernel * std::ssize(ops)));
    order.leader = leader ? &*leader : nullptr;
    order.kept = compiles_on_;
  } else if (const int64_t round = slot / std::ssize(ops);
             is_conv(order.op) && round % layer_period == layer_period - 1 && attempt < attempts_with_layer) {
    order.layer = layer_at(seed_ + static_cast<uint64_t>(round / layer_period));
    fit_to_layer(order.recipe, *order.layer, dice);
    if (attempt == 0 && !learned_weights_.contains(order.op)) favour_fast_paths(order.recipe, dice);
  }
  std::optional<Case> problem = draw_case(order, dice, random(Stream::numbers, slot, attempt));
  if (!problem) return std::nullopt;
  Slot drawn{.trial = {.problem = std::move(*problem), .data_seed = dice.seed()},
             .is_layer = order.layer.has_value(),
             .has_long_axis = order.long_axis.has_value()};
  // A long case is there for its indices. Caches are the small ones' business.
  if (!order.long_axis) drawn.twin = twin_of(drawn.trial.problem, dice);
  return drawn;
}

}  // namespace kerncheck
