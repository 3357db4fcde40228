#pragma once

#include "properties/diagnose/needs.hpp"
#include "properties/diagnose/precision.hpp"

namespace kerncheck {

struct Diagnosis {
  Finding finding;
  /// Those of the finding's needs that are about its case.
  std::vector<Condition> conditions;
  const Redeclaration* redeclaration = nullptr;
  /// The shrunk trial with its data left open, to try on other algorithms.
  Trial open_trial;
  /// False if the failure could not be made to happen again.
  bool recurs = true;
  /// Whether the time for restarting workers ran out, so that its conditions may be too few.
  bool was_cut_short = false;
};

/// The failure as it was seen, with no experiment.
Diagnosis undiagnosed(const FailingTrial& seen);

/// From a failure to its finding: isolated, shrunk and explained.
/// A trial that came `as_given`, with its own data, keeps its case and that data.
Diagnosis diagnose(Experiments& experiments, const FailingTrial& seen, bool as_given);

}  // namespace kerncheck
