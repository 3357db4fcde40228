#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// A word as a POSIX shell needs it.
std::string shell_word(std::string_view word);

/// The command that runs a finding again. Without a report to read it from, it holds the finding itself.
std::string replay_line(const AccuracyReport& report, size_t finding, const std::optional<std::string>& report_path);

}  // namespace kerncheck
