#include "core/text_file.hpp"

#include <fmt/format.h>
#include <wx/convauto.h>
#include <wx/string.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

[[noreturn]] void refuse_unreadable() { throw InputError(fmt::format("cannot be read: {}", std::strerror(errno))); }

void check_file_size(uintmax_t bytes) {
  if (bytes > largest_file_bytes)
    throw InputError(fmt::format("is over the limit of {} MiB", largest_file_bytes >> 20U));
}

/// Follows the lines of a text as it grows, so that one that is too long is refused before the rest is read.
class LineLimit {
 public:
  /// `fresh` is the end of `bytes`, and too short to hold such a line itself.
  void check(std::string_view bytes, std::string_view fresh) {
    length_ += std::min({fresh.size(), fresh.find('\n'), fresh.find('\r')});
    if (length_ > longest_line_bytes) {
      const std::string_view before = bytes.substr(0, bytes.size() - fresh.size());
      throw InputError(fmt::format("line {} is over the limit of {} MiB", 1 + std::ranges::count(before, '\n'),
                                   longest_line_bytes >> 20U));
    }
    const auto end = std::find_if(fresh.rbegin(), fresh.rend(), [](char c) { return c == '\n' || c == '\r'; });
    if (end != fresh.rend()) length_ = end - fresh.rbegin();
  }

 private:
  size_t length_ = 0;
};

/// Only a read that `may_wait` gives way to a signal: a run that was stopped still reads the files that it updates.
std::string read_to_end(std::FILE* file, bool may_wait) {
  std::string bytes;
  std::array<char, 65536> chunk;
  LineLimit lines;
  while (std::feof(file) == 0) {
    const size_t count = std::fread(chunk.data(), 1, chunk.size(), file);
    if (may_wait) throw_if_interrupted();
    if (std::ferror(file) != 0) refuse_unreadable();
    check_file_size(bytes.size() + count);
    bytes.append(chunk.data(), count);
    lines.check(bytes, {chunk.data(), count});
  }
  return bytes;
}

std::string read_bytes(const std::filesystem::path& path) {
  if (path == "-") return read_to_end(stdin, true);
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) throw InputError("is a folder, not a file");
  if (const uintmax_t size = std::filesystem::file_size(path, error); !error) check_file_size(size);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) refuse_unreadable();
  return read_to_end(file.get(), !std::filesystem::is_regular_file(path, error));
}

/// Also drops byte order marks, which joining files leaves at the start of any line.
void end_lines_in_lf(std::string& text) {
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest(text.data() + i, text.size() - i);
    if (rest[0] == utf8_mark[0] && rest.starts_with(utf8_mark) && (kept == 0 || text[kept - 1] == '\n')) {
      i += utf8_mark.size() - 1;
    } else if (rest[0] != '\r') {
      text[kept++] = rest[0];
    } else if (!rest.starts_with("\r\n")) {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

}  // namespace

std::string decode_text(const std::string& bytes) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError("is a workbook or an archive, not text; save a sheet as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) throw InputError("is compressed with gzip; unpack it first");
  // It goes by the byte order mark, or else by whether the bytes are valid UTF-8. A statistical detector would take
  // the one accent of a short file for another alphabet's.
  // Nearly every large file is ASCII, and is spared a copy of four bytes a letter.
  const bool is_ascii = std::ranges::all_of(bytes, [](unsigned char letter) { return letter < 0x80; });
  std::string text =
      is_ascii ? bytes : wxString(bytes.data(), wxConvAuto(wxFONTENCODING_CP1252), bytes.size()).utf8_string();
  // A failure gives no text, and neither does a file that has only its mark.
  if (text.empty() && bytes.size() > utf8_mark.size())
    throw InputError("is not text in UTF-8, UTF-16 or Windows-1252, or is damaged");
  end_lines_in_lf(text);
  if (const size_t nul = text.find('\0'); nul != std::string::npos) {
    throw InputError(
        fmt::format("is not text: line {} has a NUL byte. If it is UTF-16 without a byte order mark, "
                    "save it with one, or as UTF-8",
                    1 + std::count(text.data(), &text[nul], '\n')));
  }
  // Ctrl-Z, with which `copy a+b` ends a file on Windows.
  if (text.ends_with('\x1A')) text.pop_back();
  return text;
}

std::string source_name(const std::filesystem::path& path) { return path == "-" ? "standard input" : path.string(); }

std::string read_text_file(const std::filesystem::path& path) {
  try {
    return decode_text(read_bytes(path));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source_name(path), error.what()));
  }
}

}  // namespace kerncheck
