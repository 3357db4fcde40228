#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerncheck {

/// Removes the start of `text`, up to and with the first `end` or else all of it, and returns it without `end`.
std::string_view take_until(std::string_view& text, std::string_view end);
inline std::string_view take_line(std::string_view& text) { return take_until(text, "\n"); }

/// Removes the first word from `text`, and returns it; empty at the end.
std::string_view take_word(std::string_view& text);

/// Whether `word` is one of `words`, which have spaces between them.
bool is_one_of(std::string_view word, std::string_view words);

/// Throws an InputError about `what`.
int64_t parse_integer(std::string_view what, std::string_view text, int64_t lowest, int64_t highest);

/// The first `most` bytes or fewer, in whole characters, and `...` if there was more.
std::string clipped(std::string_view text, size_t most);

/// With spaces for line breaks and other control characters.
std::string on_one_line(std::string text);

/// The start of some text, fit to stand in a message: short, on one line, and with no control characters.
std::string excerpt(std::string_view text);

/// The parts between separators, without the spaces around them.
std::vector<std::string_view> split_trimmed(std::string_view text, char separator);

}  // namespace kerncheck
