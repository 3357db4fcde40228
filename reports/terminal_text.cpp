#include "reports/terminal_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/names.hpp"
#include "reports/plain_text.hpp"

namespace kerncheck {

std::string without_runner_commands(std::string_view text) {
  // GitHub's older form, Azure's and TeamCity's count anywhere in a line.
  constexpr auto anywhere = name_list("##[", "##vso[", "##teamcity[");
  std::string safe;
  // GitHub first trims white space, also Unicode's.
  bool is_blank_so_far = true;
  for (; !text.empty(); text.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(text.front());
    const bool is_command =
        (is_blank_so_far && text.starts_with("::")) ||
        std::ranges::any_of(anywhere, [&](std::string_view start) { return text.starts_with(start); });
    if (is_command) {
      safe += fmt::format("\\u{:04x}", byte);
    } else {
      safe += text.front();
    }
    is_blank_so_far = byte == '\n' || (is_blank_so_far && (byte <= ' ' || byte > '~'));
  }
  return safe;
}

const std::string& colour_mark() {
  static const std::string mark = fmt::format("\x1b{:08x}{:08x}", std::random_device()(), std::random_device()());
  return mark;
}

std::string terminal_text(std::string_view text) {
  const std::string& mark = colour_mark();
  std::string shown;
  for (size_t end = text.find(mark); end != std::string_view::npos; end = text.find(mark)) {
    shown += visible(text.substr(0, end)) + '\x1b';
    text.remove_prefix(end + mark.size());
  }
  return without_runner_commands(shown + visible(text));
}

}  // namespace kerncheck
