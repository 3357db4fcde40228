#include "properties/report/corpus_results.hpp"

#include <algorithm>

#include "properties/diagnose/same_fault.hpp"
#include "properties/report/tally.hpp"

namespace kerncheck {

static bool shows_fault_of(const Finding& from_corpus, const AccuracyReport& report, size_t finding) {
  const auto is_same = [&](const Finding& other) { return seem_one_fault(from_corpus, other); };
  return is_same(report.findings[finding]) || std::ranges::any_of(report.provenances[finding].variants, is_same);
}

bool is_new_to_corpus(const AccuracyReport& report, size_t finding, const std::vector<AccuracyReport>& replays) {
  const Provenance& provenance = report.provenances[finding];
  if (report.findings[finding].known_reason || provenance.variants.empty() || !provenance.corpus_file.empty())
    return false;
  return std::ranges::none_of(replays, [&](const AccuracyReport& replay) {
    return std::ranges::any_of(replay.findings,
                               [&](const Finding& stored) { return shows_fault_of(stored, report, finding); });
  });
}

void add_corpus_finding(AccuracyReport& report, const Finding& finding, const Provenance& provenance) {
  for (size_t i = 0; i < report.findings.size(); ++i) {
    const std::string& file = report.provenances[i].corpus_file;
    if (file.empty() ? shows_fault_of(finding, report, i) : file == provenance.corpus_file) return;
  }
  report.findings.push_back(finding);
  report.provenances.push_back(provenance);
}

void add_corpus_results(AccuracyReport& report, const AccuracyReport& replayed) {
  for (size_t i = 0; i < replayed.findings.size(); ++i)
    add_corpus_finding(report, replayed.findings[i], replayed.provenances[i]);
  sort_findings(report);
  for (const auto& [file, status] : replayed.corpus) report.corpus[file] = std::max(report.corpus[file], status);
  for (size_t i = 0; i < replayed.known_entries.size(); ++i) {
    const EntryResult& part = replayed.known_entries[i];
    if (i == report.known_entries.size()) report.known_entries.push_back({part.entry, part.excluded_because});
    // Every shard replays the corpus, and one is to count it.
    if (report.environment.shard_index != 0) continue;
    report.known_entries[i].failed += part.failed;
    report.known_entries[i].passed += part.passed;
  }
  if (report.claim && replayed.claim) report.claim->stalls += replayed.claim->stalls;
  report.seconds += replayed.seconds;
  report.lost_backend |= replayed.lost_backend;
  report.was_interrupted |= replayed.was_interrupted;
  if (replayed.stopped_because) report.stopped_because = replayed.stopped_because;
}

void add_corpus_to_claim(AccuracyReport& report, const std::string& folder) {
  Claim& claim = report.claim ? *report.claim : report.claim.emplace();
  claim.corpus = folder;
  claim.corpus_cases = std::ssize(report.corpus);
  claim.corpus_replayed =
      std::ranges::count_if(report.corpus, [](const auto& file) { return file.second != CorpusStatus::not_tried; });
}

}  // namespace kerncheck
