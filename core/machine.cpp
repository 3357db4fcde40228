#include "core/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include "core/processors.hpp"
#include "core/text.hpp"

namespace kerncheck {
namespace {

/// The folders of this process's cgroup and of all above it, in version 2 and for `controller` in version 1. Slurm
/// puts its limits on the job, levels above the task, where libuv's uv_get_constrained_memory does not look.
std::vector<std::filesystem::path> cgroup_folders(const std::filesystem::path& root, std::string_view controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(memberships, number, ':') &&
                                               std::getline(memberships, controllers, ':') &&
                                               std::getline(memberships, group);) {
    if (!controllers.empty() && std::ranges::count(split_trimmed(controllers, ','), controller) == 0) continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const std::filesystem::path& part : std::filesystem::path(group).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

/// Infinite where the file is absent, or says `max` or -1.
double cgroup_limit(const std::filesystem::path& file) {
  double limit = 0;
  std::ifstream(file) >> limit;
  return limit > 0 ? limit : HUGE_VAL;
}

double cgroup_cores(const std::filesystem::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::ceil(quota / period) : HUGE_VAL;
}

}  // namespace

int64_t usable_cores(const std::filesystem::path& root) {
  double cores = std::max(1.0, static_cast<double>(allowed_processors().size()));
  for (const std::filesystem::path& folder : cgroup_folders(root, "cpu")) cores = std::min(cores, cgroup_cores(folder));
  return static_cast<int64_t>(cores);
}

double usable_memory(const std::filesystem::path& root) {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const std::filesystem::path& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"})
      bytes = std::min(bytes, cgroup_limit(folder / file));
  }
  return bytes;
}

int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

}  // namespace kerncheck
