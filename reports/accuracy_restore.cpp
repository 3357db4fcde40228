#include "reports/accuracy_restore.hpp"

#include <algorithm>

#include "ops/case_json.hpp"
#include "reports/accuracy_json.hpp"
#include "reports/accuracy_reader.hpp"
#include "reports/known_file.hpp"

namespace kerncheck {
namespace {

Counts restored_counts(const OpCounts& stored) {
  Counts counts;
  counts[Verdict::passed] = stored.passed;
  counts[Verdict::failed] = stored.failed;
  counts[Verdict::known] = stored.known;
  counts[Verdict::unsupported] = stored.unsupported;
  return counts;
}

ErrorMeasures restored_measures(const ErrorFigures& figures) {
  return {figures.score.value_or(0), figures.ulps.value_or(0), figures.relative_l2.value_or(0)};
}

void restore_summary(const StoredAccuracy& stored, const JsonNode& summary, AccuracyReport& report) {
  for (const char* key : {"passed", "failed", "unsupported", "by_op"}) required_key(summary.json(), key);
  report.counts = restored_counts(stored.total);
  for (const OpCounts& counts : stored.by_op) report.by_op[parse_name<Op>("op", counts.op)] = restored_counts(counts);
  report.seconds = summary["seconds"].amount().value_or(0);
  report.run_seconds = summary["run_seconds"].amount();
  report.harness_cpu_seconds = summary["cpu_seconds"]["harness"].amount().value_or(0);
  report.worker_cpu_seconds = summary["cpu_seconds"]["workers"].amount().value_or(0);
  report.harness_peak_bytes = summary["harness_peak_bytes"].count();
}

void restore_findings(const StoredAccuracy& stored, const std::vector<JsonNode>& lineages, AccuracyReport& report) {
  for (size_t i = 0; i < stored.findings.size(); ++i) {
    report.findings.push_back(stored.findings[i].parsed());
    Lineage& lineage = report.lineages.emplace_back(stored.findings[i].lineage);
    if (i >= lineages.size()) continue;
    lineage.first_case = lineages[i]["first_case"].count();
    lineage.rank = lineages[i]["rank"].count();
    lineage.is_shared = lineages[i]["shared"].flag();
    lineage.diagnoses = lineages[i]["diagnoses"].count();
  }
}

std::vector<ErrorMeasures> listed_errors(const JsonNode& lists) {
  std::vector<ErrorMeasures> errors(lists["score"].items().size());
  for (const auto& [name, measure] : error_measures) {
    const std::vector<Scalar> list = lists[name].scalars();
    if (list.size() != errors.size()) throw InputError("the lists of errors in for_merge differ in length");
    for (size_t i = 0; i < errors.size(); ++i) errors[i].*measure = list[i].real();
  }
  return errors;
}

std::vector<ErrorMeasures> errors_like(const ErrorRow& row) {
  constexpr int64_t most_made_up = 100'000;
  if (!row.worst.score) return {};
  std::vector errors(std::clamp<int64_t>(row.counts.judged(), 1, most_made_up), restored_measures(row.median));
  errors.back() = restored_measures(row.worst);
  return errors;
}

void restore_errors(const StoredAccuracy& stored, const std::vector<JsonNode>& lists, AccuracyReport& report) {
  for (size_t i = 0; i < stored.errors.size(); ++i) {
    const ErrorRow& row = stored.errors[i];
    report.accuracy[{parse_name<Op>("op", row.counts.op), row.dtype, row.algorithm}] = {
        restored_counts(row.counts), i < lists.size() ? listed_errors(lists[i]) : errors_like(row), row.routes,
        row.checks, row.output_rounding};
  }
}

CaseResult restored_case(const ReportedCase& row) {
  CaseResult result{.index = row.index,
                    .problem = row.object["case"].read_by(case_from_json),
                    .verdict = row.verdict,
                    .algorithm = row.algorithm,
                    .route = row.route,
                    .message = row.message};
  if (row.object["check"].is_present()) result.check = row.object["check"].name<Check>();
  if (row.errors.score) result.errors = restored_measures(row.errors);
  return result;
}

}  // namespace

AccuracyReport restore_accuracy_report(const Json& report) {
  const StoredAccuracy stored = read_accuracy_report(report);
  const JsonNode root(report);
  const JsonNode for_merge = root["for_merge"];
  const JsonNode all_reasons = for_merge["unsupported_reasons"];
  AccuracyReport restored{
      .environment = stored.environment,
      .stopped_because = stored.stopped_because,
      .lost_backend = stored.stopped_because.value_or("").starts_with(stopped_by_loss),
      .unsupported_reasons = all_reasons.is_present() ? all_reasons.counts() : stored.unsupported_reasons,
      .coverage = stored.coverage};
  required_key(root.required("environment").json(), "seed");
  restored.environment.description.domain = parse_domain(stored.domain);
  restored.environment.description.statistics = root["statistics"].counts();
  restore_summary(stored, root.required("summary"), restored);
  restore_findings(stored, for_merge["lineages"].items(), restored);
  restore_errors(stored, for_merge["errors"].items(), restored);
  for (const ReportedCase& row : stored.cases) restored.cases.push_back(restored_case(row));
  for (const JsonNode& result : root["known_entries"].items()) {
    restored.known_entries.push_back({result["entry"].read_by(known_entry_from_json), result["excluded_because"].text(),
                                      result["failed"].count(), result["passed"].count()});
  }
  for (const JsonNode& result : root["corpus"].items())
    restored.corpus[result["file"].text()] = result["status"].name<CorpusStatus>();
  return restored;
}

}  // namespace kerncheck
