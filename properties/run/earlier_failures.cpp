#include "properties/run/earlier_failures.hpp"

namespace kerncheck {

/// A fault that is very rare must not make one shard of many take as long as the whole run.
constexpr double most_shares_looked_at = 4;
constexpr double slots_always_affordable = 5000;

EarlierFailures::EarlierFailures(const CaseSource& source, SlotRange own, std::function<bool()> is_out_of_time)
    : source_(source),
      own_(own),
      is_out_of_time_(std::move(is_out_of_time)),
      slots_left_(std::max(slots_always_affordable,
                           most_shares_looked_at * static_cast<double>(own.end) / static_cast<double>(own.step))) {}

std::vector<SlotFailure> EarlierFailures::next(TrialRunner& trial_runner, Op op, int64_t end) {
  std::vector<SlotFailure> failures;
  for (int64_t& slot = next_slot_[op]; failures.empty() && !has_given_all(op, end); ++slot) {
    if (collect(trial_runner, op, slot, failures)) continue;
    slots_left_ = -1;
    break;
  }
  return failures;
}

bool EarlierFailures::collect(TrialRunner& trial_runner, Op op, int64_t slot, std::vector<SlotFailure>& failures) {
  if (slots_left_ < 0 || is_out_of_time_()) return false;
  if (slot == std::ssize(previews_)) {
    const bool is_own = slot % own_.step == own_.first;
    if (previews_.emplace_back(is_own ? SlotPreview{} : source_.preview(trial_runner, slot)).hangs) return false;
    if (!is_own) --slots_left_;
  }
  if (previews_[slot].op != op && previews_[slot].twin_op != op) return true;
  SlotRun foreign = source_.run(trial_runner, slot);
  for (TrialRun& run : foreign.runs) {
    for (Outcome& outcome : run.outcomes) {
      if (outcome.refusal || !outcome.failure) continue;
      if (outcome.failure->kind == FindingKind::timeout) return false;
      // The other op has its own place in the slots.
      if (run.trial.problem.op == op) failures.push_back({{run.trial, std::move(outcome)}, foreign.origin});
    }
  }
  return true;
}

}  // namespace kerncheck
