#pragma once

#include "reports/records/performance.hpp"

namespace kerncheck {

/// As schemas/comparison-report.schema.json has it. `old` and `fresh` are the reports that were compared.
Json comparison_report_to_json(const ReportDifference& difference, const Json& old, const Json& fresh,
                               const std::optional<std::string>& baseline);

int64_t regression_count(const ReportDifference& difference);

}  // namespace kerncheck
