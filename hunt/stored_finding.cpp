#include "hunt/stored_finding.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "core/json_parser.hpp"
#include "core/text_file.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "ops/suite_line.hpp"
#include "reports/accuracy_reader.hpp"
#include "reports/stored_report.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {
namespace {

void check_output_count(const Values& values, std::string_view key, const Case& problem) {
  const int64_t count = element_count(shape_of(problem, output_role(problem.op)));
  if (!values.empty() && std::ssize(values) != count)
    throw InputError(fmt::format("{} has {} values, but the output has {}", key, values.size(), count));
}

StoredFinding diagnosed(const ReportedFinding& reported, const Environment& environment) {
  const Finding finding = reported.parsed();
  check_output_count(finding.want, "want", finding.trial.problem);
  check_output_count(finding.got, "got", finding.trial.problem);
  return {.trial = finding.trial,
          .kind = finding.kind,
          .message = finding.message,
          .looks_like = finding.looks_like,
          .needs = finding.needs,
          .want = finding.want,
          .got = finding.got,
          .original = reported.object["original_case"].is_present() ? std::optional(finding.original) : std::nullopt,
          .backend = environment.backend,
          .backend_env = environment.backend_env};
}

/// One entry for each trial of the objects: none for a bare case or a record. A performance report gives no entries.
std::vector<std::optional<StoredFinding>> diagnoses_in(const std::vector<Json>& objects) {
  std::vector<std::optional<StoredFinding>> diagnoses;
  for (const Json& object : objects) {
    if (find_key(object, "schema") == nullptr) {
      diagnoses.emplace_back();
      if (object.contains("kind")) diagnoses.back() = diagnosed(read_reported_finding(JsonNode(object)), {});
    } else if (kind_of(object) == ReportKind::accuracy) {
      const StoredAccuracy report = read_accuracy_report(object);
      for (const ReportedFinding& finding : report.findings)
        diagnoses.emplace_back(diagnosed(finding, report.environment));
    }
  }
  return diagnoses;
}

void mark_failures_in_bench(const Json& report, std::vector<StoredFinding>& findings) {
  for (const JsonNode& result : JsonNode(report)["results"].items()) {
    if (result["status"].text() != "failed") continue;
    const std::string identity = case_identity(result["case"].read_by(case_from_json));
    for (StoredFinding& finding : findings) finding.failed_in_bench |= case_identity(finding.trial.problem) == identity;
  }
}

/// The top-level objects of a text that parse_trials has taken: one, a list, or one on each line. Otherwise none.
std::vector<Json> objects_in(std::string_view text) {
  try {
    const Json whole = parse_json(text);
    return whole.is_array() ? std::vector<Json>(whole.begin(), whole.end()) : std::vector<Json>(1, whole);
  } catch (const InputError&) {
    // Several values, then.
  }
  std::vector<Json> objects;
  try {
    while (!text.empty()) {
      const std::string_view line = take_line(text);
      if (starts_with_json_object(line)) objects.push_back(parse_json(line));
    }
  } catch (const InputError&) {
    return {};
  }
  return objects;
}

}  // namespace

std::vector<StoredFinding> read_findings(const std::string& file_or_json) {
  const size_t start = file_or_json.find_first_not_of(" \t\n");
  std::error_code ignored;
  const bool is_json = start != std::string::npos && (file_or_json[start] == '{' || file_or_json[start] == '[') &&
                       !std::filesystem::exists(file_or_json, ignored);
  const std::string source = is_json ? "the argument" : source_name(file_or_json);
  const std::string text = is_json ? file_or_json : read_text_file(file_or_json);
  const TrialFile file = parse_trials(text, source);

  std::vector<StoredFinding> findings(file.trials.size());
  for (size_t i = 0; i < findings.size(); ++i) findings[i].trial = file.trials[i].trial;
  const std::vector<Json> objects = objects_in(text);
  const auto diagnoses = read_in(source, [&] { return diagnoses_in(objects); });
  if (diagnoses.size() == findings.size()) {
    for (size_t i = 0; i < findings.size(); ++i) findings[i] = diagnoses[i].value_or(findings[i]);
  } else if (file.report_backend || (objects.empty() && text.find("\"kind\"") != std::string::npos)) {
    // Only a table of cases, or a performance report, has no diagnosis to lose.
    throw InputError(source + ": give one report, one finding, a list of findings, or one on each line");
  } else {
    for (const Json& report : objects) read_in(source, [&] { mark_failures_in_bench(report, findings); });
  }
  return findings;
}

}  // namespace kerncheck
