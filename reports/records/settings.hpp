// The settings of --backend-env, whose values may be secrets, and so stay out of everything that is written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"

namespace kerncheck {

/// NAME for NAME=VALUE. Only those of kerncheck's own variables and of the device list stay whole.
std::string shown_setting(std::string_view setting);
std::vector<std::string> shown_settings(std::vector<std::string> settings);

/// Puts `$NAME` where a backend has repeated a value that is not to be shown.
class Redaction {
 public:
  explicit Redaction(const std::vector<std::string>& settings);

  [[nodiscard]] bool is_empty() const { return spellings_.empty(); }
  /// The most bytes that one value takes.
  [[nodiscard]] size_t reach() const { return is_empty() ? 0 : spellings_.front().text.size(); }
  /// The text from byte `first` on. What lies before is only looked at, for a value that begins there.
  [[nodiscard]] std::string of(std::string_view text, size_t first = 0) const;
  /// Changes the free text in a worker's answer or in a report, and leaves the words that programs read.
  void apply_to(Json& value, bool is_free_text = false) const;

 private:
  struct Spelling {
    std::string text;
    std::string replacement;
  };
  /// The longest first.
  std::vector<Spelling> spellings_;
};

}  // namespace kerncheck
