#pragma once

#include "properties/edit/condition.hpp"
#include "reports/records/report.hpp"

// Telling from their diagnoses alone whether two findings are one fault.
namespace kerncheck {

/// Those that say more than that the case has some size or some default.
std::vector<Condition> essential(std::vector<Condition> conditions);

/// For findings of one op that need no earlier calls. `other_ways` are all the conditions that `other` has shown under.
bool have_one_cause(const Finding& finding, const std::vector<Condition>& needs, const Finding& other,
                    const std::vector<Condition>& other_needs, const std::vector<std::vector<Condition>>& other_ways);

/// For findings that cannot be put to an experiment. Throws InputError if their needs are malformed.
bool seem_one_fault(const Finding& a, const Finding& b);

/// Puts the findings and their lineages in the order of a report: the corpus's, then by first case; known ones last.
void sort_findings(AccuracyReport& report);

}  // namespace kerncheck
