// What stands in a run's outputs while, or because, it has no report of its own.
#pragma once

#include <string>

#include "reports/records/any_report.hpp"

namespace kerncheck {

/// A report of nothing judged, which gives `error` as the reason.
Report error_report(ReportKind kind, Environment environment, const std::string& error);
std::string error_report_json(const Report& report);

}  // namespace kerncheck
