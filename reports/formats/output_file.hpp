#pragma once

#include <filesystem>
#include <string_view>

#include "reports/formats/file_kind.hpp"

namespace kerncheck::formats {

/// Also through links, and for files that do not exist yet.
bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second);

/// Where an output goes. A file is replaced whole or not at all, unless others write to it too: `-`, the files behind
/// /dev/stdout and its like, and $GITHUB_STEP_SUMMARY are added to.
class OutputFile {
 public:
  /// `option` is for messages.
  OutputFile(std::string option, const std::string& name, const FileKind& kind);

  [[nodiscard]] const std::string& option() const { return option_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// A pipe, a device or an open descriptor, on which several outputs may follow one another.
  [[nodiscard]] bool is_stream() const;

  /// Whether writing would take the place of something.
  [[nodiscard]] bool would_replace() const { return !is_stream() && !is_step_summary_ && has_content(path_); }
  /// Throws InputError if it cannot be written, or would replace a file of another kind.
  void check() const;
  void write(std::string_view text) const;

 private:
  void add_to_step_summary(std::string_view text) const;

  std::string option_;
  std::filesystem::path path_;
  const FileKind* kind_;
  /// The open one that the name stands for, or -1.
  int descriptor_ = -1;
  bool is_step_summary_ = false;
};

}  // namespace kerncheck::formats
