#include "properties/report/tally.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/case_text.hpp"

namespace kerncheck {
namespace {

Verdict worst_of(const std::vector<CaseResult>& results, Verdict worst) {
  constexpr std::array rising{Verdict::unsupported, Verdict::passed, Verdict::known, Verdict::failed};
  for (const CaseResult& result : results)
    worst = *std::max(std::ranges::find(rising, worst), std::ranges::find(rising, result.verdict));
  return worst;
}

}  // namespace

void count_slot(AccuracyReport& report, const SlotResult& slot) {
  for (const auto& [op, reason] : slot.refusals) count_case(report, op, Verdict::unsupported, reason);
  if (slot.results.empty()) return;
  const Verdict verdict = worst_of(slot.twin_results, worst_of(slot.results, Verdict::unsupported));
  count_case(report, slot.results.front().problem.op, verdict, slot.results.front().message);
  for (const CaseResult& result : slot.results) {
    if (result.verdict == Verdict::unsupported) continue;
    AccuracyRow& row = report.accuracy[{result.problem.op, dtype_summary(result.problem), result.algorithm}];
    ++row.counts[result.verdict];
    ++row.checks[std::string(name_of(result.check))];
    if (!result.route.empty()) ++row.routes[result.route];
    row.output_rounding = std::max(row.output_rounding, result.output_rounding);
    if (result.errors) row.errors.push_back(*result.errors);
  }
}

void count_case(AccuracyReport& report, Op op, Verdict verdict, const std::string& reason) {
  // Reasons often quote sizes. Past this many different ones, the rest are counted together.
  constexpr size_t most_reasons = 100'000;
  ++report.counts[verdict];
  ++report.by_op[op][verdict];
  if (verdict != Verdict::unsupported) return;
  auto& reasons = report.unsupported_reasons;
  ++reasons[reasons.size() < most_reasons || reasons.contains(reason) ? reason : std::string(other_reasons)];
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
