#pragma once

#include "reports/records/performance.hpp"

namespace kerncheck {

/// A word as a POSIX shell needs it.
std::string shell_word(std::string_view word);

/// Gives each finding the command that runs it again. Without a report to read it from, that holds the finding itself.
void set_replay_lines(AccuracyReport& report, const std::optional<std::string>& report_path);
/// The same for each result that failed.
void set_replay_lines(PerformanceReport& report);

}  // namespace kerncheck
