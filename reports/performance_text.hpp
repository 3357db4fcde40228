#pragma once

#include "reports/accuracy_text.hpp"
#include "reports/records/performance.hpp"

namespace kerncheck {

enum class BenchVerdict { held, failed, nothing_judged };

/// A backend that the others are gated on may be wrong without failing the run: the new one may be its fix.
BenchVerdict verdict_of(const PerformanceReport& report);

/// The failures, the times, the comparisons and the verdict. `path` is that of the JSON report.
std::string performance_report_text(const PerformanceReport& report, const std::string& path, Palette palette);

/// A table with a verdict for each, and their geometric mean.
std::string comparisons_text(const std::vector<SpeedComparison>& comparisons, Palette palette);

/// `2 slower (1 by over 5%), 4 same`.
std::string verdict_counts_text(const std::vector<SpeedComparison>& comparisons, double threshold);

}  // namespace kerncheck
