#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// As schemas/accuracy-report.schema.json has it.
std::string accuracy_report_json(const AccuracyReport& report);

/// What is wrong and all that is needed to show it again, but nothing about the run that found it.
Json fault_to_json(const Finding& finding);

}  // namespace kerncheck
