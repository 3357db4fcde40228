#include "properties/campaign.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "ops/case_text.hpp"
#include "properties/combine/same_fault.hpp"
#include "properties/evidence.hpp"
#include "properties/generated_cases.hpp"
#include "properties/listed_cases.hpp"

namespace kerncheck {
namespace {

/// After so many slots in a row for which nothing was accepted, there is no point in more.
constexpr int64_t most_empty_slots = 3;
/// Reasons often quote sizes. Past this many different ones, the rest are counted together.
constexpr size_t most_reasons_counted = 100'000;

Verdict worse(Verdict a, Verdict b) {
  constexpr std::array rising{Verdict::unsupported, Verdict::passed, Verdict::known, Verdict::failed};
  return std::ranges::find(rising, a) < std::ranges::find(rising, b) ? b : a;
}

}  // namespace

Campaign::Campaign(Backend& backend, CampaignOptions options, CampaignObserver& observer)
    : backend_(backend),
      options_(std::move(options)),
      observer_(observer),
      domain_(intersection(backend.description().domain.value_or(Domain{}), options_.where)),
      settings_{options_.algorithm, options_.hazards.contains(Hazard::concurrent)},
      known_(options_.known, backend.name(), backend.description()),
      triage_(known_, domain_, [this](const FailingTrial& e) { observer_.diagnosing(e.problem().op, e.kind()); }) {
  add_device(backend);
}

void Campaign::add_device(Backend& backend) {
  devices_.emplace_back(backend,
                        TrialRunnerOptions{options_.hazards.contains(Hazard::non_finite), options_.most_memory});
}

AccuracyReport Campaign::run(const std::function<void()>& body) {
  start_ = std::chrono::steady_clock::now();
  report_.environment.description = backend_.description();
  const auto until_stopped = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const Interrupted&) {
      report_.stopped_because = stopped_by_signal;
    } catch (const BackendUnavailable& error) {
      report_.lost_backend = true;
      report_.stopped_because = fmt::format("{}: {}", stopped_by_loss, error.what());
    }
  };
  until_stopped(body);
  for (Triage::Fault& fault : triage_.faults()) {
    until_stopped([&] { name_device(fault); });
    report_.findings.push_back(std::move(fault.finding));
    report_.lineages.push_back(std::move(fault.lineage));
  }
  sort_findings(report_);
  report_.known_entries = known_.results();
  report_.seconds = Seconds(std::chrono::steady_clock::now() - start_).count();
  return std::move(report_);
}

void Campaign::name_device(Triage::Fault& fault) {
  if (options_.device_names.empty()) return;
  const auto has_shown = [&](const TrialRunner& device) { return fault.trial_runners.contains(&device); };
  fault.lineage.device = options_.device_names[std::ranges::find_if(devices_, has_shown) - devices_.begin()];
  const auto has_it = [&](TrialRunner& device) {
    return has_shown(device) || Experiments(device, {}).run_on_fresh_worker(fault.finding.trial).has_value();
  };
  if (devices_.size() > 1 && std::ranges::all_of(devices_, has_it)) fault.lineage.device.clear();
}

AccuracyReport Campaign::run_generated() {
  AccuracyReport report = run([&] {
    const Description& description = backend_.description();
    GeneratedCases cases({options_.seed, domain_, description.compiles_on}, settings_, triage_);
    if (!cases.can_draw()) {
      const std::string declared = domain_text(description.domain.value_or(Domain{}));
      report_.stopped_because =
          declared.empty()
              ? "no case could be drawn that meets --op and --where"
              : fmt::format("no case could be drawn that is in the backend's domain ({}) and meets --op and --where",
                            declared);
      return;
    }
    const bool is_one_algorithm = options_.algorithm != preferred_algorithm && options_.algorithm != every_algorithm;
    if (!description.domain || is_one_algorithm) cases.learn(devices_.front());
    int64_t empty_slots = 0;
    run_slots(cases, options_.cases.value_or(INT64_MAX), options_.jobs, [&](SlotRun slot, const Sorter& sort) {
      empty_slots = slot.runs.empty() ? empty_slots + 1 : 0;
      count_generated(std::move(slot), sort);
      if (empty_slots == most_empty_slots) report_.stopped_because = "no more cases were found that the backend takes";
    });
  });
  report.coverage = coverage_.result();
  return report;
}

AccuracyReport Campaign::run_listed(const std::vector<LocatedTrial>& trials) {
  return run([&] {
    const ListedCases cases(trials, options_.where, settings_, options_.seed);
    const int64_t slots = std::min(cases.size(), options_.cases.value_or(INT64_MAX));
    const bool is_whole =
        run_slots(cases, slots, 1, [&](SlotRun slot, const Sorter& sort) { count_listed(std::move(slot), sort); });
    if (!is_whole && !report_.stopped_because) report_.stopped_because = "the time ran out";
    report_.run_seconds = 0;
    for (TrialRunner& device : devices_) *report_.run_seconds += device.backend().time_running().count();
  });
}

bool Campaign::run_slots(const CaseSource& source, int64_t slots, int64_t jobs, const Counter& count_slot) {
  const SlotRange own{options_.shard_index, slots, options_.shard_count};
  SlotRunner runner(devices_, jobs, own, source);
  LookBack look_back(source, triage_, own, [&] { return slots == INT64_MAX || share_of_time() >= 1; });
  while (const std::optional<int64_t> slot = runner.next_slot()) {
    if (!goes_on(static_cast<double>(*slot) / static_cast<double>(slots))) break;
    SlotRun run = runner.take();
    const int64_t index = run.index;
    const bool as_given = run.as_given;
    count_slot(std::move(run), [&](FailingTrial failing) {
      const SlotRunner::Loan loan = runner.borrow();
      Triage::Origin origin{loan.trial_runner, index, as_given};
      origin.becomes_known = options_.adds_known;
      const Op op = failing.problem().op;
      if (own.step > 1) origin.look_back = [&] { return look_back.advance(loan.trial_runner, op, *slot); };
      return triage_.add(std::move(failing), origin);
    });
  }
  report_.environment.description.statistics = runner.finish();
  return !runner.next_slot();
}

void Campaign::count_generated(SlotRun slot, const Sorter& sort) {
  for (const auto& [op, reason] : slot.refusals) count(op, Verdict::unsupported, reason);
  if (slot.runs.empty()) return;
  const Case problem = slot.runs.front().trial.problem;
  std::vector<CaseResult> results;
  Verdict verdict = sort_failures(std::move(slot.runs.front()), slot.index, sort, results);
  count_accuracy(results);
  coverage_.add(problem);
  if (slot.runs.size() > 1)
    verdict = worse(verdict, sort_failures(std::move(slot.runs.back()), slot.index, sort, results));
  count(problem.op, verdict);
}

void Campaign::count_listed(SlotRun slot, const Sorter& sort) {
  std::vector<CaseResult> results;
  const Verdict verdict = sort_failures(std::move(slot.runs.front()), slot.index, sort, results);
  count(results.front().problem.op, verdict, results.front().message);
  count_accuracy(results);
  std::ranges::move(results, std::back_inserter(report_.cases));
}

Verdict Campaign::sort_failures(TrialRun run, int64_t index, const Sorter& sort, std::vector<CaseResult>& results) {
  const Trial& trial = run.trial;
  Verdict worst = Verdict::unsupported;
  for (Outcome& outcome : run.outcomes) {
    CaseResult result{
        index, trial.problem, Verdict::passed,        outcome.algorithm.name, outcome.route, outcome.errors,
        "",    outcome.check, outcome.output_rounding};
    if (outcome.refusal) {
      result.verdict = Verdict::unsupported;
      result.message = *outcome.refusal;
    } else if (outcome.failure) {
      result.message = outcome.failure->message;
      try {
        result.verdict = sort({trial, std::move(outcome)});
      } catch (const Interrupted&) {
        count(trial.problem.op, Verdict::failed);
        throw;
      }
    } else if (outcome.broken_promise) {
      result.verdict = Verdict::known;
      result.message = *outcome.broken_promise;
      note_broken_promise(trial, outcome, index);
    } else {
      const bool with_non_finite =
          trial.probe ? trial.probe == Probe::non_finite : options_.hazards.contains(Hazard::non_finite);
      known_.count_pass(trial, result.algorithm, with_non_finite);
    }
    worst = worse(worst, result.verdict);
    results.push_back(std::move(result));
  }
  return worst;
}

void Campaign::note_broken_promise(Trial trial, const Outcome& outcome, int64_t index) {
  const Promise& promise = outcome.algorithm.promised.value();
  const auto same = std::ranges::find_if(report_.findings, [&](const Finding& finding) {
    return finding.trial.problem.op == trial.problem.op && finding.known_reason == promise.reason;
  });
  if (same != report_.findings.end()) {
    ++same->occurrences;
    return;
  }
  trial.algorithm = outcome.algorithm.name;
  report_.findings.push_back(
      {.kind = FindingKind::precision,
       .trial = trial,
       .route = outcome.route,
       .message = fmt::format("{}: right for sums in {}, but {} was promised", outcome.broken_promise.value(),
                              name_of(accumulator_of(outcome.algorithm, trial.problem)), name_of(promise.accumulator)),
       .original = trial.problem,
       .found_at = index,
       .known_reason = promise.reason});
  add_evidence(outcome, report_.findings.back());
  report_.lineages.push_back({.first_case = index});
}

void Campaign::count(Op op, Verdict verdict, const std::string& reason) {
  ++report_.counts[verdict];
  ++report_.by_op[op][verdict];
  if (verdict != Verdict::unsupported) return;
  auto& reasons = report_.unsupported_reasons;
  ++reasons[reasons.size() < most_reasons_counted || reasons.contains(reason) ? reason : std::string(other_reasons)];
}

void Campaign::count_accuracy(const std::vector<CaseResult>& results) {
  for (const CaseResult& result : results) {
    if (result.verdict == Verdict::unsupported) continue;
    AccuracyRow& row = report_.accuracy[{result.problem.op, dtype_summary(result.problem), result.algorithm}];
    ++row.counts[result.verdict];
    ++row.checks[std::string(name_of(result.check))];
    if (!result.route.empty()) ++row.routes[result.route];
    row.output_rounding = std::max(row.output_rounding, result.output_rounding);
    if (result.errors) row.errors.push_back(*result.errors);
  }
}

double Campaign::share_of_time() const {
  return options_.time ? (std::chrono::steady_clock::now() - start_) / *options_.time : 0;
}

bool Campaign::goes_on(double share) {
  throw_if_interrupted();
  share = std::max(share, share_of_time());
  observer_.progressed(report_.counts, std::min(1.0, share));
  if (options_.stops_at_first && report_.counts[Verdict::failed] > 0)
    report_.stopped_because = stopped_at_first_finding;
  return share < 1 && !report_.stopped_because;
}

}  // namespace kerncheck
