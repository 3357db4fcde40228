#pragma once

#include "core/json.hpp"
#include "reports/records/finding.hpp"

namespace kerncheck {

/// A finding as a file holds it. Of a bare case or a record there is only the trial.
struct StoredFinding {
  Trial trial;
  std::optional<FindingKind> kind;
  std::string message;
  std::string looks_like;
  std::vector<std::string> needs;
  Values want;
  Values got;
  std::optional<Case> original;
  /// If it comes from a report: the backend that it was made on.
  std::string backend;
  std::vector<std::string> backend_env;
  /// If it is a case of a performance report: whether a backend failed on it.
  bool failed_in_bench = false;
};

/// Reads what `replay` takes: a report, findings, records or cases; from a file, - or the argument itself.
/// Throws an InputError that names the source.
std::vector<StoredFinding> read_findings(const std::string& file_or_json);

}  // namespace kerncheck
