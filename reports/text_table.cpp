#include "reports/text_table.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace kerncheck {
namespace {

size_t letters_in(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

}  // namespace

TextTable::TextTable(std::string alignment, std::vector<std::string> header) : alignment_(std::move(alignment)) {
  add(std::move(header));
}

void TextTable::add(std::vector<std::string> cells, std::string ending) {
  cells.resize(alignment_.size());
  std::ranges::transform(cells, cells.begin(), on_one_line);
  constexpr size_t widest_first_column = 44;
  if (letters_in(cells[0]) > widest_first_column)
    rows_.emplace_back(std::vector<std::string>{}, std::exchange(cells[0], ""));
  rows_.emplace_back(std::move(cells), std::move(ending));
}

std::string TextTable::text() const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& [cells, ending] : rows_) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], letters_in(cells[i]));
  }
  std::string text;
  for (const auto& [cells, ending] : rows_) {
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - letters_in(cells[i]), ' ');
      text += (alignment_[i] == '<' ? cells[i] + padding : padding + cells[i]) + "  ";
    }
    text += ending;
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace kerncheck
