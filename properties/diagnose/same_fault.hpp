#pragma once

#include "properties/edit/condition.hpp"
#include "reports/records/finding.hpp"

// What counts as the same fault: between two failures by their kinds, and between two findings by their diagnoses.
namespace kerncheck {

/// The kinds that are about the output's values. One fault may show as any of them, by the case and the data.
bool is_about_values(FindingKind kind);
/// Whether a fault that showed as `before` may show as `after` on a simpler case.
bool may_sharpen_to(FindingKind before, FindingKind after);
/// The same, but `after` may also be the less telling kind, as on other data.
bool may_recur_as(FindingKind before, FindingKind after);

/// Conditions that together make a fault show.
using Trigger = std::vector<Condition>;

/// Those that say more than that the case has some size or some default.
Trigger essential(Trigger conditions);

struct FaultEvidence {
  const Finding& finding;
  /// Whether it takes earlier calls, or could not be brought back at all. Its needs then say nothing.
  bool depends_on_state = !finding.trial.earlier_calls.empty();
};

/// How far two findings are alike. The middle two are one fault only if it is in the algorithms of both.
enum class Likeness { different, same_redeclaration, same_cause, same };

/// `triggers` are those that the fault of `older` has shown under, beside its needs. Throws InputError if the needs
/// are malformed.
Likeness likeness_of(const FaultEvidence& newer, const FaultEvidence& older, std::vector<Trigger> triggers = {});

/// For findings that cannot be put to an experiment: their needs stand in for one.
bool seem_one_fault(const Finding& newer, const Finding& older);

/// Narrower, and one way only, for the findings of two runs. A fault that shows on a case without all that it needed
/// before may well be the same one, but it has spread.
bool covers(const Finding& older, const Finding& newer);

}  // namespace kerncheck
