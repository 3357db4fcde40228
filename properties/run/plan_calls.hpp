#pragma once

#include "properties/run/trial_runner.hpp"

namespace kerncheck {

/// Calls of the open plan, whose outputs are asked for one by one. The worker may make several of them ahead, in one
/// request. Each still ends as it would have alone, so the first to fail is the same, but see `latest`.
class TrialRunner::PlanCalls {
 public:
  /// `inputs_of` gives those of each call, which must outlive this.
  PlanCalls(TrialRunner& runner, int64_t count, std::function<const Operands&(int64_t)> inputs_of, bool concurrent)
      : runner_(runner), count_(count), inputs_of_(std::move(inputs_of)), concurrent_(concurrent) {}

  /// As `run_once`. Once that gives nothing, or the runner has made another call, there are no more.
  std::optional<Values> next(Outcome& outcome);
  /// The index of the call that `next` was about. One that has spoiled a device comes in place of those before it in
  /// its series, whose outputs are lost.
  [[nodiscard]] int64_t latest() const { return next_ - 1; }

 private:
  [[nodiscard]] int64_t length_of_series(const Outcome& outcome) const;

  TrialRunner& runner_;
  int64_t count_;
  std::function<const Operands&(int64_t)> inputs_of_;
  bool concurrent_;
  int64_t next_ = 0;
  /// The series that holds the next call, if one does, that call's index in it, and the reply to it.
  std::optional<Series> series_;
  int64_t in_series_ = 0;
  Reply reply_;
};

}  // namespace kerncheck
