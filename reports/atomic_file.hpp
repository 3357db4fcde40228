#pragma once

#include <filesystem>
#include <string_view>

namespace kerncheck {

/// Makes the file's folder, and throws InputError if write_atomically is bound to fail. For use before a long run.
void check_writable(const std::filesystem::path& path);
/// The same for any new file in the folder.
void check_folder_writable(const std::filesystem::path& folder);

/// Replaces the file whole or leaves it as it was, also if the process is killed meanwhile. Throws InputError.
void write_atomically(const std::filesystem::path& path, std::string_view text);

/// False, with errno set, if not all of it could be written.
bool write_all(int descriptor, std::string_view text);

}  // namespace kerncheck
