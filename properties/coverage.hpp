#pragma once

#include <bitset>

#include "reports/records/report.hpp"

namespace kerncheck {

/// Counts which features, and pairs of features, the judged cases had.
class CoverageTally {
 public:
  void add(const Case& problem);
  /// Adds the cases of another tally, from its result.
  void add(const Coverage& other);
  [[nodiscard]] Coverage result() const;

 private:
  static constexpr size_t most_features = 96;
  /// For each feature, those that a case has had along with it, itself included.
  std::array<std::bitset<most_features>, most_features> seen_with_{};
};

}  // namespace kerncheck
