#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// Whether a finding of the report is worth a file: it can be made to happen again, is not known, and no case of the
/// corpus has shown its fault in `replays`.
bool is_new_to_corpus(const AccuracyReport& report, size_t finding, const std::vector<AccuracyReport>& replays);

/// Lists a case of the corpus that still fails among the report's findings, unless its fault is there already.
void add_corpus_finding(AccuracyReport& report, const Finding& finding, const Provenance& provenance);

/// Adds what came of replaying the corpus to the report of the run that followed. The run's counts stay its own, so
/// that they are the same with any corpus.
void add_corpus_results(AccuracyReport& report, const AccuracyReport& replayed);

/// Says in the claim how much of the corpus was replayed. It comes after the results, and before new files are added.
void add_corpus_to_claim(AccuracyReport& report, const std::string& folder);

}  // namespace kerncheck
