#include "properties/diagnose/same_fault.hpp"

#include <algorithm>

#include "properties/diagnose/circumstance.hpp"

namespace kerncheck {
namespace {

/// Whether two findings differ only in which axis makes their case large enough.
bool differ_incidentally(const Finding& a, const Finding& b) {
  const Trigger needs = essential(conditions_among(a.needs));
  if (needs != essential(conditions_among(b.needs)) || a.looks_like != b.looks_like) return false;
  if (a.kind == b.kind) return !needs.empty() || (!is_about_values(a.kind) && a.kind < FindingKind::error);
  // A stray write that puts back what it read shows only in the values.
  return !needs.empty() && std::min(a.kind, b.kind) == FindingKind::wrong_result &&
         std::max(a.kind, b.kind) == FindingKind::out_of_bounds;
}

}  // namespace

bool is_about_values(FindingKind kind) { return kind <= FindingKind::unwritten_output; }

bool may_sharpen_to(FindingKind before, FindingKind after) {
  if (before == FindingKind::precision) return is_about_values(after);
  if (before == FindingKind::wrong_result && after == FindingKind::unwritten_output) return true;
  // A stray write that crashes a large case lands in a small one's guard.
  return before == after || (before == FindingKind::crash && after == FindingKind::out_of_bounds);
}

bool may_recur_as(FindingKind before, FindingKind after) {
  return may_sharpen_to(before, after) || (is_about_values(before) && is_about_values(after));
}

Trigger essential(Trigger conditions) {
  std::erase_if(conditions, [](const Condition& condition) { return condition.is_incidental(); });
  return conditions;
}

Likeness likeness_of(const FaultEvidence& newer, const FaultEvidence& older, std::vector<Trigger> triggers) {
  const Finding& a = newer.finding;
  const Finding& b = older.finding;
  if (a.trial.problem.op != b.trial.problem.op || a.known_reason != b.known_reason) return Likeness::different;
  if (a.kind == b.kind && (a.known_reason || (newer.depends_on_state && older.depends_on_state))) return Likeness::same;
  if (newer.depends_on_state || older.depends_on_state) return Likeness::different;

  triggers.push_back(conditions_among(b.needs));
  const auto covers_newer = [&](const Trigger& trigger) { return all_hold(trigger, a.trial.problem); };
  const bool is_same_mistake = !a.looks_like.empty() && a.looks_like == b.looks_like;
  const bool overlap =
      std::ranges::any_of(triggers, covers_newer) || all_hold(conditions_among(a.needs), b.trial.problem);
  if ((a.kind == b.kind && (is_same_mistake || overlap)) || differ_incidentally(a, b)) return Likeness::same_cause;
  return !a.explained_by.empty() && a.explained_by == b.explained_by ? Likeness::same_redeclaration
                                                                     : Likeness::different;
}

bool seem_one_fault(const Finding& newer, const Finding& older) {
  const bool needs_algorithm = !algorithm_among(newer.needs).empty() || !algorithm_among(older.needs).empty();
  const bool is_in_both = !needs_algorithm || newer.trial.algorithm == older.trial.algorithm;
  return likeness_of({newer}, {older}) >= (is_in_both ? Likeness::same_redeclaration : Likeness::same);
}

bool covers(const Finding& older, const Finding& newer) {
  // Needs that were never looked for must not take in every later fault.
  if (older.was_cut_short && older.needs.empty() && older.original != newer.original) return false;
  return older.kind == newer.kind && older.trial.problem.op == newer.trial.problem.op &&
         all_hold(essential(conditions_among(older.needs)), newer.trial.problem) &&
         (older.looks_like.empty() || newer.looks_like.empty() || older.looks_like == newer.looks_like);
}

}  // namespace kerncheck
