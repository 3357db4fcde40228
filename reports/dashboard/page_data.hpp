#pragma once

#include <map>

#include "reports/formats/tables.hpp"

namespace kerncheck::dashboard {

/// The JSON that page/reports.js reads. The reports of a history repeat their texts and differ in their figures, so a
/// row is the number of its texts, which are kept once, and then its figures.
class PageData {
 public:
  void add(const Report& report, const std::string& file);

  /// The page that the build assembled, with the data in it.
  [[nodiscard]] std::string inserted_into(std::string page, const std::string& title) const;

 private:
  struct SharedTexts {
    std::vector<std::string_view> figure_columns;
    /// From their JSON.
    std::map<std::string, size_t> text_numbers;
  };

  static Json packed(const formats::Table& table, SharedTexts& shared);

  std::map<std::string, SharedTexts> tables_;
  /// As JSON text, which takes far less memory than its values.
  std::vector<std::string> reports_;
};

}  // namespace kerncheck::dashboard
