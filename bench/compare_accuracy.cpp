#include <fmt/format.h>

#include <algorithm>

#include "bench/compare.hpp"
#include "bench/lost_support.hpp"
#include "ops/case_json.hpp"
#include "ops/case_text.hpp"
#include "ops/suite_line.hpp"
#include "properties/edit/condition.hpp"

namespace kerncheck {
namespace {

/// A lower score counts as this, being within the luck of the rounding: honest kernels reach 1 to 3, of a limit of 8.
constexpr double least_score_of_note = 0.25;
/// The median of fewer cases moves by itself when they are not the same ones.
constexpr int64_t fewest_cases_for_a_median = 20;

std::vector<Finding> parsed_findings(const NamedAccuracy& report) {
  std::vector<Finding> findings;
  findings.reserve(report.findings.size());
  for (const ReportedFinding& finding : report.findings) {
    findings.push_back(read_in(report.name, [&] {
      // Without its needs, an old finding would cover every new one of its op and kind.
      std::ignore = finding.object.required("needs");
      return finding.parsed();
    }));
  }
  return findings;
}

Change finding_change(ChangeKind change, const Finding& finding, const std::string& replay) {
  const Case& problem = finding.trial.problem;
  return {change, change == ChangeKind::new_finding,
          fmt::format("{}  {}  {}", name_of(problem.op), name_of(finding.kind), case_summary(problem)),
          finding.needs.empty() ? finding.message
                                : fmt::format("{}; needs {}", finding.message, fmt::join(finding.needs, ", ")),
          replay};
}

bool has_needs_of(const Finding& finding, const Case& problem) {
  return std::ranges::all_of(finding.needs, [&](const std::string& need) {
    try {
      const Condition condition(need);
      return condition.is_incidental() || condition.holds(problem);
    } catch (const InputError&) {
      // Not a condition on the case, such as an earlier call.
      return true;
    }
  });
}

/// Narrower than seem_one_fault, and one way only: a fault that shows on a case without all that it needed before may
/// well be the same one, but it has spread.
bool covers(const Finding& old, const Finding& fresh) {
  return old.kind == fresh.kind && old.trial.problem.op == fresh.trial.problem.op &&
         has_needs_of(old, fresh.trial.problem) &&
         (old.looks_like.empty() || fresh.looks_like.empty() || old.looks_like == fresh.looks_like);
}

void compare_findings(const NamedAccuracy& old, const NamedAccuracy& fresh, ReportDifference& difference) {
  const std::vector<Finding> before = parsed_findings(old);
  const std::vector<Finding> now = parsed_findings(fresh);
  for (size_t i = 0; i < now.size() && !now[i].known_reason; ++i) {
    const bool is_old = std::ranges::any_of(before, [&](const Finding& earlier) { return covers(earlier, now[i]); });
    difference.changes.push_back(
        finding_change(is_old ? ChangeKind::same_finding : ChangeKind::new_finding, now[i], fresh.findings[i].replay));
  }
  for (size_t i = 0; i < before.size() && !before[i].known_reason; ++i) {
    if (std::ranges::none_of(now, [&](const Finding& later) { return covers(before[i], later); }))
      difference.changes.push_back(finding_change(ChangeKind::fixed_finding, before[i], old.findings[i].replay));
  }
}

void compare_scores(const std::string& subject, std::string_view measure, double old, double fresh, double growth,
                    ReportDifference& difference) {
  const bool grew = fresh > growth * std::max(old, least_score_of_note);
  const bool fell = old > growth * std::max(fresh, least_score_of_note);
  if (grew || fell)
    difference.changes.push_back({grew ? ChangeKind::error_grew : ChangeKind::error_fell, grew, subject,
                                  fmt::format("the {} was {:.3g}, and is {:.3g}", measure, old, fresh)});
}

/// Of one op and dtype, over its algorithms: a backend may come to choose others.
struct PooledErrors {
  int64_t judged = 0;
  int64_t wrong = 0;
  double worst = 0;
  double weighted_medians = 0;
};

std::map<std::string, PooledErrors> pooled_errors(const StoredAccuracy& report) {
  std::map<std::string, PooledErrors> pools;
  for (const ErrorRow& row : report.errors) {
    PooledErrors& pool = pools[row.counts.op + "  " + row.dtype];
    pool.wrong += row.counts.failed + row.counts.known;
    pool.judged += row.counts.judged();
    pool.worst = std::max(pool.worst, row.worst.score.value_or(0));
    pool.weighted_medians += row.median.score.value_or(0) * static_cast<double>(row.counts.passed);
  }
  return pools;
}

/// Whether both drew from the same cases, as often and with the same seed, so that only the backend sets them apart.
bool are_like_runs(const StoredAccuracy& old, const StoredAccuracy& fresh) {
  const auto draws = [](const StoredAccuracy& report) {
    const Environment& run = report.environment;
    return std::tuple(run.seed, run.where, run.suite, run.shard_index, run.shard_count, run.kerncheck_version,
                      report.stopped_because.has_value(), report.total.judged());
  };
  return draws(old) == draws(fresh);
}

void compare_rows(const NamedAccuracy& old, const NamedAccuracy& fresh, double growth, ReportDifference& difference) {
  const bool is_like_run = are_like_runs(old, fresh);
  const std::map<std::string, PooledErrors> now = pooled_errors(fresh);
  const std::map<std::string, PooledErrors> before = pooled_errors(old);
  const auto total = [](const std::map<std::string, PooledErrors>& rows) {
    double count = 0;
    for (const auto& [subject, row] : rows) count += static_cast<double>(row.judged);
    return count;
  };
  const bool draws_alike = old.environment.where == fresh.environment.where;
  // Nothing judged at all is a loss too, and not a short run.
  const double scale = now.empty() ? 1 : total(now) / std::max(1.0, total(before));
  for (const auto& [subject, was] : before) {
    const auto found = now.find(subject);
    if (found == now.end()) {
      if (draws_alike && static_cast<double>(was.judged) * std::min(1.0, scale) >= fewest_cases_for_a_median)
        difference.changes.push_back({ChangeKind::became_unsupported, true, subject,
                                      fmt::format("{} such cases were judged, and none is now", was.judged)});
      continue;
    }
    const PooledErrors& is = found->second;
    ++difference.compared;
    // The scores of failures are told of by their findings.
    if (was.wrong > 0 || is.wrong > 0) continue;
    const size_t changes = difference.changes.size();
    if (std::min(was.judged, is.judged) >= fewest_cases_for_a_median)
      compare_scores(subject, "median score", was.weighted_medians / static_cast<double>(was.judged),
                     is.weighted_medians / static_cast<double>(is.judged), growth, difference);
    if (is_like_run && was.judged == is.judged && difference.changes.size() == changes)
      compare_scores(subject, "worst score", was.worst, is.worst, growth, difference);
  }
  std::ranges::move(lost_support(old, fresh, is_like_run), std::back_inserter(difference.changes));
}

/// One case of a suite, over its algorithms.
struct CaseRow {
  std::string subject;
  bool is_judged = false;
  bool is_wrong = false;
  double score = 0;
  std::string refusal;
};

std::map<std::string, CaseRow> case_rows(const NamedAccuracy& report) {
  std::map<std::string, CaseRow> rows;
  for (const ReportedCase& result : report.cases) {
    const Case problem = read_in(report.name, [&] { return result.object["case"].read_by(case_from_json); });
    CaseRow& row = rows[case_identity(problem)];
    row.subject =
        fmt::format("{}  {}", name_of(problem.op), problem.name.empty() ? case_summary(problem) : problem.name);
    row.is_judged |= result.verdict != Verdict::unsupported;
    row.is_wrong |= result.verdict == Verdict::failed || result.verdict == Verdict::known;
    if (result.verdict == Verdict::unsupported) row.refusal = result.message;
    row.score = std::max(row.score, result.errors.score.value_or(0));
  }
  return rows;
}

void compare_cases(const NamedAccuracy& old, const NamedAccuracy& fresh, double growth, ReportDifference& difference) {
  const std::map<std::string, CaseRow> now = case_rows(fresh);
  const bool has_same_data = old.environment.seed == fresh.environment.seed;
  for (const auto& [identity, was] : case_rows(old)) {
    const auto found = now.find(identity);
    if (found == now.end()) {
      difference.changes.push_back({ChangeKind::missing, false, was.subject, "the new report does not have it"});
      continue;
    }
    const CaseRow& is = found->second;
    if (was.is_judged && !is.is_judged)
      difference.changes.push_back({ChangeKind::became_unsupported, true, is.subject, is.refusal});
    if (!was.is_judged && is.is_judged)
      difference.changes.push_back({ChangeKind::became_supported, false, is.subject, "it is judged now"});
    if (!was.is_judged || !is.is_judged) continue;
    ++difference.compared;
    // On other data, a small case's score may be anything up to about 1.
    const double floor = has_same_data ? 0 : 1;
    if (!was.is_wrong && !is.is_wrong)
      compare_scores(is.subject, "score", std::max(floor, was.score), std::max(floor, is.score), growth, difference);
  }
}

}  // namespace

ReportDifference compare_accuracy(const NamedReport& old, const NamedReport& fresh, double growth) {
  const auto read = [](const NamedReport& report) {
    return NamedAccuracy{read_in(report.name, [&] { return read_accuracy_report(report.json); }), report.name};
  };
  const NamedAccuracy before = read(old);
  const NamedAccuracy now = read(fresh);
  ReportDifference difference;
  compare_findings(before, now, difference);
  if (!before.cases.empty() && !now.cases.empty()) {
    compare_cases(before, now, growth, difference);
  } else {
    compare_rows(before, now, growth, difference);
  }
  return difference;
}

}  // namespace kerncheck
