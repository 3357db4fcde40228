#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/errors.hpp"

namespace kerncheck {

std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view start = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), start.size() + end.size()));
  return start;
}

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

std::string clipped(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && std::countl_one(static_cast<unsigned char>(text[most])) == 1) --most;
  return std::string(text.substr(0, most)) + "...";
}

std::string on_one_line(std::string text) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  std::ranges::replace_if(text, is_control, ' ');
  return text;
}

std::string excerpt(std::string_view text) { return on_one_line(clipped(text, 100)); }

std::vector<std::string_view> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.size(), text.find(separator, start));
    std::string_view part = text.substr(start, end - start);
    part.remove_prefix(std::min(part.size(), part.find_first_not_of(" \t\r\n")));
    parts.push_back(part.substr(0, part.find_last_not_of(" \t\r\n") + 1));
    start = end + 1;
  }
  return parts;
}

}  // namespace kerncheck
