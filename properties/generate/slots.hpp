#pragma once

#include <deque>
#include <functional>
#include <map>

#include "ops/trial.hpp"
#include "properties/generate/chooser.hpp"
#include "properties/generate/op_plan.hpp"
#include "reports/records/description.hpp"

namespace kerncheck {

/// Each op's share of a pass, so that another op makes the default run longer and leaves the others' shares as they
/// are. A backend with few ops gets more of each, up to the least for a whole pass.
constexpr int64_t turns_of_each_op = 1000;
constexpr int64_t least_slots_in_pass = 5000;
/// The same for an interpreter, in which a case takes a tenth of a second or more.
constexpr int64_t interpreted_turns_of_each_op = 60;
constexpr int64_t least_interpreted_slots = 200;

/// A generated case, and the near twin that follows it.
struct Slot {
  Trial trial;
  std::optional<Trial> twin;
  /// Whether it has the window, or the sizes too, of a real workload.
  bool follows_workload = false;
  /// Whether the case that was drawn first gave way to it, as the domain makes that one slow.
  bool replaces_slow_case = false;
};

/// Gives what a run tries in each of its slots, as a pure function of the seed and of what it was told.
class SlotGenerator {
 public:
  /// Of the description it takes what the backend compiles on and may read, and whether it is interpreted. The
  /// domain is the run's.
  SlotGenerator(uint64_t seed, Domain domain, const Description& description,
                int64_t least_slots = least_slots_in_pass);

  /// The ops of which the domain has a case.
  [[nodiscard]] const std::vector<Op>& ops() const { return ops_; }
  /// The slots of one pass through the plan, which is the default run.
  [[nodiscard]] int64_t slots_in_pass() const;
  /// RealSizes::real_classes, for each op that the backend takes.
  [[nodiscard]] std::map<Op, std::vector<ClassMask>> real_classes() const;

  /// A slot's first choice, and those that replace it if it is refused. Nothing if the draw fell outside the domain.
  [[nodiscard]] std::optional<Slot> draw(int64_t slot, int64_t attempt) const;
  /// The extreme that the plan has in this slot, if the domain makes it too slow. The slot's draws stand in for it.
  [[nodiscard]] std::optional<Case> slow_extreme(int64_t slot) const;

  /// A case with these features, for learning what a backend refuses. `key` tells such draws apart. Nothing if it
  /// fell outside the domain or is slow.
  [[nodiscard]] std::optional<Case> draw_sample(Op op, const FeatureSet& features, uint64_t key) const;
  [[nodiscard]] Rng sample_rng(Op op) const;

  /// From here on, nearly all draws of the op lie in this space; with none, the op is nearly never drawn.
  void restrict(Op op, const std::optional<FeatureSpace>& space);

 private:
  enum class Stream : uint64_t { turn, sample, leader };
  [[nodiscard]] Rng rng_for(Stream stream, const Lane& lane, uint64_t first, uint64_t second) const;
  /// The plan that a slot belongs to, which is null if no op is accepted, and its turn there.
  [[nodiscard]] std::pair<const OpPlan*, int64_t> turn_of(int64_t slot) const;
  void add_lanes(Op op);
  void make_plans();
  [[nodiscard]] const Lane& first_lane(Op op) const;
  [[nodiscard]] bool wants_real_sizes(int64_t attempt) const;

  [[nodiscard]] std::optional<Case> draw_inside(const Lane& lane, const DrawRequest& request, Rng& rng) const;
  [[nodiscard]] std::optional<Case> draw_sized(const OpPlan& plan, const SizedCase& sized, int64_t attempt,
                                               Rng& rng) const;
  /// Sets the slot's `follows_workload`.
  [[nodiscard]] std::optional<Case> draw_small(const OpPlan& plan, const FeatureSet& features, int64_t turn,
                                               int64_t attempt, Rng& rng, Slot& slot) const;
  [[nodiscard]] std::optional<Case> leader_of(const OpPlan& plan, int64_t block) const;
  [[nodiscard]] std::optional<Trial> twin_of(const Case& problem, Rng& rng) const;

  uint64_t seed_;
  Domain domain_;
  std::vector<Attribute> compiles_on_;
  int64_t reads_past_end_;
  bool is_interpreted_;
  int64_t least_turns_;
  int64_t least_slots_;
  std::vector<Op> ops_;
  std::vector<Op> accepted_ops_;
  std::map<Op, FeatureSpace> learned_;
  std::vector<Lane> lanes_;
  /// Of the accepted ops' lanes.
  std::deque<OpPlan> plans_;
  /// For each slot of a pass: the index of its plan, and its turn there.
  std::vector<std::pair<size_t, int64_t>> schedule_;
};

/// For a backend that declares no domain: finds by experiment which features it always refuses, and has the generator
/// leave them out. The experiments depend only on the seed and the answers, so every shard learns the same.
void learn_refusals(SlotGenerator& generator, const std::function<bool(const Case&)>& accepts);

}  // namespace kerncheck
