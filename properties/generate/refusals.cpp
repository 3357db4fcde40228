#include "properties/generate/slots.hpp"

#include <algorithm>

#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

class RefusalSearch {
 public:
  RefusalSearch(const SlotGenerator& generator, Op op, const std::function<bool(const Case&)>& accepts)
      : generator_(generator), op_(op), accepts_(accepts), space_(op), rng_(generator.sample_rng(op)) {}

  bool takes_nearly_all() {
    constexpr int samples = 8;
    for (int i = 0; i < samples; ++i) attempt(space_.draw(rng_));
    return std::ssize(accepted_) >= samples - 1;
  }

  /// Nothing if the op is always refused.
  std::optional<FeatureSpace> learn() {
    find_some_accepted();
    if (accepted_.empty()) return refusals_ > 0 ? std::nullopt : std::optional(space_);
    FeatureSpace learned = space_;
    for (size_t i = 0; i < factor_count; ++i) {
      const auto factor = static_cast<Factor>(i);
      for (int level = 0; level < space_.level_count(factor); ++level) {
        if (is_always_refused(factor, level)) learned.exclude(factor, level);
      }
    }
    return learned;
  }

 private:
  bool attempt(const FeatureSet& features) {
    const std::optional<Case> problem = generator_.draw_sample(op_, features, samples_++);
    const bool is_accepted = problem && accepts_(*problem);
    if (is_accepted) accepted_.push_back(features);
    if (problem && !is_accepted) ++refusals_;
    return is_accepted;
  }

  /// A narrow kernel nearly always takes some plain case with round sizes, where chance alone would hardly ever hit it.
  FeatureSet plain_features() {
    const FeatureSet varied = space_.draw(rng_);
    FeatureSet features;
    features.set(Factor::rank, varied.level(Factor::rank));
    features.set(Factor::types, rng_.percent(50) ? varied.level(Factor::types)
                                                 : rng_.between(0, space_.level_count(Factor::types) - 1));
    for (size_t i = 0; i < factor_count; ++i) {
      if (rng_.percent(15)) features.set(static_cast<Factor>(i), varied.level(static_cast<Factor>(i)));
    }
    strategy_of(op_).drawing.aim_at_narrow_kernel(features, varied, rng_);
    return features;
  }

  void find_some_accepted() {
    constexpr size_t enough = 4;
    const int patience = strategy_of(op_).drawing.most_refusals();
    for (int i = 0; i < patience && accepted_.size() < enough; ++i)
      attempt(i % 8 == 0 ? space_.draw(rng_) : plain_features());
  }

  /// Tries the level in feature sets that were accepted without it. A level that no sample had was never refused.
  bool is_always_refused(Factor factor, int level) {
    if (std::ranges::any_of(accepted_, [&](const FeatureSet& features) { return features.level(factor) == level; }))
      return false;
    constexpr int tries = 8;
    const int64_t refusals_before = refusals_;
    for (int i = 0; i < tries; ++i) {
      FeatureSet features = rng_.one_of(accepted_);
      features.set(factor, level);
      if (attempt(features)) return false;
    }
    return refusals_ > refusals_before;
  }

  const SlotGenerator& generator_;
  Op op_;
  const std::function<bool(const Case&)>& accepts_;
  FeatureSpace space_;
  Rng rng_;
  uint64_t samples_ = 0;
  int64_t refusals_ = 0;
  std::vector<FeatureSet> accepted_;
};

}  // namespace

void learn_refusals(SlotGenerator& generator, const std::function<bool(const Case&)>& accepts) {
  for (const Op op : generator.ops()) {
    RefusalSearch search(generator, op, accepts);
    if (!search.takes_nearly_all()) generator.restrict(op, search.learn());
  }
}

}  // namespace kerncheck
