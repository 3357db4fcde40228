#include "core/text.hpp"

#include <algorithm>
#include <bit>

namespace kerncheck {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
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
