#include "properties/generate/features.hpp"

#include <algorithm>

#include "properties/strategy.hpp"

namespace kerncheck {

FeatureWeights::FeatureWeights(Op op) {
  weights_.fill({1});
  for (const auto& [factor, weights] : strategy_of(op).drawing.weights(op))
    weights_[static_cast<size_t>(factor)] = weights;
}

FeatureSet FeatureWeights::draw(Rng& rng) const {
  const bool has_geometry = rng.percent(65);
  const bool has_epilogue = rng.percent(55);
  const bool has_storage = rng.percent(50);
  const auto is_on = [&](Factor factor) {
    using enum Factor;
    if (factor >= stride && factor <= groups) return has_geometry;
    if ((factor >= alpha && factor <= activation) || factor == norm) return has_epilogue;
    return factor < x_strides || factor > offset || has_storage;
  };
  FeatureSet features = plainest();
  for (size_t i = 0; i < factor_count; ++i) {
    if (is_on(static_cast<Factor>(i))) features.set(static_cast<Factor>(i), rng.weighted(weights_[i]));
  }
  return features;
}

FeatureSet FeatureWeights::plainest() const {
  FeatureSet features;
  for (size_t i = 0; i < factor_count; ++i) {
    const auto first = std::ranges::find_if(weights_[i], [](int weight) { return weight > 0; });
    features.set(static_cast<Factor>(i), first - weights_[i].begin());
  }
  return features;
}

int FeatureWeights::level_count(Factor factor) const {
  return static_cast<int>(weights_[static_cast<size_t>(factor)].size());
}

void FeatureWeights::exclude(Factor factor, int level) {
  std::vector<int>& weights = weights_[static_cast<size_t>(factor)];
  const auto remaining = std::ranges::count_if(weights, [](int weight) { return weight > 0; });
  if (remaining > 1) weights[level] = 0;
}

}  // namespace kerncheck
