#include "reports/plain_text.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "core/text.hpp"
#include "reports/terminal_text.hpp"

namespace kerncheck {
namespace {

bool is_invisible(uint32_t code) {
  const auto within = [&](uint32_t first, uint32_t last) { return code >= first && code <= last; };
  const bool is_control = (code < ' ' && code != '\n' && code != '\t') || within(0x7f, 0x9f);
  const bool breaks_or_reorders =
      within(0x2028, 0x202e) || within(0x2066, 0x2069) || within(0x200e, 0x200f) || code == 0x61c;
  return is_control || breaks_or_reorders || within(0xfffe, 0xffff);
}

}  // namespace

std::string Palette::painted(std::string_view code, std::string_view text) const {
  return is_on ? fmt::format("{0}[{1}m{2}{0}[0m", colour_mark(), code, text) : std::string(text);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string visible(std::string_view text) {
  // By the length of a character. A terminal may take an overlong spelling of the escape character for that.
  constexpr std::array<uint32_t, 5> least_code{0, 0, 0x80, 0x800, 0x10000};
  std::string shown;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const size_t length_bits = std::countl_one(lead);
    std::string_view character = text.substr(0, std::max<size_t>(1, length_bits));
    uint32_t code = lead & (0x7fU >> length_bits);
    bool is_valid = length_bits != 1 && length_bits < least_code.size() && character.size() >= length_bits;
    for (const char byte : character.substr(1)) {
      is_valid &= std::countl_one(static_cast<unsigned char>(byte)) == 1;
      code = code << 6U | (byte & 0x3fU);
    }
    if (is_valid && code >= least_code[length_bits] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)) {
      shown += is_invisible(code) ? fmt::format("\\u{:04x}", code) : std::string(character);
    } else {
      shown += "\uFFFD";
      character = text.substr(0, 1);
    }
    text.remove_prefix(character.size());
  }
  return shown;
}

std::string two_columns(const std::vector<Fact>& facts) {
  constexpr size_t label_width = 12;
  // A kernel may print without end. A replay line is of use only whole.
  constexpr size_t longest_fact = 2000;
  std::string lines;
  for (const Fact& fact : facts) {
    if (fact.text.empty()) continue;
    lines += fmt::format("{:<{}}", fact.label, label_width);
    const std::string text = fact.label == "replay" ? fact.text : clipped(fact.text, longest_fact);
    for (const char letter : text.substr(0, text.find_last_not_of('\n') + 1))
      lines.append(1, letter).append(letter == '\n' ? label_width : 0, ' ');
    lines += '\n';
  }
  return lines;
}

}  // namespace kerncheck
