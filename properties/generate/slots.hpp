#pragma once

#include <functional>
#include <map>

#include "ops/trial.hpp"
#include "properties/generate/chooser.hpp"

namespace kerncheck {

/// A generated case, and the near twin that follows it.
struct Slot {
  Trial trial;
  std::optional<Trial> twin;
  bool is_layer = false;
  bool has_long_axis = false;
};

/// Gives what a run tries in each of its slots, as a pure function of the seed and of what it was told.
class SlotGenerator {
 public:
  /// `compiles_on` is as in Description.
  SlotGenerator(uint64_t seed, Domain domain, const std::optional<std::vector<Attribute>>& compiles_on);

  /// The ops of which the domain has a case.
  [[nodiscard]] const std::vector<Op>& ops() const { return ops_; }

  /// A slot's first choice, and those that replace it if it is refused. Nothing if the draw fell outside the domain.
  [[nodiscard]] std::optional<Slot> draw(int64_t slot, int64_t attempt) const;

  /// A case with these features, for learning what a backend refuses. `key` tells such draws apart.
  [[nodiscard]] std::optional<Case> draw_sample(Op op, const FeatureSet& features, uint64_t key) const;
  [[nodiscard]] Rng sample_rng(Op op) const;

  /// From here on, nearly all draws of the op follow these weights; with none, the op is nearly never drawn.
  void restrict(Op op, const std::optional<FeatureWeights>& weights);

 private:
  enum class Stream : uint64_t { features, numbers, sample, long_axes, leader };
  [[nodiscard]] rc::Random random(Stream stream, uint64_t first, uint64_t second) const;
  [[nodiscard]] std::optional<Case> draw_inside(DrawRequest request, Rng& rng, const rc::Random& numbers) const;
  [[nodiscard]] std::optional<std::pair<Op, LongAxis>> long_axis_at(int64_t slot) const;
  [[nodiscard]] std::optional<Case> leader_of(Op op, int64_t block) const;
  [[nodiscard]] std::optional<Trial> twin_of(const Case& problem, Rng& rng) const;
  [[nodiscard]] const FeatureWeights& weights_of(Op op, bool explores) const;

  uint64_t seed_;
  Domain domain_;
  std::vector<Attribute> compiles_on_;
  std::vector<Op> ops_;
  std::vector<Op> accepted_ops_;
  std::map<Op, FeatureWeights> all_weights_;
  std::map<Op, FeatureWeights> learned_weights_;
  std::map<Op, std::vector<LongAxis>> long_axes_;
};

/// For a backend that declares no domain: finds by experiment which features it always refuses, and has the generator
/// leave them out. The experiments depend only on the seed and the answers, so every shard learns the same.
void learn_refusals(SlotGenerator& generator, const std::function<bool(const Case&)>& accepts);

}  // namespace kerncheck
