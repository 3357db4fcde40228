// How each output knows a file that an earlier run of it wrote, the only kind that it replaces.
#pragma once

#include <filesystem>
#include <string_view>

namespace kerncheck::formats {

struct FileKind {
  /// For messages.
  const char* name;
  /// Whether a file's text is of this kind. It may throw InputError for no.
  bool (*recognises)(std::string_view text);
};

extern const FileKind report_file, junit_file, markdown_file, csv_file, benchmark_file, action_file, dashboard_file,
    suite_file, script_file, tensor_notes_file, bisect_file;

/// False also for a file that cannot be read.
bool is_of_kind(const std::filesystem::path& path, const FileKind& kind);

/// Whether a regular file lies there that is not empty.
bool has_content(const std::filesystem::path& path);

/// Throws InputError if there is a file with anything else in it. `option` is for the message.
void check_replaceable(std::string_view option, const std::filesystem::path& path, const FileKind& kind);

}  // namespace kerncheck::formats
