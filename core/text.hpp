#pragma once

#include <string>
#include <vector>

namespace kerncheck {

/// Removes the first line from `text`, and returns it without its LF.
std::string_view take_line(std::string_view& text);

/// The first `most` bytes or fewer, in whole characters, and `...` if there was more.
std::string clipped(std::string_view text, size_t most);

/// With spaces for line breaks and other control characters.
std::string on_one_line(std::string text);

/// The start of some text, fit to stand in a message: short, on one line, and with no control characters.
std::string excerpt(std::string_view text);

/// The parts between separators, without the spaces around them.
std::vector<std::string_view> split_trimmed(std::string_view text, char separator);

}  // namespace kerncheck
