#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// The way back from accuracy_report_json, for merging. A report without `for_merge` has only the worst and the median
/// of each row's errors, and gets a list with those. Throws InputError.
AccuracyReport restore_accuracy_report(const Json& report);

}  // namespace kerncheck
