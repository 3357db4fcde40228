#include "core/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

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

/// Only a read that `may_wait` gives way to a signal: a run that was stopped still reads the files that it updates.
std::string read_to_end(std::FILE* file, bool may_wait) {
  std::string bytes;
  std::array<char, 65536> chunk;
  while (std::feof(file) == 0) {
    const size_t count = std::fread(chunk.data(), 1, chunk.size(), file);
    if (may_wait) throw_if_interrupted();
    if (std::ferror(file) != 0) refuse_unreadable();
    check_file_size(bytes.size() + count);
    bytes.append(chunk.data(), count);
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

/// Nothing if the bytes are not in that encoding.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  std::string text;
  char* in = bytes.data();
  for (size_t in_left = bytes.size(); in_left > 0;) {
    std::array<char, 65536> chunk;
    char* out = chunk.data();
    size_t out_left = chunk.size();
    if (iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG) return std::nullopt;
    text.append(chunk.data(), out);
  }
  return text;
}

/// Null for an encoding of single bytes.
const char* wide_encoding_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  // Our files are mostly ASCII, whose high byte in UTF-16 is 0.
  const std::string_view start = bytes.substr(0, 4096);
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (std::max(zeros[0], zeros[1]) <= start.size() / 8) return nullptr;
  return zeros[0] > zeros[1] ? "UTF-16BE" : "UTF-16LE";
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

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError("is a workbook or an archive, not text; save a sheet as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) throw InputError("is compressed with gzip; unpack it first");
  const char* wide = wide_encoding_of(bytes);
  std::optional<std::string> text = to_utf8(bytes, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr && !bytes.starts_with(utf8_mark)) text = to_utf8(bytes, "WINDOWS-1252");
  if (!text) throw InputError("is not text in UTF-8, UTF-16 or Windows-1252, or is damaged");
  end_lines_in_lf(*text);
  if (const size_t nul = text->find('\0'); nul != std::string::npos) {
    throw InputError(
        fmt::format("is not text: line {} has a NUL byte", 1 + std::count(text->data(), &(*text)[nul], '\n')));
  }
  // Ctrl-Z, with which `copy a+b` ends a file on Windows.
  if (text->ends_with('\x1A')) text->pop_back();
  return std::move(*text);
}

std::string source_name(const std::filesystem::path& path) { return path == "-" ? "standard input" : path.string(); }

std::string read_text_file(const std::filesystem::path& path) {
  try {
    return decode_text(read_bytes(path));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source_name(path), error.what()));
  }
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string excerpt(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 100);
  const auto continues_a_letter = [](unsigned char byte) { return (byte & 0xC0U) == 0x80; };
  while (length > 0 && length < text.size() && continues_a_letter(text[length])) --length;
  std::string start(text.substr(0, length));
  std::ranges::replace_if(
      start, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return length < text.size() ? start + "..." : start;
}

std::vector<std::string_view> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.size(), text.find(separator, start));
    std::string_view part = text.substr(start, end - start);
    part.remove_prefix(std::min(part.size(), part.find_first_not_of(" \t\r\n")));
    parts.push_back(part.substr(0, part.find_last_not_of(" \t\r\n") + 1));
    start = end + 1;
  }
  return parts;
}

}  // namespace kerncheck
