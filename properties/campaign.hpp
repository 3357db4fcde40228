#pragma once

#include "properties/coverage.hpp"
#include "properties/look_back.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {

/// The checks that are off unless asked for.
enum class Hazard { non_finite, concurrent };
constexpr auto names_of(Hazard /*tag*/) { return name_list("non_finite", "concurrent"); }

constexpr int64_t default_case_count = 5000;

struct CampaignOptions {
  uint64_t seed = 0;
  /// Slots, of all shards together.
  std::optional<int64_t> cases;
  std::optional<Seconds> time;
  Domain where;
  /// A name, preferred_algorithm or every_algorithm.
  std::string algorithm;
  int64_t shard_index = 0;
  int64_t shard_count = 1;
  /// Workers for generated cases.
  int64_t jobs = 1;
  std::optional<double> most_memory;
  std::set<Hazard> hazards;
  /// Ends the run at the first finding that is not a known one.
  bool stops_at_first = false;
  /// Those of a file, beside the backend's own.
  std::vector<KnownEntry> known;
  /// The findings are to become entries of that file.
  bool adds_known = false;
  /// If devices were chosen: that of the backend, and then of each that is added.
  std::vector<std::string> device_names;
};

/// Told how a run goes.
class CampaignObserver {
 public:
  virtual ~CampaignObserver() = default;
  /// `share` of the budget is used.
  virtual void progressed(const Counts& /*counts*/, double /*share*/) {}
  virtual void diagnosing(Op /*op*/, FindingKind /*kind*/) {}
};

/// One run of `check` or `replay` on one backend.
class Campaign {
 public:
  Campaign(Backend& backend, CampaignOptions options, CampaignObserver& observer);

  /// The same backend on another device, to share the cases with.
  void add_device(Backend& backend);

  /// Either gives all of the report but its environment, also after Ctrl-C or the loss of the backend.
  AccuracyReport run_generated();
  AccuracyReport run_listed(const std::vector<LocatedTrial>& trials);

 private:
  /// Triages a failure of the slot at hand.
  using Sorter = std::function<Verdict(FailingTrial)>;
  using Counter = std::function<void(SlotRun, const Sorter&)>;

  AccuracyReport run(const std::function<void()>& body);
  /// Gives whether all of this shard's slots were run.
  bool run_slots(const CaseSource& source, int64_t slots, int64_t jobs, const Counter& count_slot);
  void count_generated(SlotRun slot, const Sorter& sort);
  void count_listed(SlotRun slot, const Sorter& sort);
  /// Names a device that has the fault, unless all of several do.
  void name_device(Triage::Fault& fault);

  /// Adds a result for each algorithm, and gives the worst verdict.
  Verdict sort_failures(TrialRun run, int64_t index, const Sorter& sort, std::vector<CaseResult>& results);
  /// A known finding that needs no diagnosis, as the algorithm has given its cause.
  void note_broken_promise(Trial trial, const Outcome& outcome, int64_t index);
  void count(Op op, Verdict verdict, const std::string& reason = {});
  void count_accuracy(const std::vector<CaseResult>& results);
  [[nodiscard]] double share_of_time() const;
  /// Reports progress, and says whether the run should go on.
  bool goes_on(double share);

  Backend& backend_;
  CampaignOptions options_;
  CampaignObserver& observer_;
  /// What both the backend and the options allow.
  Domain domain_;
  TrialSettings settings_;
  std::deque<TrialRunner> devices_;
  KnownList known_;
  Triage triage_;
  CoverageTally coverage_;
  AccuracyReport report_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace kerncheck
