#pragma once

#include "reports/plain_text.hpp"
#include "reports/records/performance.hpp"

namespace kerncheck {

/// The failures, the times, the comparisons and the verdict. `path` is that of the JSON report.
std::string performance_report_text(const PerformanceReport& report, const std::string& path, Palette palette);

/// The warnings, the changes, the comparisons of speed and the verdict.
std::string comparison_report_text(const ComparisonReport& report, double threshold, Palette palette);

/// The op, and the case's name or else its summary. A suite often has one name for a layer's three directions.
std::string row_title(const Case& problem);

}  // namespace kerncheck
