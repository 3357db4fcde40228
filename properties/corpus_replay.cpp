#include "properties/campaign.hpp"

namespace kerncheck {

AccuracyReport replay_corpus(const std::vector<LocatedTrial>& corpus, Backend& backend, const CampaignOptions& run,
                             size_t device, CampaignObserver& observer) {
  CampaignOptions options{.time = run.time,
                          .where = run.where,
                          .algorithm = run.algorithm == every_algorithm ? "" : run.algorithm,
                          .most_memory = run.most_memory,
                          .hazards = run.hazards,
                          .stops_at_first = run.stops_at_first,
                          .known = run.known,
                          .save_draft = run.save_draft};
  if (!run.device_names.empty()) options.device_names = {run.device_names[device]};
  AccuracyReport report = Campaign(backend, options, observer).run_listed(corpus);
  for (const LocatedTrial& stored : corpus) report.corpus[stored.location] = CorpusStatus::not_tried;
  for (const CaseResult& result : report.cases) {
    // By verdict.
    constexpr std::array statuses{CorpusStatus::passes, CorpusStatus::still_fails, CorpusStatus::known,
                                  CorpusStatus::not_tried};
    CorpusStatus& status = report.corpus[corpus[result.index].location];
    status = std::max(status, statuses[static_cast<size_t>(result.verdict)]);
  }
  for (size_t i = 0; i < report.findings.size(); ++i)
    report.provenances[i].corpus_file = corpus[report.findings[i].found_at].location;
  return report;
}

}  // namespace kerncheck
