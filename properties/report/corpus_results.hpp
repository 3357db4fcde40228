#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// Whether a case of the corpus shows the fault of the report's finding.
bool shows_fault_of(const Finding& from_corpus, const AccuracyReport& report, size_t finding);

/// Lists a case of the corpus that still fails among the report's findings, unless its fault is there already.
void add_corpus_finding(AccuracyReport& report, const Finding& finding, const Lineage& lineage);

/// Adds what came of replaying the corpus to the report of the run that followed. The run's counts stay its own, so
/// that they are the same with any corpus.
void add_corpus_results(AccuracyReport& report, const AccuracyReport& replayed);

}  // namespace kerncheck
