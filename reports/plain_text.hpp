#pragma once

#include <string>
#include <vector>

// Text for people that is not yet in any format.

namespace kerncheck {

/// A line of what is shown of a finding or a run.
struct Fact {
  std::string label;
  std::string text;
};

/// Colours for a terminal, or none. They take effect in terminal_text.
struct Palette {
  bool is_on = false;

  [[nodiscard]] std::string bad(std::string_view text) const { return painted("1;31", text); }
  [[nodiscard]] std::string good(std::string_view text) const { return painted("1;32", text); }
  [[nodiscard]] std::string notable(std::string_view text) const { return painted("1;33", text); }

 private:
  [[nodiscard]] std::string painted(std::string_view code, std::string_view text) const;
};

/// `1 case`, `2 cases`.
std::string counted(int64_t count, std::string_view noun);

/// Leaves out the empty parts.
std::string joined(std::vector<std::string> parts, std::string_view separator);

/// Spells out, as `\u001b`, what XML forbids and what moves or reorders the text around it. Newlines and tabs stay.
/// Bytes that are not UTF-8 become the replacement character.
std::string visible(std::string_view text);

/// A line for each fact that has a text. No line starts with any of that text.
std::string two_columns(const std::vector<Fact>& facts);

}  // namespace kerncheck
