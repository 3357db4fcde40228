#pragma once

#include "reports/records/performance.hpp"

namespace kerncheck {

/// A word as a POSIX shell needs it.
std::string shell_word(std::string_view word);

/// Beside a report: a file for each finding that it has ever had.
constexpr std::string_view replay_folder = "replays";

/// Gives each finding the command that runs it again, from a file of its own that this writes to replay_folder. Where
/// the report goes to no file, the command holds the finding itself. Throws InputError.
void set_replay_lines(AccuracyReport& report, const std::optional<std::string>& report_path);
/// The same for each result that failed.
void set_replay_lines(PerformanceReport& report);

}  // namespace kerncheck
