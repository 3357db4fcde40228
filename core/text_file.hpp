#pragma once

#include <filesystem>

#include "core/text.hpp"

namespace kerncheck {

/// The text of a file, a pipe, or for `-` standard input, as decode_text gives it.
/// Throws an InputError that names the file.
std::string read_text_file(const std::filesystem::path& path);

/// From UTF-8, Windows-1252, or UTF-16 with a byte order mark, to UTF-8 without one, in which every line ends in LF.
std::string decode_text(const std::string& bytes);

/// What messages call the file.
std::string source_name(const std::filesystem::path& path);

}  // namespace kerncheck
