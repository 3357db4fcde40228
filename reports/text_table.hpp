#pragma once

#include <string>
#include <vector>

namespace kerncheck {

/// Columns as wide as their cells, two spaces apart. Control characters in a cell become spaces. A long first cell
/// gets a line of its own.
class TextTable {
 public:
  /// `alignment` has a `<` or a `>` for each column.
  TextTable(std::string alignment, std::vector<std::string> header);

  /// `ending` follows the row as it is, so it may have colours.
  void add(std::vector<std::string> cells, std::string ending = "");

  [[nodiscard]] std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::pair<std::vector<std::string>, std::string>> rows_;
};

}  // namespace kerncheck
