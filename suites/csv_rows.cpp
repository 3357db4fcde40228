#include "suites/csv_rows.hpp"

#include <utility>

#include "core/text_file.hpp"

namespace kerncheck {
namespace {

bool has_quoted_cell(std::string_view line, char separator) {
  const size_t quote = line.find('"');
  if (quote == std::string_view::npos) return false;
  const size_t before = line.substr(0, quote).find_last_not_of(' ');
  return before == std::string_view::npos || line[before] == separator;
}

}  // namespace

CsvRows::CsvRows(char separator) : separator_(separator) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, separator);
  // The buffer grows by this much at a time, and a quote that is never closed makes one cell of a whole file.
  csv_set_blk_size(&parser_, 1U << 16U);
}

CsvRows::~CsvRows() { csv_free(&parser_); }

std::optional<std::vector<std::string>> CsvRows::take_row(std::string_view& text) {
  const auto end_cell = [](void* start, size_t size, void* self) {
    static_cast<CsvRows*>(self)->cells_.emplace_back(std::string_view(static_cast<const char*>(start), size));
  };
  const auto end_row = [](int /*letter*/, void* self) { static_cast<CsvRows*>(self)->row_has_ended_ = true; };
  // A stray quote in a plain cell is only a letter. In a quoted cell it could swallow the rows that follow.
  const bool is_strict = has_quoted_cell(text.substr(0, text.find('\n')), separator_);
  csv_set_opts(&parser_, CSV_REPALL_NL | (is_strict ? CSV_STRICT : 0));
  for (row_has_ended_ = false; !row_has_ended_;) {
    const std::string line = std::string(take_line(text)) + '\n';
    if (csv_parse(&parser_, line.data(), line.size(), end_cell, end_row, this) != line.size()) return std::nullopt;
    if (!row_has_ended_ && text.empty()) return std::nullopt;
  }
  return std::exchange(cells_, {});
}

}  // namespace kerncheck
