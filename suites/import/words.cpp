#include "suites/import/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/errors.hpp"
#include "core/text_file.hpp"

namespace kerncheck {

std::string_view take_word(std::string_view& text) {
  constexpr std::string_view spaces = " \t\n\v\f";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(spaces)));
  const std::string_view word = text.substr(0, text.find_first_of(spaces));
  text.remove_prefix(word.size());
  return word;
}

bool is_one_of(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (take_word(words) == word) return true;
  }
  return false;
}

int64_t parse_integer(std::string_view what, std::string_view text, int64_t lowest, int64_t highest) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < lowest || number > highest) {
    throw InputError(
        fmt::format("{} must be a whole number from {} to {}, not \"{}\"", what, lowest, highest, excerpt(text)));
  }
  return number;
}

}  // namespace kerncheck
