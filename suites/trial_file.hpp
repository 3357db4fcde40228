#pragma once

#include <filesystem>

#include "ops/trial.hpp"

namespace kerncheck {

struct TrialFile {
  std::vector<LocatedTrial> trials;
  /// If the file is a report: the backend that it was made on. The trials are its findings, the known ones last.
  std::optional<std::string> report_backend;
};

/// Reads cases, records or a report: JSON objects one after another, as in JSON Lines, or in one array.
/// Throws an InputError that starts with the file and the line.
TrialFile read_trial_file(const std::filesystem::path& path);
TrialFile parse_trials(const std::string& text, const std::string& source);

}  // namespace kerncheck
