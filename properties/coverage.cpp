#include "properties/coverage.hpp"

#include <algorithm>
#include <set>

#include "properties/edit/condition.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

struct Feature {
  std::string text;
  std::string_view group;
  std::function<bool(AttributeValues&)> holds;
  std::set<Op> ops;
};

void add_features(std::vector<Feature>& features, const CoverageRow& row, Op op) {
  if (row.suits != nullptr && !row.suits(op)) return;
  for (const std::string& text : row.features) {
    auto feature = std::ranges::find(features, text, &Feature::text);
    if (feature == features.end()) {
      feature = features.insert(feature, {text, row.group});
      if (row.holds) {
        feature->holds = [holds = row.holds](AttributeValues& values) { return holds(values.problem()); };
      } else {
        feature->holds = [condition = Condition(text)](AttributeValues& values) { return condition.holds(values); };
      }
    }
    feature->ops.insert(op);
  }
}

/// Stored reports name each pair in this order, so features may be added but not moved.
std::vector<Feature> list_features() {
  std::vector<Feature> features;
  for (const Op op : all_of_enum<Op>()) {
    for (const CoverageRow& row : std::vector<CoverageRow>{
             {{"op=" + std::string(name_of(op))}, "op"},
             {{"dtype=f32", "dtype=f64", "dtype=f16", "dtype=mixed"}, "dtype"},
             {{"rank = 1", "rank = 2", "rank = 3"}, "rank"},
             {{"empty=true", "batch > 1", "broadcast=true", "offset != 0", "odd strides on x", "odd strides on y"}}})
      add_features(features, row, op);
  }
  for (const FamilyId family : all_of_enum<FamilyId>()) {
    for (const CoverageRow& row : strategy_of(family).drawing.coverage()) {
      for (const Op op : all_of_enum<Op>()) {
        if (family_id(op) == family) add_features(features, row, op);
      }
    }
  }
  constexpr auto first_groups = name_list("op", "dtype", "complex", "rank");
  std::ranges::stable_sort(features, {},
                           [&](const Feature& feature) { return std::ranges::find(first_groups, feature.group); });
  return features;
}

const std::vector<Feature>& all_features() {
  static const std::vector<Feature> features = list_features();
  return features;
}

/// The features of the ops that count in one result.
class CountedFeatures {
 public:
  explicit CountedFeatures(const std::vector<std::string>& opt_in_ops) {
    for (const Op op : all_of_enum<Op>()) {
      if (!row_of(op).is_opt_in || std::ranges::count(opt_in_ops, name_of(op)) != 0) ops_.push_back(op);
    }
  }

  [[nodiscard]] bool has(const Feature& feature) const {
    return std::ranges::any_of(ops_, [&](Op op) { return feature.ops.contains(op); });
  }

  [[nodiscard]] bool can_meet(const Feature& a, const Feature& b) const {
    return (a.group.empty() || a.group != b.group) && std::ranges::any_of(ops_, [&](Op op) {
             const DrawStrategy& drawing = strategy_of(op).drawing;
             return a.ops.contains(op) && b.ops.contains(op) && !drawing.rules_out(a.text, b.text) &&
                    !drawing.rules_out(b.text, a.text);
           });
  }

 private:
  std::vector<Op> ops_;
};

}  // namespace

void CoverageTally::add(const Case& problem) {
  const std::vector<Feature>& features = all_features();
  if (row_of(problem.op).is_opt_in) opt_in_ops_.emplace(name_of(problem.op));
  AttributeValues values(problem);
  std::bitset<most_features> present;
  for (size_t i = 0; i < features.size(); ++i) {
    present.set(i, features[i].ops.contains(problem.op) && features[i].holds(values));
  }
  for (size_t i = 0; i < features.size(); ++i) {
    if (present[i]) seen_with_[i] |= present;
  }
}

void CoverageTally::add(const Coverage& other) {
  const std::vector<Feature>& features = all_features();
  opt_in_ops_.insert(other.opt_in_ops.begin(), other.opt_in_ops.end());
  const CountedFeatures counted(other.opt_in_ops);
  const auto is_covered = [&](size_t i) {
    return counted.has(features[i]) && std::ranges::count(other.not_covered, features[i].text) == 0;
  };
  for (size_t i = 0; i < features.size(); ++i) {
    if (!is_covered(i)) continue;
    seen_with_[i].set(i);
    for (size_t j = 0; j < i; ++j) {
      const std::array pair{features[j].text, features[i].text};
      const bool was_seen = counted.can_meet(features[i], features[j])
                                ? std::ranges::count(other.holes, pair) == 0
                                : std::ranges::count(other.unexpected, pair) != 0;
      if (is_covered(j) && was_seen) seen_with_[i].set(j);
    }
  }
}

Coverage CoverageTally::result() const {
  const std::vector<Feature>& features = all_features();
  Coverage coverage{.opt_in_ops = {opt_in_ops_.begin(), opt_in_ops_.end()}};
  const CountedFeatures counted(coverage.opt_in_ops);
  for (size_t i = 0; i < features.size(); ++i) {
    if (!counted.has(features[i])) continue;
    ++coverage.features;
    if (!seen_with_[i][i]) {
      coverage.not_covered.push_back(features[i].text);
      continue;
    }
    for (size_t j = 0; j < i; ++j) {
      if (!seen_with_[j][j] || !(seen_with_[i][j] || counted.can_meet(features[i], features[j]))) continue;
      ++coverage.pairs;
      if (!seen_with_[i][j]) coverage.holes.push_back({features[j].text, features[i].text});
      if (!counted.can_meet(features[i], features[j]))
        coverage.unexpected.push_back({features[j].text, features[i].text});
    }
  }
  return coverage;
}

}  // namespace kerncheck
