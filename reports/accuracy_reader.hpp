#pragma once

#include "reports/json_node.hpp"
#include "reports/records/report.hpp"

// A stored accuracy report, for every command that reads one. A key that is absent reads as empty, as earlier releases
// wrote fewer. Ops, kinds and cases stay as they are written, so that a later release's can still be shown.
namespace kerncheck {

struct ReportedFinding {
  /// The whole object, which is also its trial.
  JsonNode object;
  std::string kind;
  /// All but the kind, the trial and the original case, which `parsed` adds.
  Finding account;
  std::string replay;
  Lineage lineage;

  /// Throws InputError if this release does not know its kind or its cases.
  [[nodiscard]] Finding parsed() const;
};

struct OpCounts {
  std::string op;
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t known = 0;
  int64_t unsupported = 0;

  [[nodiscard]] int64_t judged() const { return passed + failed + known; }
};

struct ErrorFigures {
  std::optional<double> score;
  std::optional<double> ulps;
  std::optional<double> relative_l2;
};

struct ErrorRow {
  OpCounts counts;
  std::string dtype;
  std::string algorithm;
  ErrorFigures worst;
  ErrorFigures median;
  std::map<std::string, int64_t> routes;
  std::map<std::string, int64_t> checks;
  std::optional<OutputRounding> output_rounding;
};

struct ReportedCase {
  /// The whole row. Its `case` and `check` are left to whoever needs them parsed.
  JsonNode object;
  int64_t index = 0;
  Verdict verdict = Verdict::passed;
  std::string algorithm;
  std::string route;
  std::string message;
  ErrorFigures errors;
};

/// It refers to the JSON that it was read from.
struct StoredAccuracy {
  Environment environment;
  /// What the backend declared.
  std::string domain;
  std::optional<std::string> stopped_because;
  OpCounts total;
  std::vector<OpCounts> by_op;
  std::map<std::string, int64_t> unsupported_reasons;
  /// The known ones last.
  std::vector<ReportedFinding> findings;
  std::vector<ErrorRow> errors;
  std::optional<Coverage> coverage;
  /// Of a suite.
  std::vector<ReportedCase> cases;
};

/// Both throw an InputError that names the key.
StoredAccuracy read_accuracy_report(const Json& report);
/// Also that of a corpus file.
ReportedFinding read_reported_finding(const JsonNode& object);

}  // namespace kerncheck
