#include "properties/group/open_failure.hpp"

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "properties/diagnose/replay.hpp"

namespace kerncheck {

void OpenFailure::improve(const FailingTrial& failing) {
  // A hang is shrunk under a short timeout, which a slow call may miss too.
  if (failing.kind() == FindingKind::timeout) return;
  constexpr size_t most_leads = 3;
  if (leads_.size() == most_leads) leads_.pop_back();
  leads_.push_back(failing);
  has_improved_ = true;
}

bool OpenFailure::is_due_for_draft() {
  constexpr Seconds between_drafts{1};
  if (!has_improved_ || std::chrono::steady_clock::now() - drafted_ < between_drafts) return false;
  has_improved_ = false;
  drafted_ = std::chrono::steady_clock::now();
  return true;
}

Diagnosis OpenFailure::as_it_stands(std::string_view why) const {
  return unfinished(leads_.back(), leads_.front(), why);
}

Diagnosis OpenFailure::cut_short(Experiments& experiments) {
  constexpr std::string_view why = " (cut short by --time: it may shrink further, and its needs are not known)";
  try {
    for (;; leads_.pop_back()) {
      const Replays replays = try_replay(experiments, leads_.back());
      if (replays.failures > 0 || leads_.size() == 1) return unfinished(leads_.back(), leads_.front(), why, replays);
    }
  } catch (const OutOfTime&) {
    return as_it_stands(why);
  } catch (const Interrupted&) {
    // The run's next step meets the signal again.
    return as_it_stands(why);
  } catch (const BackendUnavailable&) {
    return as_it_stands(why);
  }
}

}  // namespace kerncheck
