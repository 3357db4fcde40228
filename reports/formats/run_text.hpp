#pragma once

#include "reports/verdict.hpp"

// What the formats and the dashboard say of a run as a whole.

namespace kerncheck::formats {

/// With its --backend-env settings. For a performance report, all the backends but the one gated on.
std::string tested_backend(const Report& report);

/// The options that chose the cases, other than the seed and the budget.
std::string scope_of(const Report& report);

/// Those two, and what else is set of the environment.
std::vector<Fact> run_facts(const Report& report);

/// Such as `5000 cases judged, 2 findings`. It quotes nothing from the report.
std::string counts_text(const Report& report);

/// What a reader should know before trusting the verdict.
std::vector<std::string> caveats_of(const Report& report);

/// The facts and the replay line of a finding, in two columns.
std::string finding_lines(const AccuracyReport& report, size_t index);

}  // namespace kerncheck::formats
