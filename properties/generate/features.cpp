#include "properties/generate/features.hpp"

#include <algorithm>

#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// With these, a factor is varied in three cases of ten, and a third of all cases have at most one group.
constexpr int64_t percent_with_group = 60;
constexpr int64_t percent_varied_in_group = 50;
constexpr int64_t percent_with_rare_factor = 6;

/// The triples of levels that some row of a covering array has.
class CoveredTriples {
 public:
  explicit CoveredTriples(const std::vector<FactorRow>& rows) {
    for (const FactorRow& row : rows) {
      first_level_[static_cast<size_t>(row.factor)] = levels_;
      levels_ += row.levels;
    }
    is_covered_.resize(levels_ * levels_ * levels_);
  }

  [[nodiscard]] int64_t count_new(const std::vector<const FactorRow*>& varied, const FeatureSet& features) const {
    int64_t count = 0;
    for_each_place(varied, features, [&](size_t place) { count += is_covered_[place] ? 0 : 1; });
    return count;
  }

  void add(const std::vector<const FactorRow*>& varied, const FeatureSet& features) {
    for_each_place(varied, features, [&](size_t place) { is_covered_[place] = true; });
  }

 private:
  template <class Visit>
  void for_each_place(const std::vector<const FactorRow*>& varied, const FeatureSet& features, Visit visit) const {
    std::array<size_t, factor_count> numbers{};
    std::ranges::transform(varied, numbers.begin(), [&](const FactorRow* row) {
      return first_level_[static_cast<size_t>(row->factor)] + features.level<size_t>(row->factor);
    });
    for (size_t a = 0; a < varied.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        for (size_t c = 0; c < b; ++c) visit((numbers[a] * levels_ + numbers[b]) * levels_ + numbers[c]);
      }
    }
  }

  /// The levels of all factors are numbered in one sequence.
  std::array<size_t, factor_count> first_level_{};
  size_t levels_ = 0;
  std::vector<bool> is_covered_;
};

}  // namespace

FeatureSpace::FeatureSpace(Op op) : rows_(strategy_of(op).drawing.factors(op)) {
  rows_.insert(rows_.end(), {{Factor::vast_strides, FactorGroup::rare}, {Factor::end_on_boundary, FactorGroup::rare}});
  levels_.fill({0});
  for (const FactorRow& row : rows_) levels_[static_cast<size_t>(row.factor)] = all_axes(row.levels);
}

std::vector<const FactorRow*> FeatureSpace::draw_varied(Rng& rng) const {
  std::array<bool, static_cast<size_t>(FactorGroup::even)> has_group{};
  for (bool& has : has_group) has = rng.percent(percent_with_group);
  const auto is_varied = [&](const FactorRow& row) {
    if (row.group == FactorGroup::even) return true;
    if (row.group == FactorGroup::rare) return rng.percent(percent_with_rare_factor);
    const bool is_alone = std::ranges::count(rows_, row.group, &FactorRow::group) == 1;
    return has_group[static_cast<size_t>(row.group)] && (is_alone || rng.percent(percent_varied_in_group));
  };
  std::vector<const FactorRow*> varied;
  for (const FactorRow& row : rows_) {
    if (is_varied(row) && levels_of(row.factor).size() > 1) varied.push_back(&row);
  }
  return varied;
}

FeatureSet FeatureSpace::draw_levels(const std::vector<const FactorRow*>& varied, Rng& rng) const {
  FeatureSet features = nearest({});
  for (const FactorRow* row : varied) {
    const Dims& levels = levels_of(row->factor);
    features.set(row->factor, levels[rng.between(row->group == FactorGroup::even ? 0 : 1, std::ssize(levels) - 1)]);
  }
  return features;
}

FeatureSet FeatureSpace::draw(Rng& rng) const { return draw_levels(draw_varied(rng), rng); }

std::vector<FeatureSet> FeatureSpace::covering_array(int64_t rows, Rng& rng) const {
  constexpr int candidates = 3;
  CoveredTriples covered(rows_);
  std::vector<FeatureSet> array(rows);
  for (FeatureSet& best : array) {
    // The candidates vary the same factors. Otherwise the one with the most would always win, and no case be plain.
    const std::vector<const FactorRow*> varied = draw_varied(rng);
    int64_t most_new = -1;
    for (int i = 0; i < candidates; ++i) {
      const FeatureSet candidate = draw_levels(varied, rng);
      const int64_t count = covered.count_new(varied, candidate);
      if (count > most_new) std::tie(best, most_new) = std::tie(candidate, count);
    }
    covered.add(varied, best);
  }
  return array;
}

FeatureSet FeatureSpace::nearest(FeatureSet features) const {
  for (const FactorRow& row : rows_) {
    const Dims& levels = levels_of(row.factor);
    if (std::ranges::count(levels, features.level(row.factor)) == 0) features.set(row.factor, levels.front());
  }
  return features;
}

int FeatureSpace::level_count(Factor factor) const {
  const auto row = std::ranges::find(rows_, factor, &FactorRow::factor);
  return row == rows_.end() ? 1 : row->levels;
}

void FeatureSpace::exclude(Factor factor, int level) {
  if (Dims& levels = levels_[static_cast<size_t>(factor)]; levels.size() > 1) erase(levels, level);
}

}  // namespace kerncheck
