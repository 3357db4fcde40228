#include <algorithm>
#include <set>

#include "bench/statistics.hpp"
#include "bench/stored_items.hpp"
#include "ops/case_json.hpp"
#include "ops/case_text.hpp"
#include "ops/suite_line.hpp"

namespace kerncheck {
namespace {

struct StoredTiming {
  int64_t index = 0;
  Case problem;
  std::string identity;
  std::string backend;
  std::string algorithm;
  TimingStatus status = TimingStatus::timed;
  std::string message;
  std::string replay;
  Samples samples;
};

Samples read_samples(const Json& lists) {
  const auto is_time = [](const Json& value) { return value.is_number() && value > 0; };
  const auto is_worker = [&](const Json& list) {
    return list.is_array() && !list.empty() && std::ranges::all_of(list, is_time);
  };
  if (!lists.is_array() || lists.empty() || !std::ranges::all_of(lists, is_worker))
    reject_value("samples", "a list of positive times for each worker", lists);
  return lists.get<Samples>();
}

StoredTiming read_timing(const Json& object) {
  StoredTiming timing{.index = read_integer(required_key(object, "index"), "index", 0, INT64_MAX),
                      .problem = case_from_json(required_key(object, "case")),
                      .backend = read_string(required_key(object, "backend"), "backend"),
                      .algorithm = text_or_empty(object, "algorithm"),
                      .status = read_name<TimingStatus>(required_key(object, "status"), "status"),
                      .message = text_or_empty(object, "message"),
                      .replay = text_or_empty(object, "replay")};
  timing.identity = case_identity(timing.problem);
  if (timing.status == TimingStatus::timed) timing.samples = read_samples(required_key(object, "samples"));
  return timing;
}

class StoredTimings {
 public:
  StoredTimings(const NamedReport& report, const std::optional<std::string>& baseline)
      : all(read_items(report, "results", read_timing)) {
    struct Listed {
      std::string label;
      bool is_against;
    };
    const auto listed = read_items(report, "backends", [](const Json& object) {
      return Listed{read_string(required_key(object, "backend"), "backend"),
                    read_bool(required_key(object, "against"), "against")};
    });
    std::vector<std::string> labels;
    for (const Listed& backend : listed) {
      labels.push_back(backend.label);
      if (!backend.is_against && backend.label != baseline) subjects.push_back(backend.label);
    }
    if (baseline && std::ranges::count(labels, *baseline) == 0) {
      throw InputError(fmt::format("{}: --baseline {} was not timed in it; it has {}", report.name, *baseline,
                                   fmt::join(labels, ", ")));
    }
    for (const StoredTiming& timing : all) by_case_[{timing.identity, timing.backend}].push_back(&timing);
    const Json* algorithm = find_key(report.json["environment"], "algorithm");
    has_every_algorithm_ = algorithm != nullptr && *algorithm == every_algorithm;
  }

  /// A backend's own choice is its own choice, whichever algorithm that has become.
  [[nodiscard]] const StoredTiming* find(const StoredTiming& like, const std::string& backend, bool takes_any) const {
    const auto found = by_case_.find({like.identity, backend});
    if (found == by_case_.end()) return nullptr;
    for (const StoredTiming* timing : found->second) {
      if (timing->algorithm == like.algorithm) return timing;
    }
    const StoredTiming* first = found->second.front();
    return takes_any || !has_every_algorithm_ || first->algorithm.empty() ? first : nullptr;
  }

  std::vector<StoredTiming> all;
  /// The backends that the run was about.
  std::vector<std::string> subjects;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<const StoredTiming*>> by_case_;
  bool has_every_algorithm_ = false;
};

/// By name; and of those that are left, as with two builds in two folders, by order.
std::map<std::string, std::string> pair_backends(std::vector<std::string> old, std::vector<std::string> fresh) {
  std::map<std::string, std::string> pairs;
  for (const std::string& label : fresh) {
    if (std::erase(old, label) > 0) pairs[label] = label;
  }
  std::erase_if(fresh, [&](const std::string& label) { return pairs.contains(label); });
  for (size_t i = 0; i < fresh.size() && fresh.size() == old.size(); ++i) pairs[old[i]] = fresh[i];
  return pairs;
}

std::string subject_of(const StoredTiming& timing) {
  return fmt::format("{}  {}  on {}{}{}", name_of(timing.problem.op),
                     timing.problem.name.empty() ? case_summary(timing.problem) : timing.problem.name, timing.backend,
                     timing.algorithm.empty() ? "" : ", ", timing.algorithm);
}

std::optional<Change> change_of_status(const StoredTiming& old, const StoredTiming& fresh) {
  const auto change = [&](ChangeKind kind, bool is_regression) {
    return Change{kind, is_regression, subject_of(fresh), fresh.message.empty() ? "it is timed now" : fresh.message,
                  fresh.replay};
  };
  const bool was_wrong = old.status == TimingStatus::failed || old.status == TimingStatus::known;
  if (fresh.status == TimingStatus::failed)
    return change(was_wrong ? ChangeKind::same_finding : ChangeKind::new_finding, !was_wrong);
  if (fresh.status == old.status || fresh.status == TimingStatus::known) return std::nullopt;
  if (fresh.status == TimingStatus::unsupported) return change(ChangeKind::became_unsupported, !was_wrong);
  return change(was_wrong ? ChangeKind::fixed_finding : ChangeKind::became_supported, false);
}

std::optional<Estimate> estimate_of(const StoredTiming& timing, const StoredTimings& report,
                                    const std::optional<std::string>& baseline) {
  if (!baseline) return with_drift_between_runs(estimate_quick_time(timing.samples));
  const StoredTiming* yardstick = report.find(timing, *baseline, true);
  if (yardstick == nullptr || yardstick->samples.empty()) return std::nullopt;
  return estimate_ratio(timing.samples, yardstick->samples);
}

}  // namespace

ReportDifference compare_performance(const NamedReport& old, const NamedReport& fresh,
                                     const SpeedComparisonOptions& options) {
  const StoredTimings before(old, options.baseline);
  const StoredTimings now(fresh, options.baseline);
  const std::map<std::string, std::string> pairs = pair_backends(before.subjects, now.subjects);
  ReportDifference difference;
  std::vector<Estimate> ratios;
  std::set<const StoredTiming*> matched;
  for (const StoredTiming& was : before.all) {
    if (std::ranges::count(before.subjects, was.backend) == 0) continue;
    const StoredTiming* is = pairs.contains(was.backend) ? now.find(was, pairs.at(was.backend), false) : nullptr;
    if (is == nullptr) {
      difference.changes.push_back({ChangeKind::missing, false, subject_of(was), "the new report does not have it"});
      continue;
    }
    if (!matched.insert(is).second) continue;
    if (const std::optional<Change> change = change_of_status(was, *is)) difference.changes.push_back(*change);
    if (was.samples.empty() || is->samples.empty()) continue;
    const std::optional<Estimate> from = estimate_of(was, before, options.baseline);
    const std::optional<Estimate> to = estimate_of(*is, now, options.baseline);
    if (!from || !to) {
      difference.changes.push_back(
          {ChangeKind::missing, false, subject_of(*is), "the baseline was not timed on it in both runs"});
      continue;
    }
    ratios.push_back(estimate_change(*to, *from));
    difference.comparisons.push_back({is->index, is->problem, is->backend, is->algorithm, was.backend,
                                      quick_seconds(is->samples), quick_seconds(was.samples)});
  }
  for (const StoredTiming& is : now.all) {
    if (is.status == TimingStatus::failed && !matched.contains(&is) && std::ranges::count(now.subjects, is.backend) > 0)
      difference.changes.push_back({ChangeKind::new_finding, true, subject_of(is), is.message, is.replay});
  }
  difference.compared = std::ssize(ratios);
  for (size_t i = 0; i < ratios.size(); ++i)
    difference.comparisons[i].ratio = judge_ratio(ratios[i], difference.compared, options.threshold);
  return difference;
}

}  // namespace kerncheck
