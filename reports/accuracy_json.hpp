#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// As schemas/accuracy-report.schema.json has it. `path` is where the replay lines will find it.
std::string accuracy_report_json(const AccuracyReport& report, const std::optional<std::string>& path);

/// What is wrong and all that is needed to show it again, but nothing about the run that found it.
Json fault_to_json(const Finding& finding);

constexpr std::array<std::pair<const char*, double ErrorMeasures::*>, 3> error_measures{
    {{"score", &ErrorMeasures::score}, {"ulps", &ErrorMeasures::ulps}, {"relative_l2", &ErrorMeasures::relative_l2}}};

}  // namespace kerncheck
