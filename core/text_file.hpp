#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kerncheck {

/// The text of a file, a pipe, or for `-` standard input, as decode_text gives it.
/// Throws an InputError that names the file.
std::string read_text_file(const std::filesystem::path& path);

/// From UTF-8, UTF-16 or Windows-1252 to UTF-8 with no byte order mark, in which every line ends in LF.
std::string decode_text(std::string bytes);

/// What messages call the file.
std::string source_name(const std::filesystem::path& path);

/// Removes the first line from `text`, and returns it without its LF.
std::string_view take_line(std::string_view& text);

/// The start of some text, fit to stand in a message: short, on one line, and with no control characters.
std::string excerpt(std::string_view text);

/// The parts between separators, without the spaces around them.
std::vector<std::string_view> split_trimmed(std::string_view text, char separator);

}  // namespace kerncheck
