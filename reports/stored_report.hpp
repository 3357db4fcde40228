#pragma once

#include <filesystem>

#include "reports/json_node.hpp"
#include "reports/records/any_report.hpp"

// The one way from a stored report to its records. A key that is absent reads as empty, as earlier releases wrote
// fewer, and an unknown key is ignored. Each function throws an InputError that names the key.

namespace kerncheck {

struct StoredReport {
  /// For messages.
  std::string path;
  Report report;
};

/// Its errors name the file too.
StoredReport read_stored_report(const std::filesystem::path& path);
/// It has no value of --backend-env that is not to be shown, even if the file has.
Report read_report(const Json& report);

AccuracyReport read_accuracy_report(const JsonNode& root);
PerformanceReport read_performance_report(const JsonNode& root);
ComparisonReport read_comparison_report(const JsonNode& root);
/// Of a report or a corpus file.
Finding read_finding(const JsonNode& object);
ErrorMeasures read_error_measures(const JsonNode& object);
/// None if the run is complete.
std::optional<std::string> read_stop_reason(const JsonNode& root);

/// Refuses a file whose `key`, if it has it, is above 1, the only version of each kind of file so far.
void check_format_version(const Json& file, std::string_view key);

}  // namespace kerncheck
