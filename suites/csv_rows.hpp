#pragma once

#include <csv.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kerncheck {

/// Cuts lines of CSV into cells, without their quotes and the spaces around them.
class CsvRows {
 public:
  explicit CsvRows(char separator);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows();

  /// Takes the lines of one row from `text`. Nothing if its quotes do not pair up; the reader is then spent.
  std::optional<std::vector<std::string>> take_row(std::string_view& text);

 private:
  csv_parser parser_{};
  char separator_;
  std::vector<std::string> cells_;
  bool row_has_ended_ = false;
};

}  // namespace kerncheck
