#include "properties/run/plan_calls.hpp"

#include <algorithm>

namespace kerncheck {

int64_t TrialRunner::PlanCalls::length_of_series(const Outcome& outcome) const {
  // So that the frames and the results stay in a core's own cache.
  constexpr int64_t most_bytes = int64_t{1} << 19;
  // A plan's first call may compile, and is where most faults show. New constants need a new plan.
  const bool goes_alone = outcome.runs == 0 || !runner_.plan_.constants().empty() || concurrent_ || runner_.run_ ||
                          !runner_.backend_.takes_series();
  const int64_t arena_bytes = runner_.backend_.arena().layout().size;
  return goes_alone ? 1 : std::min(count_ - next_, most_bytes / arena_bytes);
}

std::optional<Values> TrialRunner::PlanCalls::next(Outcome& outcome) {
  Arena& arena = runner_.backend_.arena();
  if (!series_) {
    const int64_t length = length_of_series(outcome);
    if (length < 2) return runner_.run_once(inputs_of_(next_++), concurrent_, outcome);
    std::vector<const Operands*> inputs(length);
    for (int64_t i = 0; i < length; ++i) inputs[i] = &inputs_of_(next_ + i);
    reply_ = runner_.backend_.run(series_.emplace(arena.load_series(inputs)));
    const bool has_lost_results = reply_.status >= CallStatus::error && !series_->has_results(arena.bytes());
    in_series_ = has_lost_results ? series_->latest_call(arena.bytes()) : 0;
    next_ += in_series_;
  }
  ++next_;
  const int64_t call = in_series_++;
  if (call < series_->latest_call(arena.bytes())) {
    ++outcome.runs;
    return runner_.output_of(arena.collect(*series_, call), outcome);
  }
  const Series ended = std::exchange(series_, std::nullopt).value();
  if (!runner_.went_well(reply_, false, outcome) && !outcome.refusal) return std::nullopt;
  return runner_.output_of(arena.collect(ended, call), outcome);
}

}  // namespace kerncheck
