#pragma once

#include "reports/records/performance.hpp"

namespace kerncheck {

/// As schemas/performance-report.schema.json has it.
Json performance_report_to_json(const PerformanceReport& report);

Json comparisons_to_json(const std::vector<SpeedComparison>& comparisons);
/// The count of each verdict, and of `regressions`.
Json verdict_counts_to_json(const std::vector<SpeedComparison>& comparisons);

/// The case's own name, or else its op and a summary.
std::string case_title(const Case& problem);

/// The command that shows a failed result's fault again.
std::string replay_line(const TimingResult& result, const TimedBackend& backend);

}  // namespace kerncheck
