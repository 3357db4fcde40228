#pragma once

#include "reports/accuracy_text.hpp"
#include "reports/records/performance.hpp"

namespace kerncheck {

/// The warnings, the changes, the comparisons of speed and the verdict.
std::string comparison_report_text(const ReportDifference& difference, double threshold, Palette palette);

}  // namespace kerncheck
