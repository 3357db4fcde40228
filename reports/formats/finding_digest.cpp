#include "reports/formats/finding_digest.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"
#include "ops/case_json.hpp"
#include "ops/case_text.hpp"
#include "ops/geometry.hpp"
#include "reports/counted.hpp"
#include "reports/formats/plain_text.hpp"

namespace kerncheck::formats {
namespace {

std::string first_values(const std::vector<Scalar>& values, DType dtype) {
  constexpr size_t most_shown = 12;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(values.size(), most_shown); ++i) items.push_back(scalar_text(values[i], dtype));
  if (values.size() > most_shown) items.push_back(fmt::format("... {} more", values.size() - most_shown));
  return items.empty() ? "" : "[" + joined(items, ", ") + "]";
}

std::string given_input(const JsonNode& problem, const std::string& tensor, const std::vector<Scalar>& values) {
  try {
    const Case parsed = case_from_json(problem.json());
    const auto role = parse_name<Role>("tensor", tensor);
    return tensor + (role == output_role(parsed.op) ? " before=" : "=") + first_values(values, dtype_of(parsed, role));
  } catch (const InputError&) {
    return tensor + "=" + first_values(values, DType::f64);
  }
}

std::string given_inputs(const JsonNode& finding) {
  std::vector<std::string> tensors;
  for (const auto& [tensor, values] : finding["inputs"].members())
    tensors.push_back(given_input(finding["case"], tensor, values.scalars()));
  return joined(tensors, "  ");
}

std::string earlier_calls(const JsonNode& finding) {
  std::vector<std::string> calls;
  for (const JsonNode& call : finding["earlier_calls"].items()) {
    const CaseDigest problem = case_digest(call["case"]);
    calls.push_back(joined({problem.op, problem.summary}, "  "));
  }
  return joined(calls, "\n");
}

std::string first_sighting(const ReportedFinding& finding) {
  if (!finding.object["found_at"].is_present()) return "";
  const CaseDigest original = case_digest(finding.object["original_case"]);
  const int64_t steps = finding.account.shrink_steps;
  const int64_t occurrences = finding.account.occurrences;
  return joined(
      {fmt::format("at case {}{}", finding.account.found_at, original.name.empty() ? "" : " (" + original.name + ")"),
       steps > 0 ? "shrunk in " + counted(steps, "step") : "",
       occurrences > 1 ? fmt::format("seen {} times", occurrences) : ""},
      ", ");
}

}  // namespace

CaseDigest case_digest(const JsonNode& problem) {
  if (!problem.is_present()) return {};
  CaseDigest digest{.name = problem["name"].text(), .op = problem["op"].text()};
  try {
    const Case parsed = case_from_json(problem.json());
    digest.dtype = dtype_summary(parsed);
    digest.summary = case_summary(parsed);
    digest.output_shape = shape_of(parsed, output_role(parsed.op));
    digest.output_dtype = dtype_of(parsed, output_role(parsed.op));
  } catch (const InputError&) {
    digest.summary = to_text(problem.json());
  }
  return digest;
}

FindingDigest finding_digest(const ReportedFinding& finding) {
  const Finding& account = finding.account;
  FindingDigest digest{.kind = finding.kind,
                       .problem = case_digest(finding.object.required("case")),
                       .message = account.message,
                       .needs = joined(account.needs, ", "),
                       .is_known = account.known_reason.has_value(),
                       .found_at = account.found_at,
                       .want = account.want,
                       .got = account.got,
                       .replay = finding.replay};
  const std::string algorithm = finding.object["algorithm"].text();
  digest.facts = {
      {"after", earlier_calls(finding.object)},
      {"case", digest.problem.summary},
      {"inputs", given_inputs(finding.object)},
      {"want", first_values(digest.want, digest.problem.output_dtype)},
      {"got", first_values(digest.got, digest.problem.output_dtype)},
      {"what", digest.message},
      {"where", digest.want.size() == 1 ? "" : account.where},
      {"needs", digest.needs},
      {"looks like", account.looks_like},
      {"bits", account.effective_precision},
      {"note",
       account.explained_by.empty() ? "" : "it would pass if the algorithm declared {" + account.explained_by + "}"},
      {"via", joined({algorithm == "default" ? "" : algorithm, account.route}, ", ")},
      {"device", finding.lineage.device},
      {"found", first_sighting(finding)},
      {"corpus", finding.lineage.corpus_file},
      {"printed", account.backend_output},
      {"known", account.known_reason.value_or("")}};
  std::erase_if(digest.facts, [](const Fact& fact) { return fact.text.empty(); });
  return digest;
}

std::string finding_lines(const FindingDigest& finding) {
  // A kernel may print without end, and the replay line must not be crowded out.
  constexpr size_t longest_fact = 2000;
  std::vector<Fact> facts = finding.facts;
  for (Fact& fact : facts) fact.text = clipped(fact.text, longest_fact);
  facts.push_back({"replay", finding.replay});
  return two_columns(facts);
}

}  // namespace kerncheck::formats
