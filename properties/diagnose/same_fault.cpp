#include "properties/diagnose/same_fault.hpp"

#include <algorithm>
#include <numeric>

#include "properties/diagnose/circumstance.hpp"
#include "properties/diagnose/experiments.hpp"

namespace kerncheck {
namespace {

/// Whether two findings differ only in which axis makes their case large enough.
bool differ_incidentally(const Finding& first, const std::vector<Condition>& first_needs, const Finding& second,
                         const std::vector<Condition>& second_needs) {
  const std::vector<Condition> needs = essential(first_needs);
  if (needs != essential(second_needs) || first.looks_like != second.looks_like) return false;
  if (first.kind == second.kind)
    return !needs.empty() || (!is_about_values(first.kind) && first.kind < FindingKind::error);
  // A stray write that puts back what it read shows only in the values.
  return !needs.empty() && std::min(first.kind, second.kind) == FindingKind::wrong_result &&
         std::max(first.kind, second.kind) == FindingKind::out_of_bounds;
}

}  // namespace

std::vector<Condition> essential(std::vector<Condition> conditions) {
  std::erase_if(conditions, [](const Condition& condition) { return condition.is_incidental(); });
  return conditions;
}

bool have_one_cause(const Finding& finding, const std::vector<Condition>& needs, const Finding& other,
                    const std::vector<Condition>& other_needs, const std::vector<std::vector<Condition>>& other_ways) {
  const auto covers = [&](const std::vector<Condition>& way) { return all_hold(way, finding.trial.problem); };
  const bool is_same_mistake = !finding.looks_like.empty() && finding.looks_like == other.looks_like;
  const bool is_same =
      is_same_mistake || std::ranges::any_of(other_ways, covers) || all_hold(needs, other.trial.problem);
  return (is_same && other.kind == finding.kind) || differ_incidentally(finding, needs, other, other_needs);
}

bool seem_one_fault(const Finding& a, const Finding& b) {
  if (a.trial.problem.op != b.trial.problem.op || a.known_reason != b.known_reason) return false;
  if (a.known_reason && a.kind == b.kind) return true;
  if (a.trial.earlier_calls.empty() != b.trial.earlier_calls.empty()) return false;
  if (!a.trial.earlier_calls.empty()) return a.kind == b.kind;
  const bool needs_algorithm = !algorithm_among(a.needs).empty() || !algorithm_among(b.needs).empty();
  if (needs_algorithm && a.trial.algorithm != b.trial.algorithm) return false;
  if (!a.explained_by.empty() && a.explained_by == b.explained_by) return true;
  const std::vector<Condition> needs = conditions_among(b.needs);
  return have_one_cause(a, conditions_among(a.needs), b, needs, {needs});
}

void sort_findings(AccuracyReport& report) {
  std::vector<size_t> order(report.findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    const Lineage& lineage = report.lineages[i];
    return std::tuple(report.findings[i].known_reason.has_value(), lineage.corpus_file.empty(), lineage.first_case,
                      lineage.rank);
  });
  std::vector<Finding> findings = std::exchange(report.findings, {});
  std::vector<Lineage> lineages = std::exchange(report.lineages, {});
  for (const size_t i : order) {
    report.findings.push_back(std::move(findings[i]));
    report.lineages.push_back(std::move(lineages[i]));
  }
}

}  // namespace kerncheck
