#pragma once

#include <mutex>

#include "properties/edit/condition.hpp"

namespace kerncheck {

/// The cases that a run leaves out, as they would only repeat a hang or a crash at the cost of a worker.
/// Triage adds to it while the jobs' threads read it. Nothing else that changes is shared by all of a run's threads.
class AvoidedCases {
 public:
  struct Rule {
    Op op;
    std::vector<Condition> conditions;
    std::string reason;
  };

  void add(Rule rule) {
    const std::scoped_lock lock(mutex_);
    rules_.push_back(std::move(rule));
  }

  [[nodiscard]] std::optional<std::string> reason_for(const Case& problem) const {
    const std::scoped_lock lock(mutex_);
    for (const Rule& rule : rules_) {
      if (rule.op == problem.op && all_hold(rule.conditions, problem)) return rule.reason;
    }
    return std::nullopt;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Rule> rules_;
};

}  // namespace kerncheck
