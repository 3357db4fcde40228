#pragma once

#include "properties/diagnose/diagnose.hpp"

// Making sure that the trial which a finding stores fails when it is replayed.
namespace kerncheck {

/// What a finding keeps of the failure's trial: it names the algorithm that ran.
Trial stored_trial(const FailingTrial& failing);

/// Runs that trial, as it reads back from JSON, on fresh workers: several if they start quickly. A hang gets the
/// outcome of its try, so the backend should have its full timeout.
Replays try_replay(Experiments& experiments, FailingTrial& failing);

/// Where the pinned failure does not fail every try, gives back to it what the fault needs: the other probes and open
/// data, more rounds, the case as it was `isolated`, or all that came before it was `seen`. Counts the tries of that.
Replays make_replayable(ShrunkFailure& shrunk, const FailingTrial& isolated, const FailingTrial& seen);

/// Says in the finding how often it showed, unless that was every time.
void note_replays(Replays replays, Finding& finding);

}  // namespace kerncheck
