#pragma once

#include "properties/run/case_source.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

/// A slot in which every failure has been grouped, and so has its verdict.
struct SlotResult {
  std::vector<Refusal> refusals;
  /// One for each algorithm: on the case that was taken, if one was, and on its twin.
  std::vector<CaseResult> results;
  std::vector<CaseResult> twin_results;
};

/// A case and its twin count once, with their worst verdict.
void count_slot(AccuracyReport& report, const SlotResult& slot);

/// Puts the findings and their provenances in the order of a report: the corpus's, then by first case; known ones last.
void sort_findings(AccuracyReport& report);

}  // namespace kerncheck
