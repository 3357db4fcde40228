#pragma once

#include "reports/records/any_report.hpp"

// The rows of a report as named columns, for CSV and the dashboard.

namespace kerncheck::formats {

using Figure = std::optional<double>;
using Cell = std::variant<std::string, bool, Figure>;

struct Table {
  std::vector<std::string_view> columns;
  std::vector<std::vector<Cell>> rows;
};

// Each has a row for each of the report's, in their order.
Table error_table(const Report& report);
Table case_table(const Report& report);
Table timing_table(const Report& report);
Table comparison_table(const Report& report);
Table change_table(const Report& report);

}  // namespace kerncheck::formats
