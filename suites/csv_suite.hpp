#pragma once

#include <functional>

#include "ops/case.hpp"

namespace kerncheck {

/// Where the table starts, below any title.
struct CsvHeader {
  size_t position;
  char separator;
};

/// The first row that has a column for `op` and one for another key.
std::optional<CsvHeader> find_csv_header(std::string_view text);

/// Calls `add` for each row's case. `line` follows the row being read, and so says where an InputError arose.
void read_csv_cases(std::string_view text, CsvHeader header, int64_t& line, const std::function<void(Case)>& add);

}  // namespace kerncheck
