#pragma once

#include "reports/plain_text.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

/// What every output shows of one of the report's findings, but for its replay line.
std::vector<Fact> finding_facts(const AccuracyReport& report, size_t index);

/// Those and the replay line under a heading, for the terminal.
std::string finding_text(const AccuracyReport& report, size_t index, Palette palette);

/// The first of `items`, and how many more there are, in `most` items at most.
std::string some_of(std::vector<std::string> items, size_t most, std::string_view separator = ", ");

}  // namespace kerncheck
