#include "properties/generate/slots.hpp"

#include "properties/generate/draw.hpp"
#include "properties/generate/twin.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// Long axes come after the first small cases, which find most faults sooner, and are spread over a short run.
constexpr int64_t first_long_slot = 100;
constexpr int64_t long_slot_spacing = 11;
/// One case in so many is a network's layer, where its family has them.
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
    const FeatureWeights& weights = all_weights_.emplace(op, op).first->second;
    Rng rng = sample_rng(op);
    constexpr uint64_t patience = 3000;
    uint64_t tries = 0;
    while (tries < patience && !draw_sample(op, weights.draw(rng), tries)) ++tries;
    if (tries == patience) continue;
    ops_.push_back(op);
    Rng for_long_axes(random(Stream::long_axes, static_cast<uint64_t>(op), 0));
    long_axes_[op] = strategy_of(op).drawing.long_axes(op, for_long_axes);
  }
  accepted_ops_ = ops_;
}

rc::Random SlotGenerator::random(Stream stream, uint64_t first, uint64_t second) const {
  return {rc::Random::Key{seed_, static_cast<uint64_t>(stream), first, second}};
}

Rng SlotGenerator::sample_rng(Op op) const {
  return Rng(random(Stream::sample, static_cast<uint64_t>(op), UINT64_MAX));
}

void SlotGenerator::restrict(Op op, const std::optional<FeatureWeights>& weights) {
  if (weights) {
    learned_weights_.insert_or_assign(op, *weights);
  } else {
    std::erase(accepted_ops_, op);
  }
}

const FeatureWeights& SlotGenerator::weights_of(Op op, bool explores) const {
  return (!explores && learned_weights_.contains(op) ? learned_weights_ : all_weights_).at(op);
}

std::optional<Case> SlotGenerator::draw_inside(DrawRequest request, Rng& rng, const rc::Random& numbers) const {
  std::vector<const Region*> regions;
  for (const Region& region : domain_.regions) {
    if (region.permits(Attribute::op, static_cast<double>(request.op), request.op)) regions.push_back(&region);
  }
  if (regions.empty()) return std::nullopt;
  request.region = rng.one_of(regions);
  Case problem = draw_case(request, numbers);
  if (!domain_.contains(problem)) return std::nullopt;
  if (request.leader != nullptr && signature_of(problem, compiles_on_) != signature_of(*request.leader, compiles_on_))
    return std::nullopt;
  return problem;
}

std::optional<Case> SlotGenerator::draw_sample(Op op, const FeatureSet& features, uint64_t key) const {
  Rng rng(random(Stream::sample, static_cast<uint64_t>(op), 2 * key));
  return draw_inside({.op = op, .features = features}, rng,
                     random(Stream::sample, static_cast<uint64_t>(op), 2 * key + 1));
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
  Rng rng(random(Stream::leader, key, 0));
  for (uint64_t attempt = 1; attempt <= attempts_with_leader; ++attempt) {
    const DrawRequest request{.op = op, .features = weights_of(op, false).draw(rng)};
    if (std::optional<Case> leader = draw_inside(request, rng, random(Stream::leader, key, attempt))) return leader;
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

std::optional<Slot> SlotGenerator::draw(int64_t slot, int64_t attempt) const {
  Rng rng(random(Stream::features, slot, attempt));
  const bool has_learned = !learned_weights_.empty() || accepted_ops_ != ops_;
  const bool explores = accepted_ops_.empty() || (has_learned && attempt == 0 && slot % exploring_period == 0);
  const std::vector<Op>& ops = explores ? ops_ : accepted_ops_;
  DrawRequest request{.op = explores || attempt >= attempts_with_op ? rng.one_of(ops) : ops[slot % ops.size()]};
  request.features = weights_of(request.op, explores).draw(rng);

  std::optional<Case> leader;
  if (const auto long_axis = long_axis_at(slot); long_axis && attempt < attempts_with_long_axis) {
    std::tie(request.op, request.long_axis) = *long_axis;
    // Plain at first, as that is what most backends take.
    const FeatureWeights& weights = weights_of(request.op, false);
    const FeatureSet varied = weights.draw(rng);
    request.features = attempt < attempts_with_long_axis / 4 ? weights.plainest() : varied;
    request.features.set(Factor::rank, varied.level(Factor::rank));
    request.features.set(Factor::empty, 0);
    for (const auto& [factor, level] : request.long_axis->levels) request.features.set(factor, level);
  } else if (!compiles_on_.empty() && attempt < attempts_with_leader) {
    leader = leader_of(request.op, slot / (cases_per_kernel * std::ssize(ops)));
    request.leader = leader ? &*leader : nullptr;
    request.kept = compiles_on_;
  } else if (const int64_t round = slot / std::ssize(ops);
             round % layer_period == layer_period - 1 && attempt < attempts_with_layer) {
    const bool favours_fast_paths = attempt == 0 && !learned_weights_.contains(request.op);
    strategy_of(request.op).drawing.aim_at_layer(request, seed_ + round / layer_period, favours_fast_paths, rng);
  }
  std::optional<Case> problem = draw_inside(request, rng, random(Stream::numbers, slot, attempt));
  if (!problem) return std::nullopt;
  Slot drawn{.trial = {.problem = std::move(*problem), .data_seed = rng.seed()},
             .is_layer = request.layer.has_value(),
             .has_long_axis = request.long_axis.has_value()};
  // A long case is there for its indices. Caches are the small ones' business.
  if (!request.long_axis) drawn.twin = twin_of(drawn.trial.problem, rng);
  return drawn;
}

}  // namespace kerncheck
