#pragma once

#include "reports/records/performance.hpp"

namespace kerncheck {

/// As schemas/performance-report.schema.json has it.
std::string performance_report_json(const PerformanceReport& report);
/// Its `settings` and `backends`.
Json bench_setup_to_json(const PerformanceReport& report);

/// As schemas/comparison-report.schema.json has it.
std::string comparison_report_json(const ComparisonReport& report);

/// The case's own name, or else its op and a summary.
std::string case_title(const Case& problem);

}  // namespace kerncheck
