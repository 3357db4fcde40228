#include "reports/accuracy_reader.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "ops/case_json.hpp"
#include "ops/trial_json.hpp"
#include "reports/environment_json.hpp"

namespace kerncheck {
namespace {

OpCounts read_counts(std::string op, const JsonNode& counts) {
  return {std::move(op), counts["passed"].count(), counts["failed"].count(), counts["known"].count(),
          counts["unsupported"].count()};
}

ErrorRow read_error_row(const JsonNode& row) {
  const auto figures = [&](const char* statistic) {
    return ErrorFigures{row["score"][statistic].number(), row["ulps"][statistic].number(),
                        row["relative_l2"][statistic].number()};
  };
  return {.counts = read_counts(row.required("op").text(), row),
          .dtype = row["dtype"].text(),
          .algorithm = row["algorithm"].text(),
          .worst = figures("worst"),
          .median = figures("median"),
          .routes = row["routes"].counts(),
          .checks = row["checks"].counts(),
          .output_rounding = row["output_rounding"].is_present()
                                 ? std::optional(row["output_rounding"].name<OutputRounding>())
                                 : std::nullopt};
}

ReportedCase read_reported_case(const JsonNode& row) {
  return {.object = row,
          .index = row["index"].count(),
          .verdict = row.required("verdict").name<Verdict>(),
          .algorithm = row["algorithm"].text(),
          .route = row["route"].text(),
          .message = row["message"].text(),
          .errors = {row["score"].number(), row["ulps"].number(), row["relative_l2"].number()}};
}

std::vector<std::array<std::string, 2>> read_feature_pairs(const JsonNode& list) {
  std::vector<std::array<std::string, 2>> pairs;
  for (const JsonNode& pair : list.items()) {
    const std::vector<std::string> features = pair.texts();
    if (features.size() != 2) reject_value("a pair of features", "two texts", features);
    pairs.push_back({features[0], features[1]});
  }
  return pairs;
}

}  // namespace

Finding ReportedFinding::parsed() const {
  Finding finding = account;
  finding.kind = object["kind"].name<FindingKind>();
  finding.trial = object.read_by(trial_from_json);
  const JsonNode original = object["original_case"];
  finding.original = original.is_present() ? original.read_by(case_from_json) : finding.trial.problem;
  return finding;
}

ReportedFinding read_reported_finding(const JsonNode& object) {
  Finding account{.route = object["route"].text(),
                  .message = object["message"].text(),
                  .backend_output = object["backend_output"].text(),
                  .want = object["want"].scalars(),
                  .got = object["got"].scalars(),
                  .needs = object["needs"].texts(),
                  .looks_like = object["looks_like"].text(),
                  .effective_precision = object["effective_precision"].text(),
                  .where = object["where"].text(),
                  .original_where = object["original_where"].text(),
                  .found_at = object["found_at"].count(),
                  .shrink_steps = object["shrink_steps"].count(),
                  .occurrences = object["occurrences"].count()};
  const auto kept_whole = [&](const char* key) {
    return object[key].members().empty() ? "" : to_text(object[key].json());
  };
  account.declaration = kept_whole("declaration");
  account.plan = kept_whole("plan");
  account.evidence = kept_whole("evidence");
  for (const auto& [key, value] : object["explained_by"].members()) {
    account.explained_by += fmt::format("{}{}: {}", account.explained_by.empty() ? "" : ", ", to_text(key),
                                        value.is_present() ? to_text(value.json()) : "null");
  }
  Lineage lineage{
      .first_case = account.found_at, .device = object["device"].text(), .corpus_file = object["corpus_file"].text()};
  return {object, object.required("kind").text(), std::move(account), object["replay"].text(), std::move(lineage)};
}

StoredAccuracy read_accuracy_report(const Json& report) {
  const JsonNode root(report);
  const JsonNode summary = root["summary"];
  StoredAccuracy stored{.environment = read_environment(root["environment"]),
                        .domain = root["environment"]["domain"].text(),
                        .total = read_counts("", summary),
                        .unsupported_reasons = summary["unsupported_reasons"].counts()};
  if (!root["complete"].flag(true)) stored.stopped_because = root["stopped_because"].text();
  for (const auto& [op, counts] : summary["by_op"].members()) stored.by_op.push_back(read_counts(op, counts));
  for (const JsonNode& object : root.required("findings").items())
    stored.findings.push_back(read_reported_finding(object));
  for (const JsonNode& object : root["known_findings"].items())
    stored.findings.emplace_back(read_reported_finding(object)).account.known_reason = object["reason"].text();
  for (const JsonNode& row : root["accuracy"].items()) stored.errors.push_back(read_error_row(row));
  if (const JsonNode coverage = root["coverage"]; coverage.is_present()) {
    stored.coverage = {coverage["features"].count(), coverage["not_covered"].texts(), coverage["pairs"].count(),
                       read_feature_pairs(coverage["holes"]),
                       read_feature_pairs(root["for_merge"]["unexpected_pairs"])};
  }
  for (const JsonNode& row : root["cases"].items()) stored.cases.push_back(read_reported_case(row));
  return stored;
}

}  // namespace kerncheck
