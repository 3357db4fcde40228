#pragma once

#include "properties/diagnose/experiments.hpp"
#include "properties/edit/condition.hpp"

namespace kerncheck {

/// The conditions of the case without which the failure goes away, each found by trying the case without it.
std::vector<Condition> needed_conditions(Experiments& experiments, const FailingTrial& failing);

/// What the failure needs beyond its case: earlier calls, rounds, rivals, a NaN, an algorithm.
std::vector<std::string> needed_circumstances(Experiments& experiments, const FailingTrial& failing);

/// Whether the failure goes away without the condition. Nothing if no such case could be judged.
/// Only cases that still meet `kept` are tried. If it stays, `remaining` is set to the failure without the condition.
std::optional<bool> goes_away_without(Experiments& experiments, const FailingTrial& failing, const Condition& condition,
                                      const std::vector<Condition>& kept,
                                      std::optional<FailingTrial>* remaining = nullptr);

/// If the failure stays whether its sums run over a count or over space: the one with all terms along the count.
std::optional<FailingTrial> with_sum_gathered(Experiments& experiments, const FailingTrial& failing);

}  // namespace kerncheck
