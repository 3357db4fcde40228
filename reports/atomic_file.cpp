#include "reports/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <random>

#include "core/errors.hpp"

namespace kerncheck {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".kerncheck-";
constexpr std::string_view draft_suffix = ".tmp";
/// Less the umask.
constexpr mode_t new_file_mode = 0666;

[[noreturn]] void refuse_to_write(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), cause));
}

/// A pipe or a device, such as /dev/stdout, which is written to and not replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

/// What a link points to, so that the link itself stays.
fs::path real_target(const fs::path& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  return fs::absolute(error ? path : target, error);
}

/// A file in the making. Where the file system allows, it has no name until it is whole, so that a kill leaves nothing.
/// What fails gives false, with errno set.
class DraftFile {
 public:
  // Random, since the machines and containers that share a folder may have the same process ids.
  explicit DraftFile(const fs::path& folder)
      : path_(folder / fmt::format("{}{}-{:x}{}", draft_prefix, getpid(), std::random_device()(), draft_suffix)) {}
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile() {
    if (descriptor_ >= 0) close(descriptor_);
    if (is_named_) unlink(path_.c_str());
  }

  bool fill(std::string_view text) {
    descriptor_ = open(path_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode);
    if (descriptor_ < 0) {
      descriptor_ = open(path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode);
      is_named_ = descriptor_ >= 0;
    }
    return descriptor_ >= 0 && write_all(descriptor_, text);
  }

  bool become(const fs::path& target) {
    if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & ACCESSPERMS);
    if (fsync(descriptor_) != 0) return false;
    if (!is_named_) {
      if (link_as(target)) return true;
      // A link replaces nothing.
      is_named_ = link_as(path_);
    }
    return is_named_ && std::rename(path_.c_str(), target.c_str()) == 0;
  }

 private:
  [[nodiscard]] bool link_as(const fs::path& path) const {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  fs::path path_;
  int descriptor_ = -1;
  bool is_named_ = false;
};

/// A draft that had to have a name stays if its writer is killed. A younger one may still be another's work.
void remove_old_drafts(const fs::path& folder) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    const std::string name = next->path().filename();
    std::error_code ignored;
    if (name.starts_with(draft_prefix) && name.ends_with(draft_suffix) && next->last_write_time(ignored) < long_ago)
      unlink(next->path().c_str());
  }
}

void check_folder_for(const fs::path& path, const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse_to_write(path, error.message());
  remove_old_drafts(folder);
  // One byte finds a disk that is full already.
  if (DraftFile draft(folder); !draft.fill("\n")) refuse_to_write(path, std::strerror(errno));
}

}  // namespace

void check_writable(const fs::path& path) {
  if (is_stream(path)) return;
  // Whoever can write to standard output has taken it for that already.
  if (!path.empty() && *path.begin() == "-")
    refuse_to_write("-", "this output cannot go to standard output; name a file");
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) refuse_to_write(path, "it is a folder; name a file");
  const fs::path target = real_target(path);
  check_folder_for(path, target.parent_path());
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) refuse_to_write(path, std::strerror(errno));
}

void check_folder_writable(const fs::path& folder) { check_folder_for(folder, folder); }

void write_atomically(const fs::path& path, std::string_view text) {
  if (is_stream(path)) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    const int failure = descriptor >= 0 && write_all(descriptor, text) ? 0 : errno;
    if (descriptor >= 0) close(descriptor);
    if (failure != 0) refuse_to_write(path, std::strerror(failure));
    return;
  }
  const fs::path target = real_target(path);
  DraftFile draft(target.parent_path());
  if (!draft.fill(text) || !draft.become(target)) refuse_to_write(path, std::strerror(errno));
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

}  // namespace kerncheck
