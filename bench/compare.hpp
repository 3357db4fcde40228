#pragma once

#include "reports/records/performance.hpp"

// How a stored report differs from an older one. docs/gate.md has the rules.
namespace kerncheck {

struct NamedReport {
  /// For messages. The functions below throw an InputError that starts with it.
  std::string name;
  const Json& json;
};

struct SpeedComparisonOptions {
  double threshold = 0;
  /// If any: each time is first divided by this backend's in the same report.
  std::optional<std::string> baseline;
};

ReportDifference compare_performance(const NamedReport& old, const NamedReport& fresh,
                                     const SpeedComparisonOptions& options);

/// An error that is `growth` times what it was is a regression.
ReportDifference compare_accuracy(const NamedReport& old, const NamedReport& fresh, double growth);

/// Where the two runs were not alike, a line each.
std::vector<std::string> compare_environments(const Json& old, const Json& fresh);

}  // namespace kerncheck
