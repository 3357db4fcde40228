#include "reports/formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "core/errors.hpp"
#include "reports/atomic_file.hpp"

namespace kerncheck::formats {
namespace {

namespace fs = std::filesystem;

int descriptor_named(std::string_view name) {
  if (name == "-" || name == "/dev/stdout") return STDOUT_FILENO;
  if (name == "/dev/stderr") return STDERR_FILENO;
  int descriptor = -1;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (name.starts_with(folder)) std::from_chars(name.data() + folder.size(), name.data() + name.size(), descriptor);
  }
  return descriptor;
}

void throw_if_failed(const fs::path& path, int failure) {
  if (failure != 0) throw InputError(fmt::format("cannot write {}: {}", path.string(), std::strerror(failure)));
}

}  // namespace

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code error;
  if (fs::equivalent(first, second, error)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

OutputFile::OutputFile(std::string option, const std::string& name, const FileKind& kind)
    : option_(std::move(option)),
      path_(name == "-" ? "/dev/stdout" : name),
      kind_(&kind),
      descriptor_(descriptor_named(name)) {
  if (name.empty()) throw InputError(option_ + " needs a file's name, or - for standard output, and was given none");
  const char* summary = std::getenv("GITHUB_STEP_SUMMARY");
  is_step_summary_ = &kind == &markdown_file && summary != nullptr && !is_stream() && is_same_file(path_, summary);
}

bool OutputFile::is_stream() const {
  std::error_code ignored;
  return descriptor_ >= 0 || fs::is_other(path_, ignored);
}

void OutputFile::check() const {
  std::error_code ignored;
  if (descriptor_ >= 0) return throw_if_failed(path_, fcntl(descriptor_, F_GETFL) < 0 ? errno : 0);
  const bool exists = fs::is_regular_file(path_, ignored);
  // In a container, the summary's folder need not be writable.
  if (exists && is_step_summary_) return throw_if_failed(path_, access(path_.c_str(), W_OK) != 0 ? errno : 0);
  check_replaceable(option_, path_, *kind_);
  check_writable(path_);
}

void OutputFile::write(std::string_view text) const {
  if (is_step_summary_) return add_to_step_summary(text);
  if (descriptor_ < 0) return write_atomically(path_, text);
  std::fflush(stdout);
  const int failure = write_all(descriptor_, text) ? 0 : errno;
  // A reader such as `head` has seen enough.
  throw_if_failed(path_, failure == EPIPE ? 0 : failure);
}

void OutputFile::add_to_step_summary(std::string_view text) const {
  // GitHub drops the whole of a summary that is larger.
  constexpr size_t most_bytes = size_t{1} << 20U;
  const int file = open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  throw_if_failed(path_, file < 0 ? errno : 0);
  const off_t size = lseek(file, 0, SEEK_END);
  // The blank line ends any paragraph or table that is there.
  std::string addition = (size > 0 ? "\n\n" : "") + std::string(text);
  if (size + addition.size() > most_bytes) {
    fmt::print(stderr, "kerncheck: the step summary is near GitHub's limit of 1 MiB, so it gets the verdict at most\n");
    addition = fmt::format("\n\n{}\n", text.substr(0, text.find('\n')));
  }
  const int failure = size + addition.size() > most_bytes || write_all(file, addition) ? 0 : errno;
  close(file);
  std::error_code ignored;
  if (failure != 0) fs::resize_file(path_, size, ignored);
  throw_if_failed(path_, failure);
}

}  // namespace kerncheck::formats
